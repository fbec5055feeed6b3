#include "client/connection.h"

#include <google/protobuf/message.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <random>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/status.h"

namespace nearbound {
namespace {

using Message = google::protobuf::Message;

// Paces the retries of one call.
class Backoff {
 public:
  Backoff(grpc::Channel& channel, const Patience& patience)
      : channel_(channel),
        deadline_(absl::Now() + patience.timeout),
        retry_for_(patience.retry_for) {}

  absl::Time deadline() const { return deadline_; }

  // Sleeps and returns true if a call that ended so should be tried again.
  bool Retry(const absl::Status& status) {
    if (!absl::IsUnavailable(status)) return false;
    const absl::Time now = absl::Now();
    give_up_ = std::min({give_up_, now + retry_for_, deadline_});
    // Jitter keeps clients that failed together from returning together.
    std::random_device random;
    const absl::Duration pause =
        pause_ * std::uniform_real_distribution(0.5, 1.0)(random);
    if (now + pause >= give_up_) return false;
    // gRPC reconnects promptly only while some thread waits on it.
    channel_.WaitForConnected(absl::ToChronoTime(now + pause));
    absl::SleepFor(now + pause - absl::Now());
    pause_ = std::min(2 * pause_, absl::Milliseconds(500));
    return true;
  }

  // The server answered, so the next failure is a new one.
  void Reset() {
    give_up_ = absl::InfiniteFuture();
    pause_ = kFirstPause;
  }

 private:
  static constexpr absl::Duration kFirstPause = absl::Milliseconds(25);

  grpc::Channel& channel_;
  const absl::Time deadline_;
  const absl::Duration retry_for_;
  absl::Time give_up_ = absl::InfiniteFuture();
  absl::Duration pause_ = kFirstPause;
};

// Lets a thread wait for gRPC's asynchronous operations, one at a time.
class Queue : public grpc::CompletionQueue {
 public:
  ~Queue() override {
    Shutdown();
    Wait();
  }

  bool Wait() {
    void* tag = nullptr;
    bool ok = false;
    return Next(&tag, &ok) && ok;
  }
};

absl::Status ToAbsl(const grpc::Status& status) {
  const std::string text = status.error_message();
  // A balancer cuts the stream short when its replica dies in mid-reply, which
  // gRPC reports as UNKNOWN, CANCELLED or INTERNAL.
  if (text.starts_with("Stream removed") ||
      text.starts_with("Received RST_STREAM")) {
    return absl::UnavailableError(text);
  }
  return {static_cast<absl::StatusCode>(status.error_code()), text};
}

grpc::ByteBuffer Encode(const Message& message) {
  const grpc::Slice slice(message.ByteSizeLong());
  message.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(slice.begin()));
  return {&slice, 1};
}

absl::Status Decode(const grpc::ByteBuffer& buffer, Message& message) {
  grpc::Slice slice;
  if (buffer.DumpToSingleSlice(&slice).ok() &&
      message.ParseFromArray(slice.begin(), static_cast<int>(slice.size()))) {
    return absl::OkStatus();
  }
  return Error(absl::StatusCode::kInternal, "the server's reply is not a %s",
               message.GetTypeName());
}

grpc::ChannelArguments ArgumentsFor(const ClientOptions& options) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(128 << 20);
  arguments.SetLoadBalancingPolicyName("round_robin");
  // Notices a server that vanishes during a long call.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // Despite its name, the minimum is the time allowed for each connect.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 3000);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  arguments.SetInt(GRPC_ARG_DNS_ARES_QUERY_TIMEOUT_MS, 5000);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A web proxy in the environment is not meant for one's own database.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  if (!options.tls_server_name.empty()) {
    arguments.SetSslTargetNameOverride(options.tls_server_name);
  }
  return arguments;
}

}  // namespace

// One streaming call, made to block.
class Connection::Stream {
 public:
  Stream(const Connection& connection, const std::string& method,
         absl::Time deadline) {
    connection.Prepare(context_, deadline);
    call_ = grpc::GenericStub(connection.channel_)
                .PrepareCall(&context_, method, &queue_);
    call_->StartCall(this);
    open_ = queue_.Wait();
  }

  // Each returns false once the call has ended; Finish says why.
  bool Write(const Message& message) {
    if (open_) call_->Write(Encode(message), this);
    return open_ = open_ && queue_.Wait();
  }
  bool Read(grpc::ByteBuffer& buffer) {
    if (open_) call_->WritesDone(this);
    if (std::exchange(open_, false)) queue_.Wait();
    call_->Read(&buffer, this);
    return queue_.Wait();
  }

