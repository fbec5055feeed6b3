// Messages and errors as JSON text.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "server/api.h"

namespace nearbound {

// Protobuf's JSON form on one line, with the proto's field names and with zero
// values. Protobuf's own printer takes longer than a search.
std::string JsonLine(const Message& message);

// One line: {"error": {"code": "NOT_FOUND", "message": "..."}}.
std::string ErrorLine(const absl::Status& status);

}  // namespace nearbound
