// Built on a completion queue, gRPC's cheapest interface: a quick search is
// read, run and answered on one thread. The methods are registered from the
// service's descriptor with raw bytes for messages, so one class serves them
// all.
#include "server/grpc/grpc_server.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>
#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/support/async_stream.h>

#include <atomic>
#include <deque>
#include <future>
#include <mutex>
#include <optional>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "server/grpc/health.h"
#include "server/grpc/pollers.h"

namespace nearbound {
namespace {

using google::protobuf::MethodDescriptor;
using Stream =
    grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;
using Codec = grpc::SerializationTraits<Message>;

constexpr std::chrono::seconds kShutdownGrace{10};
constexpr std::chrono::milliseconds kAcknowledgementWait{100};
// With the lanes' queues, this bounds what an overloaded server holds: further
// calls wait in their clients.
constexpr int kMaxCallsPerConnection = 128;
constexpr int kMaxHealthAndReflectionThreads = 320;
constexpr int kConnectionAgeMillis = 5 * 60 * 1000;
constexpr int kShortestPingMillis = 10'000;
constexpr int kKeepaliveMillis = 60'000;

class RawService final : public grpc::Service {
 public:
  explicit RawService(std::span<const MethodDescriptor* const> methods) {
    using Kind = grpc::internal::RpcMethod;
    for (const MethodDescriptor* method : methods) {
      paths_.push_back(absl::StrFormat("/%s/%s", method->service()->full_name(),
                                       method->name()));
      AddMethod(new grpc::internal::RpcServiceMethod(
          paths_.back().c_str(),
          method->client_streaming()   ? Kind::CLIENT_STREAMING
          : method->server_streaming() ? Kind::SERVER_STREAMING
                                       : Kind::NORMAL_RPC,
          nullptr));
      MarkMethodRaw(method->index());
    }
  }

  using Service::RequestAsyncClientStreaming;
  using Service::RequestAsyncUnary;

 private:
  std::deque<std::string> paths_;
};

// What the calls of one server share.
struct Front {
  Api& api;
  RawService service{api.methods()};
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
  std::atomic<int> calls = 0;  // Including those that wait for a client.
};

// Waits for a call of one method, serves it, and deletes itself.
class GrpcCall final : public Call {
 public:
  GrpcCall(Front& front, const MethodDescriptor& method)
      : front_(front), method_(method) {
    ++front_.calls;
    context_.AsyncNotifyWhenDone(&closed_);
    grpc::ServerCompletionQueue* const queue = front.queue.get();
    if (method.client_streaming()) {
      front.service.RequestAsyncClientStreaming(
          method.index(), &context_, &stream_, queue, queue, &arrived_);
    } else {
      front.service.RequestAsyncUnary(method.index(), &context_, &request_,
                                      &stream_, queue, queue, &arrived_);
    }
  }

  ~GrpcCall() override { --front_.calls; }

  std::string_view authorization() const override {
    // Without keys, gRPC is spared from building its map of the headers.
    if (!front_.api.requires_keys()) return {};
    const auto& headers = context_.client_metadata();
    const auto found = headers.find("authorization");
    if (found == headers.end()) return {};
    return {found->second.data(), found->second.size()};
  }

  size_t request_bytes() const override { return request_.Length(); }

  absl::Status Check() const override {
    if (std::chrono::system_clock::now() > deadline_) {
      return absl::DeadlineExceededError("the call's deadline has passed");
    }
    return is_closed_ ? Gone() : absl::OkStatus();
  }

  absl::StatusOr<bool> Read(Message& request) override {
    if (method_.client_streaming() &&
        !Await([&] { stream_.Read(&request_, &moved_); })) {
      return false;
    }
    if (Codec::Deserialize(&request_, &request).ok()) return true;
    return InvalidArgument(
        "the request is not a valid %s. Check that its strings are UTF-8.",
        request.GetTypeName());
  }

  absl::Status Write(const Message& reply) override {
    const grpc::ByteBuffer bytes = Encode(reply);
    return Await([&] { stream_.Write(bytes, &moved_); }) ? absl::OkStatus()
                                                         : Gone();
  }

  void Finish(const absl::Status& status, const Message* reply) override {
    if (reply != nullptr) {
      stream_.WriteAndFinish(Encode(*reply), {}, grpc::Status::OK, &finished_);
    } else {
      stream_.Finish({static_cast<grpc::StatusCode>(status.code()),
                      std::string(status.message())},
                     &finished_);
    }
  }

 private:
  class Event final : public QueueEvent {
   public:
    using Handler = void (GrpcCall::*)(bool ok);

    Event(GrpcCall* call, Handler handler) : call_(call), handler_(handler) {}
    void Happen(bool ok) override { (call_->*handler_)(ok); }

   private:
    GrpcCall* call_;
    Handler handler_;
  };

  static absl::Status Gone() {
    return absl::CancelledError("the call was cancelled");
  }

