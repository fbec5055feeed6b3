#pragma once

#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "server/api.h"
#include "server/grpc/responder.h"

namespace nearbound {

// A method, and who serves it: the Api, unless there is a responder to copy.
struct Route {
  const google::protobuf::MethodDescriptor* method;
  Responder responder;
};

// Every method of the API, of health and of reflection, by its HTTP/2 path.
class Routes {
 public:
  explicit Routes(const Api& api);

  // Null if there is no such method.
  const Route* Find(std::string_view path) const;

 private:
  absl::flat_hash_map<std::string, Route> routes_;
};

}  // namespace nearbound
