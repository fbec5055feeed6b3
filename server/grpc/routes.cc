#include "server/grpc/routes.h"

#include "absl/strings/str_format.h"
#include "grpc/health.pb.h"
#include "grpc/reflection.pb.h"
#include "server/grpc/health.h"
#include "server/grpc/reflection.h"

namespace nearbound {

Routes::Routes(const Api& api) {
  const auto add = [this](const google::protobuf::MethodDescriptor* method,
                          const Responder& responder) {
    routes_[absl::StrFormat("/%s/%s", method->service()->full_name(),
                            method->name())] = {method, responder};
  };
  for (const auto* method : api.methods()) add(method, nullptr);

  const auto& health =
      *grpc::health::v1::HealthCheckRequest::descriptor()->file()->service(0);
  add(health.FindMethodByName("Check"), HealthCheck(api));
  add(health.FindMethodByName("Watch"), HealthWatch(api));

  const auto& reflection =
      *grpc::reflection::v1::ErrorResponse::descriptor()->file()->service(0);
  const Responder reflect = Reflection(
      {std::string(api.methods()[0]->service()->full_name()),
       std::string(health.full_name()), std::string(reflection.full_name())});
  add(reflection.method(0), reflect);
  routes_["/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"] = {
      reflection.method(0), reflect};
}

const Route* Routes::Find(std::string_view path) const {
  const auto found = routes_.find(absl::string_view(path.data(), path.size()));
  return found == routes_.end() ? nullptr : &found->second;
}

}  // namespace nearbound
