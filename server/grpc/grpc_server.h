#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "server/endpoint.h"
#include "server/front_end.h"

namespace nearbound {

// The gRPC front end, with health and reflection. Destruction closes the port,
// gives calls in progress 10 seconds, and cancels those that remain.
class GrpcServer {
 public:
  // `recycle_connections` makes clients reconnect now and then, so that a new
  // replica behind a TCP balancer gets its share of them.
  static absl::StatusOr<std::unique_ptr<GrpcServer>> Start(
      const Endpoint& endpoint, const FrontEndOptions& options,
      bool recycle_connections);

  virtual ~GrpcServer() = default;

  virtual int port() const = 0;
};

}  // namespace nearbound
