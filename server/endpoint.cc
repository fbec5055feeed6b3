#include "server/endpoint.h"

#include <netdb.h>
#include <netinet/in.h>

#include <cstring>

#include "absl/strings/numbers.h"
#include "base/status.h"

namespace nearbound {

absl::StatusOr<Endpoint> Endpoint::Resolve(const std::string& text) {
  Endpoint endpoint;
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos || colon == 0 ||
      !absl::SimpleAtoi(text.substr(colon + 1), &endpoint.port) ||
      endpoint.port < 0 || endpoint.port > 65535) {
    return InvalidArgument(
        "\"%s\" is not an address. Write HOST:PORT, such as 127.0.0.1:7700, or "
        "0.0.0.0:7700 for every interface.",
        text);
  }
  std::string host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  }
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(host.c_str(), std::to_string(endpoint.port).c_str(),
                      &hints, &found)) {
    return InvalidArgument("cannot resolve the host of \"%s\": %s", text,
                           gai_strerror(error));
  }
  std::memcpy(&endpoint.address, found->ai_addr, found->ai_addrlen);
  freeaddrinfo(found);
  return endpoint;
}

Endpoint Endpoint::Of(const sockaddr& address) {
  Endpoint endpoint;
  std::memcpy(&endpoint.address, &address,
              address.sa_family == AF_INET6 ? sizeof(sockaddr_in6)
                                            : sizeof(sockaddr_in));
  // Both families keep the port in the same place.
  endpoint.port = ntohs(reinterpret_cast<const sockaddr_in&>(address).sin_port);
  return endpoint;
}

bool Endpoint::loopback() const {
  if (address.ss_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(
        &reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
  }
  const in_addr& ip = reinterpret_cast<const sockaddr_in&>(address).sin_addr;
  return ntohl(ip.s_addr) >> 24 == IN_LOOPBACKNET;
}

std::string Endpoint::WithPort(int bound_port) const {
  char host[NI_MAXHOST] = "";
  getnameinfo(reinterpret_cast<const sockaddr*>(&address), sizeof(address),
              host, sizeof(host), nullptr, 0, NI_NUMERICHOST);
  return address.ss_family == AF_INET6
             ? absl::StrFormat("[%s]:%d", host, bound_port)
             : absl::StrFormat("%s:%d", host, bound_port);
}

}  // namespace nearbound
