#include "server/grpc/health.h"

#include "base/status.h"
#include "base/workers.h"
#include "grpc/health.pb.h"
#include "server/client_errors.h"

namespace nearbound {
namespace {

using Request = grpc::health::v1::HealthCheckRequest;
using Reply = grpc::health::v1::HealthCheckResponse;

// These calls need no key, and are parsed on a polling thread.
constexpr size_t kMaxHealthRequestBytes = 1024;

absl::Status ReadRequest(GrpcCall& call, Request& request) {
  RETURN_IF_ERROR(call.Check());
  if (call.request_bytes() > kMaxHealthRequestBytes) {
    return Error(absl::StatusCode::kResourceExhausted,
                 "a health request may take %d bytes, and must not be "
                 "compressed",
                 kMaxHealthRequestBytes);
  }
  return CatchExceptions([&] { return call.Read(request).status(); });
}

Reply ReplyOf(const Api& api, bool known_service) {
  Reply reply;
  reply.set_status(!known_service ? Reply::SERVICE_UNKNOWN
                   : api.ready()  ? Reply::SERVING
                                  : Reply::NOT_SERVING);
  return reply;
}

}  // namespace

const google::protobuf::ServiceDescriptor& Health::descriptor() {
  return *Request::descriptor()->file()->service(0);
}

void Health::Serve(const google::protobuf::MethodDescriptor& method,
                   GrpcCall& call) {
  Request request;
  if (const absl::Status read = ReadRequest(call, request); !read.ok()) {
    return call.Finish(read, nullptr);
  }
  const bool known =
      request.service().empty() ||
      request.service() == api_.methods()[0]->service()->full_name();
  if (method.server_streaming()) {
    const MutexLock lock(mutex_);
    if (Watch watch = {&call, known}; Update(watch, false)) {
      watches_.push_back(watch);
    }
  } else if (known) {
    const Reply reply = ReplyOf(api_, known);
    call.Finish(absl::OkStatus(), &reply);
  } else {
    call.Finish(NotFound("this server has no such service"), nullptr);
  }
}

void Health::Tick(bool stopping) {
  const MutexLock lock(mutex_);
  std::vector<Watch> open;
  for (Watch& watch : watches_) {
    if (Update(watch, stopping)) open.push_back(watch);
  }
  watches_.swap(open);
}

bool Health::Update(Watch& watch, bool stopping) const {
  absl::Status status = watch.call->Check();
  if (const Reply reply = ReplyOf(api_, watch.known_service);
      status.ok() && reply.status() != watch.sent_status &&
      watch.call->writable()) {
    watch.sent_status = reply.status();
    status = watch.call->Write(reply);
  }
  if (stopping) status.Update(ServerStopping());
  if (!status.ok()) watch.call->Finish(status, nullptr);
  return status.ok();
}

}  // namespace nearbound
