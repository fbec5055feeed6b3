// gRPC's reflection service, through which tools learn the API.
#pragma once

#include <string>
#include <vector>

#include "server/grpc/responder.h"

namespace nearbound {

// `services` are the full names of those that the server has.
Responder Reflection(std::vector<std::string> services);

}  // namespace nearbound
