#include "server/http/router.h"

#include <google/protobuf/descriptor.h>

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "server/http/guards.h"
#include "server/web/assets.h"

namespace nearbound {
namespace {

constexpr std::string_view kApiPrefix = "/v1/";
constexpr char kTextType[] = "text/plain; charset=utf-8";
constexpr char kMetricsType[] = "text/plain; version=0.0.4; charset=utf-8";

Reply WrongVerb(std::string_view path, const char* allowed) {
  Reply reply = Reply::Failure(Error(absl::StatusCode::kUnimplemented,
                                     "%.100s takes only %s.", path, allowed),
                               MHD_HTTP_METHOD_NOT_ALLOWED);
  reply.allow = allowed;
  return reply;
}

Reply Probe(bool healthy) {
  if (healthy) return {MHD_HTTP_OK, kTextType, "ok\n"};
  return {MHD_HTTP_SERVICE_UNAVAILABLE, kTextType, "not ready\n"};
}

Reply ConsoleFile(std::string_view path) {
  for (const Asset& asset : ConsoleAssets()) {
    if (asset.path == (path == "/" ? "/index.html" : path)) {
      return {MHD_HTTP_OK, asset.content_type, std::string(asset.content)};
    }
  }
  return Reply::Failure(NotFound(
      "there is nothing at %.100s. The console is at /, and calls go to "
      "POST /v1/METHOD, such as /v1/ListCollections.",
      path));
}

// Whether the sender may see or change data at all.
absl::StatusOr<std::shared_ptr<const Grants>> Admit(
    const Router& router, MHD_Connection* connection) {
  RETURN_IF_ERROR(CheckOrigin(connection));
  // A rebound name has no key and fails the certificate check. Beyond loopback,
  // programs do use host names, and unlike browsers they send no Origin.
  if (!router.api.requires_keys() && !router.tls &&
      (router.loopback || !Header(connection, "Origin").empty())) {
    RETURN_IF_ERROR(CheckHost(connection));
  }
  return router.api.Authenticate(Header(connection, "Authorization"),
                                 [&] { return PeerOf(connection); });
}

absl::StatusOr<const google::protobuf::MethodDescriptor*> FindMethod(
    const Api& api, std::string_view name) {
  for (const auto* method : api.methods()) {
    if (method->name() == name) return method;
  }
  std::vector<std::string> names;
  for (const auto* method : api.methods()) names.emplace_back(method->name());
  return NotFound("there is no method \"%.100s\". The methods are %s.", name,
                  absl::StrJoin(names, ", "));
}

absl::StatusOr<Router::Route> FindRoute(const Router& router,
                                        MHD_Connection* connection,
                                        std::string_view verb,
                                        std::string_view path) {
  const bool reads = verb == "GET" || verb == "HEAD";
  // An orchestrator's probes carry neither a key nor a certificate.
  if (reads && path == "/livez") return Probe(true);
  if (reads && path == "/readyz") return Probe(router.api.ready());
  if (router.mutual_tls) RETURN_IF_ERROR(CheckClientCertificate(connection));

  if (!path.starts_with(kApiPrefix)) {
    if (path != "/metrics") {
      Reply file = ConsoleFile(path);
      if (reads || file.http_status != MHD_HTTP_OK) return file;
    }
    if (!reads) return WrongVerb(path, "GET, HEAD");
    ASSIGN_OR_RETURN(const auto grants, Admit(router, connection));
    RETURN_IF_ERROR(grants->Check("/metrics", Role::kRead, ""));
    return Reply{MHD_HTTP_OK, kMetricsType, router.api.RenderMetrics()};
  }
  RETURN_IF_ERROR(Admit(router, connection).status());
  ASSIGN_OR_RETURN(const auto* method,
                   FindMethod(router.api, path.substr(kApiPrefix.size())));
  if (verb != "POST") return WrongVerb(path, "POST");
  if (const absl::Status type = CheckContentType(connection); !type.ok()) {
    return Reply::Failure(type, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE);
  }
  return method;
}

}  // namespace

Router::Route Router::Find(MHD_Connection* connection, std::string_view verb,
                           std::string_view path) const {
  absl::StatusOr<Route> route = FindRoute(*this, connection, verb, path);
  if (!route.ok()) return Reply::Failure(route.status());
  return *std::move(route);
}

}  // namespace nearbound
