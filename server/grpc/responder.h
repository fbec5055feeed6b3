#pragma once

#include <functional>

#include "server/grpc/grpc_call.h"

namespace nearbound {

// Serves one call of a standard service, which needs no key, on the thread of
// its connection. It is run whenever the call has moved, and ten times a second
// besides, until it has finished the call. It must not block.
using Responder = std::function<void(GrpcCall&)>;

}  // namespace nearbound
