// gRPC's health service, which reports Api::ready.
#pragma once

#include "server/api.h"
#include "server/grpc/responder.h"

namespace nearbound {

Responder HealthCheck(const Api& api);
Responder HealthWatch(const Api& api);

}  // namespace nearbound
