#pragma once

#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"
#include "server/api.h"
#include "server/endpoint.h"

namespace nearbound {

struct GrpcOptions {
  Endpoint endpoint;
  TlsFiles tls;
  int threads = 1;
  // For requests on their way in. Past it, large ones are refused.
  size_t buffer_bytes = 0;
  // Makes clients reconnect now and then, so that a new replica behind a TCP
  // balancer gets its share of them.
  bool recycle_connections = false;
};

// The gRPC front end, with health and reflection. Destruction closes the port,
// gives calls in progress 10 seconds, and cancels those that remain.
class GrpcServer {
 public:
  // `api` must outlive the server.
  static absl::StatusOr<std::unique_ptr<GrpcServer>> Start(
      const GrpcOptions& options, Api& api);

  virtual ~GrpcServer() = default;

  virtual int port() const = 0;
};

}  // namespace nearbound
