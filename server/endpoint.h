#pragma once

#include <sys/socket.h>

#include <string>

#include "absl/status/statusor.h"

namespace nearbound {

// Where a front end listens, resolved to one address.
struct Endpoint {
  // From HOST:PORT, with an IPv6 address in brackets.
  static absl::StatusOr<Endpoint> Resolve(const std::string& text);

  // From an IPv4 or IPv6 address.
  static Endpoint Of(const sockaddr& address);

  bool loopback() const;

  // The numeric HOST:PORT.
  std::string ToString() const { return WithPort(port); }
  std::string WithPort(int bound_port) const;

  sockaddr_storage address = {};
  int port = 0;
};

}  // namespace nearbound
