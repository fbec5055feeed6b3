#include "server/http/http_call.h"

#include <google/protobuf/descriptor.h>
#include <poll.h>

#include <algorithm>
#include <utility>

#include "base/status.h"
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

HttpCall::HttpCall(Api& api, Traffic& traffic, MHD_Connection* connection,
                   const google::protobuf::MethodDescriptor& method)
    : api_(api),
      traffic_(traffic),
      connection_(connection),
      method_(method),
      socket_(
          MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
              ->connect_fd),
      authorization_(Header(connection, "Authorization")),
      next_probe_(std::chrono::steady_clock::now() + kProbeInterval) {
  traffic_.Open();
}

HttpCall::~HttpCall() {
  traffic_.Release(claimed_bytes_);
  traffic_.Close();
}

bool HttpCall::Begin(size_t declared_bytes) {
  if (method_.client_streaming()) Dispatch();
  const Lock lock(mutex_);
  return method_.client_streaming() ? !reply_ : MakeRoom(declared_bytes);
}

// libmicrohttpd cannot answer in the middle of a body, so the rest of a refused
// one is read and dropped.
void HttpCall::Receive(std::string_view data) {
  const Lock lock(mutex_);
  if (reply_ || !MakeRoom(input_.size() + data.size())) return;
  input_ += data;
  if (method_.client_streaming() && data.find('\n') != std::string_view::npos) {
    input_has_line_ = true;
    Suspend();
    changed_.notify_all();
  }
}

MHD_Result HttpCall::Respond() {
  Lock lock(mutex_);
  if (!std::exchange(input_ended_, true)) {
    changed_.notify_all();
    if (!method_.client_streaming() && !reply_) {
      request_bytes_ = input_.size();
      lock.unlock();
      Dispatch();
      lock.lock();
    }
  }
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
  const Lock lock(mutex_);
  client_gone_ = true;
  changed_.notify_all();
}

absl::Status HttpCall::Check() const {
  const Lock lock(mutex_);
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
    const Lock lock(mutex_);
    json.swap(input_);
  }
  RETURN_IF_ERROR(
      ParseJson(IsBlank(json) ? "{}" : std::string_view(json), request));
  return true;
}

absl::Status HttpCall::Write(const Message& reply) {
  std::string line = JsonLine(reply);
  Lock lock(mutex_);
  RETURN_IF_ERROR(Await(lock, [this] { return sent_ == output_.size(); }));
  output_ = std::move(line);
  sent_ = 0;
  streaming_ = true;
  Resume();
  return absl::OkStatus();
}

void HttpCall::Finish(const absl::Status& status, const Message* reply) {
  std::string body = reply != nullptr ? JsonLine(*reply) : "";

  Traffic& traffic = traffic_;
  std::shared_ptr<HttpCall> self;
  {
    const Lock lock(mutex_);
    if (streaming_) {
      // The status has gone out, so an error becomes the last line.
      if (!status.ok()) output_ += ErrorLine(status);
    } else if (!reply_) {
      reply_ = status.ok() ? Reply{.content_type = method_.server_streaming()
                                                       ? kJsonLinesType
                                                       : kJsonType,
                                   .body = std::move(body)}
                           : Reply::Failure(status);
    }
    self.swap(running_);
    Resume();
  }
  // In this order, as the server may be gone after the last.
  self.reset();
  traffic.Finish();
}

// Makes `input_` able to hold `bytes`, or refuses the call.
bool HttpCall::MakeRoom(size_t bytes) {
  if (bytes <= std::max(Traffic::kSmallBytes, claimed_bytes_)) return true;
  const size_t claim =
      std::max(bytes, std::min(2 * claimed_bytes_, kMaxRequestBytes));
  if (bytes > kMaxRequestBytes) {
    reply_ = Reply::Failure(RequestTooLarge(kMaxRequestBytes),
                            MHD_HTTP_CONTENT_TOO_LARGE);
  } else if (const absl::Status claimed =
                 traffic_.Claim(claim - claimed_bytes_);
             !claimed.ok()) {
    reply_ = Reply::Failure(claimed);
  } else {
    claimed_bytes_ = claim;
    input_.reserve(claim);
    return true;
  }
  std::string().swap(input_);
  traffic_.Release(std::exchange(claimed_bytes_, 0));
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
  const auto now = std::chrono::steady_clock::now();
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

template <typename Condition>
absl::Status HttpCall::Await(Lock& lock, Condition condition) {
  while (true) {
    RETURN_IF_ERROR(CheckLocked());
    if (condition()) return absl::OkStatus();
    changed_.wait_for(lock, kProbeInterval);
  }
}

void HttpCall::Dispatch() {
  {
    const Lock lock(mutex_);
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
  Lock lock(mutex_);
  RETURN_IF_ERROR(
      Await(lock, [this] { return input_has_line_ || input_ended_; }));
  if (input_.empty()) return std::optional<std::string>();
  std::optional<std::string> line = input_.substr(0, input_.find('\n'));
  input_.erase(0, line->size() + 1);
  input_has_line_ = input_.find('\n') != std::string::npos;
  if (!input_has_line_ && !input_ended_) Resume();
  return line;
}

ssize_t HttpCall::Drain(char* buffer, size_t capacity) {
  const Lock lock(mutex_);
  const size_t count = output_.copy(buffer, capacity, sent_);
  sent_ += count;
  if (sent_ == output_.size()) changed_.notify_all();
  if (count > 0) return static_cast<ssize_t>(count);
  if (!running_) return MHD_CONTENT_READER_END_OF_STREAM;
  Suspend();
  return 0;
}

}  // namespace nearbound