  // The server's status, unless the caller gives its own `failure`.
  absl::Status Finish(const absl::Status& failure) {
    if (!failure.ok()) context_.TryCancel();
    grpc::Status status;
    call_->Finish(&status, this);
    queue_.Wait();
    return failure.ok() ? ToAbsl(status) : failure;
  }

 private:
  Queue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call_;
  bool open_ = false;  // For writing.
};

absl::StatusOr<std::shared_ptr<Connection>> Connection::Open(
    const ClientOptions& options) {
  if (options.server.empty()) {
    return InvalidArgument("the server's address is empty; give HOST:PORT");
  }
  if (!std::ranges::all_of(options.api_key, absl::ascii_isgraph)) {
    return InvalidArgument(
        "the API key may hold only printable ASCII, without spaces");
  }
  if (options.tls_certificate.empty() != options.tls_key.empty()) {
    return InvalidArgument(
        "mutual TLS needs both a certificate and its private key");
  }
  const bool tls = options.tls || !options.tls_ca.empty() ||
                   !options.tls_key.empty() || !options.tls_server_name.empty();
  const auto credentials =
      tls ? grpc::SslCredentials({.pem_root_certs = options.tls_ca,
                                  .pem_private_key = options.tls_key,
                                  .pem_cert_chain = options.tls_certificate})
          : grpc::InsecureChannelCredentials();
  return std::make_shared<Connection>(
      options, grpc::CreateCustomChannel(options.server, credentials,
                                         ArgumentsFor(options)));
}

Connection::Connection(const ClientOptions& options,
                       std::shared_ptr<grpc::Channel> channel)
    : server_(options.server),
      authorization_(options.api_key.empty() ? ""
                                             : "Bearer " + options.api_key),
      channel_(std::move(channel)) {}

void Connection::Prepare(grpc::ClientContext& context,
                         absl::Time deadline) const {
  context.set_deadline(absl::ToChronoTime(deadline));
  if (!authorization_.empty()) {
    context.AddMetadata("authorization", authorization_);
  }
}

absl::Status Connection::Explain(const absl::Status& status) const {
  if (!absl::IsUnavailable(status)) return status;
  return Error(status.code(), "%s: %s", server_, status.message());
}

absl::Status Connection::Call(const std::string& method,
                              const Patience& patience, Message& request,
                              Message& reply) {
  tokens_.Stamp(request);
  const grpc::ByteBuffer encoded = Encode(request);
  Backoff backoff(*channel_, patience);
  grpc::ByteBuffer received;
  absl::Status status;
  do {
    Queue queue;
    grpc::ClientContext context;
    Prepare(context, backoff.deadline());
    const auto call = grpc::GenericStub(channel_).PrepareUnaryCall(
        &context, method, encoded, &queue);
    grpc::Status outcome;
    call->StartCall();
    call->Finish(&received, &outcome, this);
    queue.Wait();
    status = ToAbsl(outcome);
  } while (backoff.Retry(status));
  RETURN_IF_ERROR(Explain(status));
  RETURN_IF_ERROR(Decode(received, reply));
  tokens_.Remember(request, reply);
  return absl::OkStatus();
}

absl::Status Connection::Download(
    const std::string& method, const Patience& patience, const Message& request,
    bool resumable, Message& reply,
    const std::function<absl::Status()>& received) {
  Backoff backoff(*channel_, patience);
  while (true) {
    Stream stream(*this, method, backoff.deadline());
    stream.Write(request);
    absl::Status own_failure;
    bool begun = false;
    for (grpc::ByteBuffer buffer; own_failure.ok() && stream.Read(buffer);) {
      begun = true;
      backoff.Reset();
      own_failure = Decode(buffer, reply);
      if (!own_failure.ok()) break;
      tokens_.Remember(request, reply);
      own_failure = received();
    }
    const absl::Status status = stream.Finish(own_failure);
    if (!own_failure.ok()) return own_failure;
    if ((begun && !resumable) || !backoff.Retry(status)) return Explain(status);
  }
}

absl::Status Connection::Upload(
    const std::string& method, const Patience& patience, Message& request,
    const std::function<absl::StatusOr<bool>()>& next, Message& reply) {
  Stream stream(*this, method, absl::Now() + patience.timeout);
  absl::StatusOr<bool> more = next();
  while (more.ok() && *more && stream.Write(request)) more = next();
  if (!more.ok()) return stream.Finish(more.status());
  grpc::ByteBuffer received;
  stream.Read(received);
  RETURN_IF_ERROR(Explain(stream.Finish(absl::OkStatus())));
  return Decode(received, reply);
}

}  // namespace nearbound
