// Errors as the front ends send them.
#pragma once

#include <string>

#include "absl/status/status.h"

namespace nearbound {

// The message of `status`, short enough for a gRPC header and made of whole
// UTF-8 characters. So any error may quote input that it has cut by bytes.
std::string ClientMessage(const absl::Status& status);

absl::Status ServerStopping();

}  // namespace nearbound
