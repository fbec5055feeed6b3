#pragma once

#include <microhttpd.h>

#include <string_view>
#include <variant>

#include "server/api.h"
#include "server/http/reply.h"

namespace nearbound {

// Decides from a request's headers alone what becomes of it. Thread-safe.
struct Router {
  // The method to call once the body is in, or else the reply.
  using Route = std::variant<const google::protobuf::MethodDescriptor*, Reply>;

  Route Find(MHD_Connection* connection, std::string_view verb,
             std::string_view path) const;

  Api& api;
  bool loopback;
  bool tls;
  bool mutual_tls;
};

}  // namespace nearbound
