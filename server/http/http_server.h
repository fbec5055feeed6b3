#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "server/api.h"
#include "server/endpoint.h"

namespace nearbound {

// The HTTP front end: every call as JSON, the probes, metrics and the console.
// Destruction closes the port and waits for dispatched calls to finish.
class HttpServer {
 public:
  // `api` must outlive the server. Fails if the port is in use. `threads` serve
  // all the connections.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(
      const Endpoint& endpoint, const TlsFiles& tls, Api& api, int threads);

  virtual ~HttpServer() = default;

  virtual int port() const = 0;
};

}  // namespace nearbound
