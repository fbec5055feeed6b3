#pragma once

#include <memory>

#include "server/api.h"

namespace grpc {
class Service;
}  // namespace grpc

namespace nearbound {

// Reports Api::ready. gRPC's own health service starts threads that compete for
// every socket event, which nearly doubles the CPU that a search costs.
std::unique_ptr<grpc::Service> MakeHealthService(const Api& api);

}  // namespace nearbound
