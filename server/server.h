#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/options.h"

namespace nearbound {

// A whole server: store, collections, trainer and front ends. It logs to
// standard error. Destruction finishes the calls in progress and stops it.
class Server {
 public:
  // Returns once the ports are open. Collections load in the background, and
  // calls fail with UNAVAILABLE until they have. The error says which option is
  // wrong, or that the data folder or a port is in use.
  static absl::StatusOr<std::unique_ptr<Server>> Start(
      const ServerOptions& options);

  virtual ~Server() = default;

  // Whether the collections have loaded. Thread-safe.
  virtual bool loaded() const = 0;

  // Reads the keys file and the TLS files again. Where a new one is unusable,
  // the old stays in force and the log says why. Thread-safe.
  virtual void Reload() = 0;

  // HOST:PORT as bound; the HTTP address is empty if that is off.
  virtual std::string grpc_address() const = 0;
  virtual std::string http_address() const = 0;
};

}  // namespace nearbound