  static grpc::ByteBuffer Encode(const Message& message) {
    grpc::Slice slice(message.ByteSizeLong());
    message.SerializeWithCachedSizesToArray(
        const_cast<uint8_t*>(slice.begin()));
    return {&slice, 1};
  }

  // Starts an operation on the stream, and tells whether it succeeded.
  bool Await(absl::FunctionRef<void()> start) {
    std::future<bool> outcome = outcome_.emplace().get_future();
    start();
    return outcome.get();
  }

  void OnMoved(bool ok) {
    // Taken first, since the waiter may start the next operation at once.
    std::promise<bool> outcome = *std::move(outcome_);
    outcome.set_value(ok);
  }

  void OnArrived(bool ok) {
    if (!ok) {  // The server is shutting down, and no other event will come.
      delete this;
      return;
    }
    deadline_ = context_.deadline();
    front_.api.Dispatch(method_, *this);
    new GrpcCall(front_, method_);  // After the reply, which need not wait.
    OnEnded(ok);
  }

  void OnClosed(bool ok) {
    is_closed_ = true;
    OnEnded(ok);
  }

  void OnEnded(bool) {
    if (--endings_ == 0) delete this;
  }

  Front& front_;
  const MethodDescriptor& method_;
  grpc::ServerContext context_;
  grpc::ByteBuffer request_;
  Stream stream_{&context_};
  std::chrono::system_clock::time_point deadline_;
  std::optional<std::promise<bool>> outcome_;
  std::atomic<bool> is_closed_ = false;
  std::atomic<int> endings_ = 3;  // Arrival handled, finished and closed.
  Event arrived_{this, &GrpcCall::OnArrived};
  Event moved_{this, &GrpcCall::OnMoved};
  Event finished_{this, &GrpcCall::OnEnded};
  Event closed_{this, &GrpcCall::OnClosed};
};

std::shared_ptr<grpc::ServerCredentials> CredentialsFor(const TlsFiles& tls) {
  if (tls.certificate.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(
      tls.client_ca.empty()
          ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
          : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = tls.client_ca;
  options.pem_key_cert_pairs.push_back({tls.key, tls.certificate});
  return grpc::SslServerCredentials(options);
}

class QueueServer final : public GrpcServer {
 public:
  explicit QueueServer(Api& api) : front_{api} {}

  ~QueueServer() override {
    if (server_ != nullptr) Drain();
    // No operation may start on a queue that was shut down.
    while (front_.calls > 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    pollers_.reset();
  }

  absl::Status Listen(const GrpcOptions& options) {
    static std::once_flag once;
    std::call_once(once, [] {
      // Debian's Abseil checks each lock in gRPC for cycles, at a tenth of a
      // call's cost.
      absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
      grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    });
    grpc::ServerBuilder builder;
    builder.AddListeningPort(options.endpoint.ToString(),
                             CredentialsFor(options.tls), &port_);
    builder.RegisterService(&front_.service);
    builder.RegisterService(health_.get());
    builder.SetResourceQuota(
        grpc::ResourceQuota()
            .Resize(options.buffer_bytes)
            .SetMaxThreads(kMaxHealthAndReflectionThreads));
    builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS,
                               kMaxCallsPerConnection);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMillis);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
    builder.AddChannelArgument(
        GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
        kShortestPingMillis);
    if (options.recycle_connections) {
      builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS,
                                 kConnectionAgeMillis);
    }
    front_.queue = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    pollers_.emplace(*front_.queue, options.threads);
    if (server_ != nullptr) {
      for (const MethodDescriptor* method : front_.api.methods()) {
        for (int i = 0; i < options.threads; ++i) new GrpcCall(front_, *method);
      }
      return absl::OkStatus();
    }
    return FailedPrecondition(
        "cannot listen on %s: the address is in use or not this machine's%s. "
        "Stop the other server, or choose another --listen.",
        options.endpoint.ToString(),
        options.tls.certificate.empty()
            ? ""
            : ", or the TLS key does not match its certificate");
  }

  int port() const override { return port_; }

 private:
  // Shutdown also waits for each client to acknowledge it, which an idle one
  // may not do for seconds. Once no call is left, their connections are just
  // closed.
  void Drain() {
    const std::future<void> shutdown = std::async(std::launch::async, [this] {
      server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
    });
    while (shutdown.wait_for(kAcknowledgementWait) !=
           std::future_status::ready) {
      if (front_.calls == 0) grpc_server_cancel_all_calls(server_->c_server());
    }
  }

  Front front_;
  int port_ = 0;
  std::unique_ptr<grpc::Service> health_ = MakeHealthService(front_.api);
  std::unique_ptr<grpc::Server> server_;
  std::optional<Pollers> pollers_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(
    const GrpcOptions& options, Api& api) {
  auto server = std::make_unique<QueueServer>(api);
  RETURN_IF_ERROR(server->Listen(options));
  return server;
}

}  // namespace nearbound
