#include "server/grpc/listener.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>

namespace nearbound {
namespace {

constexpr std::chrono::milliseconds kRetryPause(100);

ino_t InodeOf(int descriptor) {
  struct stat status = {};
  return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

}  // namespace

std::unique_ptr<Listener> Listener::Open(const Endpoint& endpoint,
                                         int timeout_millis) {
  const int port =
      socket(endpoint.address.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (port < 0) return nullptr;
  auto listener = std::make_unique<Listener>(port);
  // What gRPC sets on its own ports. Connections inherit it.
  const auto set = [port](int level, int option, int value) {
    setsockopt(port, level, option, &value, sizeof(value));
  };
  set(SOL_SOCKET, SO_REUSEADDR, 1);
  set(IPPROTO_IPV6, IPV6_V6ONLY, 0);
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, timeout_millis);
  if (bind(port, reinterpret_cast<const sockaddr*>(&endpoint.address),
           sizeof(endpoint.address)) != 0 ||
      listen(port, SOMAXCONN) != 0) {
    return nullptr;
  }
  return listener;
}

Listener::~Listener() {
  stopping_ = true;
  shutdown(socket_, SHUT_RDWR);  // Ends the wait in accept4.
  if (thread_.joinable()) thread_.join();
  close(socket_);
}

int Listener::port() const {
  sockaddr_storage bound = {};
  socklen_t size = sizeof(bound);
  auto* const address = reinterpret_cast<sockaddr*>(&bound);
  getsockname(socket_, address, &size);
  return Endpoint::Of(*address).port;
}

void Listener::Start(std::unique_ptr<Acceptor> acceptor,
                     size_t max_connections) {
  thread_ = std::thread([=, this, acceptor = std::move(acceptor)] {
    while (!stopping_) {
      if (HasRoom(max_connections) && AcceptOne(*acceptor)) continue;
      if (!stopping_) std::this_thread::sleep_for(kRetryPause);
    }
  });
}

bool Listener::HasRoom(size_t max_connections) {
  if (inodes_.size() >= max_connections) {
    absl::erase_if(inodes_, [](const auto& connection) {
      return InodeOf(connection.first) != connection.second;
    });
  }
  return inodes_.size() < max_connections;
}

bool Listener::AcceptOne(Acceptor& acceptor) {
  Acceptor::NewConnectionParameters connection;
  connection.listener_fd = socket_;
  connection.fd =
      accept4(socket_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (connection.fd < 0) return false;
  inodes_[connection.fd] = InodeOf(connection.fd);
  acceptor.HandleNewConnection(&connection);
  return true;
}

}  // namespace nearbound
