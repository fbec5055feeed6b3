#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "server/endpoint.h"
#include "server/front_end.h"

namespace nearbound {

// The HTTP front end: every call as JSON, the probes, metrics and the console.
// Destruction closes the port and waits for dispatched calls to finish.
class HttpServer {
 public:
  // Fails if the port is in use.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(
      const Endpoint& endpoint, const FrontEndOptions& options);

  virtual ~HttpServer() = default;

  virtual int port() const = 0;
};

}  // namespace nearbound
