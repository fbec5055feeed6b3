// Built on a completion queue, gRPC's cheapest interface: a quick search is
// read, run and answered on one thread.
#include "server/grpc/grpc_server.h"

#include <grpc/grpc.h>
#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/version_info.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <mutex>
#include <optional>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "server/grpc/credentials.h"
#include "server/grpc/grpc_call.h"
#include "server/grpc/health.h"
#include "server/grpc/listener.h"
#include "server/runtime/log.h"
#include "server/runtime/machine.h"

#define NEARBOUND_OLD_GRPC \
  (GRPC_CPP_VERSION_MAJOR == 1 && GRPC_CPP_VERSION_MINOR < 65)

namespace nearbound {
namespace {

using google::protobuf::MethodDescriptor;
using std::chrono::milliseconds;

constexpr milliseconds kTickPeriod(100);
constexpr std::chrono::seconds kShutdownGrace(10);
// With the lanes' queues, this bounds what an overloaded server holds: further
// calls wait in their clients.
constexpr int kMaxCallsPerConnection = 128;
// Far above GrpcCall's limit, as gRPC 1.51 may close the whole connection.
constexpr int kMaxMetadataBytes = 256 << 10;
constexpr int kMaxReflectionThreads = 16;
constexpr int kConnectionAgeMillis = 5 * 60 * 1000;
constexpr int kShortestPingMillis = 10'000;
constexpr int kKeepaliveMillis = 30'000;
constexpr int64_t kLongestKeepaliveTimeoutMillis = 3'600'000;

void PrepareLibrary() {
  // Debian's Abseil checks each lock in gRPC for cycles, at a tenth of a call's
  // cost.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
#if NEARBOUND_OLD_GRPC
  // It would write a plain line of its own for each failed handshake.
  gpr_set_log_function([](gpr_log_func_args* entry) {
    const std::string message = entry->message;
    Log(message.starts_with("assertion") ? Level::kError : Level::kDebug,
        "grpc", {{"message", message}});
  });
#endif
}

bool TakesUploads(const MethodDescriptor& method) {
  return method.name() == "UpsertItems" || method.name() == "AddJudgements" ||
         method.name() == "ImportModel";
}

int KeepaliveTimeoutMillis(const CallLimits& limits) {
  return static_cast<int>(std::min<int64_t>(
      limits.stall_timeout / milliseconds(1), kLongestKeepaliveTimeoutMillis));
}

void SetLimits(const CallLimits& limits, grpc::ServerBuilder& builder) {
  // Past the quota gRPC resets calls on any connection, so it is a last resort.
  // It holds one share of uploads that are arriving, and one of requests that
  // wait to be parsed.
  builder.SetResourceQuota(grpc::ResourceQuota()
                               .Resize(2 * limits.request_share_bytes)
                               .SetMaxThreads(kMaxReflectionThreads));
  // The probe widens the window of every call to megabytes, also of those that
  // wait for their turn to be read.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  // GrpcCall refuses a request that is too large, with a better message.
  builder.SetMaxReceiveMessageSize(2 * limits.max_request_bytes);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS,
                             kMaxCallsPerConnection);
  builder.AddChannelArgument(GRPC_ARG_MAX_METADATA_SIZE, kMaxMetadataBytes);

  // Closes a connection whose client has vanished, or reads nothing at all.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMillis);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS,
                             KeepaliveTimeoutMillis(limits));
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(
      GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
      kShortestPingMillis);
}

absl::Status CannotListen(const Endpoint& endpoint) {
  return FailedPrecondition(
      "cannot listen on %s: the address is in use or not this machine's. Stop "
      "the other server, or choose another --listen.",
      endpoint.ToString());
}

class QueueServer final : public GrpcServer {
 public:
  explicit QueueServer(const FrontEndOptions& options)
      : options_(options),
        service_(*options.api.methods()[0]->service()),
        health_(options.api) {}

