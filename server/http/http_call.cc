#include "server/http/http_call.h"

#include <google/protobuf/descriptor.h>
#include <poll.h>

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "server/client_errors.h"
#include "server/http/guards.h"
#include "server/http/json_parser.h"
#include "server/http/json_printer.h"

namespace nearbound {
namespace {

// How often a waiting call looks for a hang-up or a shutdown.
constexpr std::chrono::milliseconds kProbeInterval(50);

bool IsBlank(std::string_view text) {
  return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

}  // namespace

HttpCall::HttpCall(const FrontEndOptions& options, Traffic& traffic,
                   MHD_Connection* connection,
                   const google::protobuf::MethodDescriptor& method)
    : api_(options.api),
      limits_(options.limits),
      traffic_(traffic),
      connection_(connection),
      method_(method),
      socket_(
          MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
              ->connect_fd),
      authorization_(Header(connection, "Authorization")),
      next_probe_(Clock::Real().Now() + kProbeInterval) {
  traffic_.Open();
}

HttpCall::~HttpCall() { traffic_.Close(); }

bool HttpCall::Begin(size_t declared_bytes) {
  if (method_.client_streaming()) Dispatch();
  const MutexLock lock(mutex_);
  return method_.client_streaming() ? !reply_ : MakeRoom(declared_bytes);
}

// libmicrohttpd cannot answer in the middle of a body, so the rest of a refused
// one is read and dropped.
void HttpCall::Receive(std::string_view data) {
  const MutexLock lock(mutex_);
  if (reply_ || !MakeRoom(input_.size() + data.size())) return;
  input_ += data;
  if (method_.client_streaming() && data.find('\n') != std::string_view::npos) {
    input_has_line_ = true;
    Suspend();
    changed_.SignalAll();
  }
}

bool HttpCall::EndInput() {
  const MutexLock lock(mutex_);
  if (std::exchange(input_ended_, true)) return false;
  changed_.SignalAll();
  if (method_.client_streaming() || reply_) return false;
  request_bytes_ = input_.size();
  return true;
}

MHD_Result HttpCall::Respond() {
  if (EndInput()) Dispatch();
  const MutexLock lock(mutex_);
  if (streaming_) {
    const auto drain = [](void* call, uint64_t, char* buffer, size_t capacity) {
      return static_cast<HttpCall*>(call)->Drain(buffer, capacity);
    };
    return SendStream(connection_, drain, this);
  }
  if (reply_ && !running_) return reply_->Send(connection_);
  Suspend();
  return MHD_YES;
}

void HttpCall::Detach() {
  const MutexLock lock(mutex_);
  client_gone_ = true;
  changed_.SignalAll();
}

// Asked for only during Dispatch, while the connection is sure to exist.
std::string HttpCall::peer() const { return PeerOf(connection_); }

absl::Status HttpCall::Check() const {
  const MutexLock lock(mutex_);
  return CheckLocked();
}

absl::StatusOr<bool> HttpCall::Read(Message& request) {
  std::string json;
  if (method_.client_streaming()) {
    while (IsBlank(json)) {
      ASSIGN_OR_RETURN(std::optional<std::string> line, NextLine());
      if (!line) return false;
      json = *std::move(line);
    }
  } else {
    const MutexLock lock(mutex_);
    json.swap(input_);
  }
  MemoryBudget::Reservation scratch;
  if (json.size() > MemoryShare::kSmallBytes) {
    ASSIGN_OR_RETURN(scratch,
                     limits_.memory.Reserve(JsonScratchBytes(json),
                                            MemoryBudget::Purpose::kCall,
                                            "parsing this request"));
  }
  RETURN_IF_ERROR(
      ParseJson(IsBlank(json) ? "{}" : std::string_view(json), request));
  return true;
}

absl::Status HttpCall::Write(const Message& reply) {
  std::string line = JsonLine(reply);
  // The line before this one may still be leaving.
  output_claim_.Resize(2 * line.size());
  const MutexLock lock(mutex_);
  const Clock::Time deadline =
      Clock::Real().Now() + limits_.TimeToMove(output_.size());
  RETURN_IF_ERROR(CheckLocked());
  while (sent_ < output_.size()) RETURN_IF_ERROR(Wait(deadline));
  output_ = std::move(line);
  sent_ = 0;
  streaming_ = true;
  Resume();
  return absl::OkStatus();
}

absl::Status HttpCall::ReserveReply(const Message& reply) {
  absl::StatusOr<std::string> body = JsonLine(
      reply, [this](size_t bytes) { return output_claim_.TryResize(bytes); });
  output_claim_.Resize(body.ok() ? body->size() : 0);
  ASSIGN_OR_RETURN(body_, std::move(body));
  return absl::OkStatus();
}

void HttpCall::Finish(const absl::Status& status, const Message* reply) {
  if (reply != nullptr && body_.empty()) {
    body_ = JsonLine(*reply);
    output_claim_.Resize(body_.size());
  }

  Traffic& traffic = traffic_;
  std::shared_ptr<HttpCall> self;
  {
    const MutexLock lock(mutex_);
    if (streaming_) {
      // The status has gone out, so an error becomes the last line.
      if (!status.ok()) output_ += ErrorLine(status);
    } else if (!reply_) {
      reply_ = status.ok() ? Reply{.content_type = method_.server_streaming()
                                                       ? kJsonLinesType
                                                       : kJsonType,
                                   .body = std::move(body_)}
                           : Reply::Failure(status);
    }
    std::string().swap(input_);
    input_claim_.Resize(0);
    self.swap(running_);
    Resume();
  }
  // In this order, as the server may be gone after the last.
  self.reset();
  traffic.Finish();
}

// Makes `input_` able to hold `bytes`, or refuses the call.
bool HttpCall::MakeRoom(size_t bytes) {
  const size_t claimed = input_claim_.bytes();
  if (bytes <= claimed) return true;
  if (const absl::Status fits = limits_.CheckRequestSize(bytes); !fits.ok()) {
    reply_ = Reply::Failure(fits, MHD_HTTP_CONTENT_TOO_LARGE);
  } else if (const absl::Status grown = input_claim_.TryResize(
                 std::clamp(2 * claimed, bytes, limits_.max_request_bytes));
             !grown.ok()) {
    reply_ = Reply::Failure(grown);
  } else {
    input_.reserve(input_claim_.bytes());
    return true;
  }
  std::string().swap(input_);
  input_claim_.Resize(0);
  return false;
}

void HttpCall::Suspend() {
  if (!std::exchange(suspended_, true)) MHD_suspend_connection(connection_);
}

void HttpCall::Resume() {
  if (std::exchange(suspended_, false)) MHD_resume_connection(connection_);
}

absl::Status HttpCall::CheckLocked() const {
  // libmicrohttpd neither watches nor closes a suspended connection's socket.
  const auto now = Clock::Real().Now();
  if (suspended_ && !input_has_line_ && !client_gone_ && now >= next_probe_) {
    next_probe_ = now + kProbeInterval;
    pollfd hang_up = {.fd = socket_, .events = POLLRDHUP};
    client_gone_ = poll(&hang_up, 1, 0) > 0;
  }
  if (client_gone_) return absl::CancelledError("the client hung up.");
  if (reply_) return absl::CancelledError("the request was refused.");
  // A stream can last for ever, so a shutdown does not wait for its end.
  const bool streams = method_.client_streaming() || method_.server_streaming();
  return streams && traffic_.stopping() ? ServerStopping() : absl::OkStatus();
}

absl::Status HttpCall::Wait(Clock::Time deadline) {
  if (Clock::Real().Now() > deadline) return limits_.Stalled();
  changed_.WaitFor(mutex_, kProbeInterval);
  return CheckLocked();
}

void HttpCall::Dispatch() {
  {
    const MutexLock lock(mutex_);
    if (!traffic_.Run()) {
      reply_ = Reply::Failure(ServerStopping());
      return;
    }
    running_ = shared_from_this();
  }
  api_.Dispatch(method_, *this);
}

// Empty after the last.
absl::StatusOr<std::optional<std::string>> HttpCall::NextLine() {
  const Clock::Time deadline = Clock::Real().Now() + limits_.stall_timeout;
  const MutexLock lock(mutex_);
  RETURN_IF_ERROR(CheckLocked());
  while (!input_has_line_ && !input_ended_) RETURN_IF_ERROR(Wait(deadline));
  if (input_.empty()) return std::optional<std::string>();
  std::optional<std::string> line = input_.substr(0, input_.find('\n'));
  input_.erase(0, line->size() + 1);
  input_has_line_ = input_.find('\n') != std::string::npos;
  if (!input_has_line_ && !input_ended_) Resume();
  return line;
}

ssize_t HttpCall::Drain(char* buffer, size_t capacity) {
  const MutexLock lock(mutex_);
  const size_t count = output_.copy(buffer, capacity, sent_);
  sent_ += count;
  if (sent_ == output_.size()) changed_.SignalAll();
  if (count > 0) return static_cast<ssize_t>(count);
  if (!running_) return MHD_CONTENT_READER_END_OF_STREAM;
  Suspend();
  return 0;
}

}  // namespace nearbound
