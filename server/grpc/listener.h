#pragma once

#include <grpcpp/server_builder.h>
#include <sys/types.h>

#include <atomic>
#include <memory>
#include <thread>

#include "absl/container/flat_hash_map.h"
#include "server/endpoint.h"

namespace nearbound {

// Accepts connections for versions of gRPC that have no limit on them, and that
// stop accepting for good once the process has run out of descriptors.
// Connections past the limit wait. Destruction closes the port.
class Listener {
 public:
  using Acceptor = grpc::experimental::ExternalConnectionAcceptor;

  // Null if the address cannot be bound. A connection is closed once its data
  // has gone unacknowledged for `timeout_millis`.
  static std::unique_ptr<Listener> Open(const Endpoint& endpoint,
                                        int timeout_millis);

  explicit Listener(int socket) : socket_(socket) {}
  ~Listener();

  int port() const;

  // The acceptor's server must run for as long as this listener lives.
  void Start(std::unique_ptr<Acceptor> acceptor, size_t max_connections);

 private:
  bool HasRoom(size_t max_connections);
  bool AcceptOne(Acceptor& acceptor);

  const int socket_;
  // gRPC closes descriptors without telling, and their numbers are reused.
  absl::flat_hash_map<int, ino_t> inodes_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace nearbound