  ~QueueServer() override {
    stopping_ = true;
    listener_.reset();
    if (server_ != nullptr) Drain();
    // No operation may start on a queue that was shut down.
    while (calls_ && !calls_->empty()) {
      std::this_thread::sleep_for(milliseconds(1));
    }
    stopped_.set_value();
    if (ticker_.joinable()) ticker_.join();
    pollers_.reset();
  }

  absl::Status Listen(const Endpoint& endpoint, bool recycle_connections) {
    static std::once_flag once;
    std::call_once(once, PrepareLibrary);
    credentials_ = options_.tls != nullptr ? ReloadingCredentials(*options_.tls)
                                           : grpc::InsecureServerCredentials();
    grpc::ServerBuilder builder;
    const int max_connections = ConnectionLimit();
#if NEARBOUND_OLD_GRPC
    listener_ =
        Listener::Open(endpoint, KeepaliveTimeoutMillis(options_.limits));
    if (listener_ == nullptr) return CannotListen(endpoint);
    port_ = listener_->port();
    auto acceptor = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        credentials_);
#else
    builder.AddListeningPort(endpoint.ToString(), credentials_, &port_);
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument("grpc.max_allowed_incoming_connections",
                               max_connections);
#endif
    builder.RegisterService(&service_);
    builder.RegisterService(&health_service_);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    SetLimits(options_.limits, builder);
    if (recycle_connections) {
      builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS,
                                 kConnectionAgeMillis);
    }
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    pollers_.emplace(*queue_, options_.threads);
    if (server_ == nullptr) return CannotListen(endpoint);
#if NEARBOUND_OLD_GRPC
    listener_->Start(std::move(acceptor), max_connections);
#endif
    AddRoutes();
    calls_.emplace(*queue_, options_.limits);
    for (const GrpcRoute& route : routes_) {
      for (int i = 0; i < options_.threads; ++i) calls_->Accept(route);
    }
    ticker_ = std::thread([this, stopped = stopped_.get_future()] {
      while (stopped.wait_for(kTickPeriod) == std::future_status::timeout) {
        health_.Tick(stopping_);
        calls_->Tick();
      }
    });
    return absl::OkStatus();
  }

  int port() const override { return port_; }

 private:
  void AddRoutes() {
    Api& api = options_.api;
    for (const MethodDescriptor* method : api.methods()) {
      routes_.push_back(
          {service_, *method,
           [&api, method](GrpcCall& call) { return api.Admit(*method, call); },
           [&api, method](GrpcCall& call) { api.Dispatch(*method, call); },
           TakesUploads(*method)});
    }
    for (int i = 0; i < Health::descriptor().method_count(); ++i) {
      const MethodDescriptor* method = Health::descriptor().method(i);
      routes_.push_back(
          {health_service_, *method, [](GrpcCall&) { return absl::OkStatus(); },
           [this, method](GrpcCall& call) { health_.Serve(*method, call); }});
    }
  }

  // Shutdown also waits for each client to acknowledge it, which an idle one
  // may not do for seconds. Once no call is left, their connections are just
  // closed.
  void Drain() {
    const std::future<void> shutdown = std::async(std::launch::async, [this] {
      server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
    });
    while (shutdown.wait_for(kTickPeriod) != std::future_status::ready) {
      if (!calls_ || calls_->empty()) {
        grpc_server_cancel_all_calls(server_->c_server());
      }
    }
  }

  const FrontEndOptions options_;
  RawService service_;
  RawService health_service_{Health::descriptor()};
  Health health_;
  std::deque<GrpcRoute> routes_;
  int port_ = 0;
  std::shared_ptr<grpc::ServerCredentials> credentials_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<Listener> listener_;
  std::optional<GrpcCalls> calls_;
  std::optional<Pollers> pollers_;
  std::atomic<bool> stopping_ = false;
  std::promise<void> stopped_;
  std::thread ticker_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(
    const Endpoint& endpoint, const FrontEndOptions& options,
    bool recycle_connections) {
  auto server = std::make_unique<QueueServer>(options);
  RETURN_IF_ERROR(server->Listen(endpoint, recycle_connections));
  return server;
}

}  // namespace nearbound
