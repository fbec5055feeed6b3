#include "server/grpc/health.h"

#include <optional>

#include "grpc/health.pb.h"

namespace nearbound {
namespace {

using Request = grpc::health::v1::HealthCheckRequest;
using Reply = grpc::health::v1::HealthCheckResponse;

Reply ReplyTo(const Request& request, const Api& api) {
  Reply reply;
  if (!request.service().empty() &&
      request.service() != api.methods()[0]->service()->full_name()) {
    reply.set_status(Reply::SERVICE_UNKNOWN);
  } else {
    reply.set_status(api.ready() ? Reply::SERVING : Reply::NOT_SERVING);
  }
  return reply;
}

}  // namespace

Responder HealthCheck(const Api& api) {
  return [&api](GrpcCall& call) {
    Request request;
    if (const auto read = call.Read(request); !read.ok()) {
      return call.Finish(read.status(), nullptr);
    }
    const Reply reply = ReplyTo(request, api);
    if (reply.status() == Reply::SERVICE_UNKNOWN) {
      return call.Finish(absl::NotFoundError("this server has no such service"),
                         nullptr);
    }
    call.Finish(absl::OkStatus(), &reply);
  };
}

Responder HealthWatch(const Api& api) {
  return [&api, request = std::optional<Request>(),
          sent = Reply::UNKNOWN](GrpcCall& call) mutable {
    absl::Status status = call.Check();
    if (!request) status.Update(call.Read(request.emplace()).status());
    if (const Reply reply = ReplyTo(*request, api);
        status.ok() && reply.status() != sent && call.writable()) {
      sent = reply.status();
      status = call.Write(reply);
    }
    if (!status.ok()) call.Finish(status, nullptr);
  };
}

}  // namespace nearbound
