#include "server/grpc/grpc_call.h"

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/status.h"

namespace nearbound {
namespace {

size_t ClaimFor(size_t message_bytes) {
  return message_bytes > Traffic::kSmallBytes ? message_bytes : 0;
}

}  // namespace

void GrpcCall::Receive(std::string_view data) {
  Lock lock(mutex_);
  if (failed_ || outcome_) return;
  uncredited_bytes_ += data.size();
  absl::Status fed =
      input_.Feed(data, [this](size_t bytes) { return Admit(bytes); });
  if (CanRead()) changed_.notify_all();
  lock.unlock();
  if (!fed.ok()) Fail(std::move(fed));
}

absl::Status GrpcCall::Admit(size_t message_bytes) {
  if (input_.frames().size() >= terms_.max_unread_messages) {
    return InvalidArgument("the call has more requests than the %d it may have",
                           terms_.max_unread_messages);
  }
  if (message_bytes > terms_.max_message_bytes) {
    return RequestTooLarge(terms_.max_message_bytes);
  }
  RETURN_IF_ERROR(traffic_.Claim(ClaimFor(message_bytes)));
  claimed_bytes_ += ClaimFor(message_bytes);
  return absl::OkStatus();
}

void GrpcCall::EndInput() {
  Lock lock(mutex_);
  if (input_.partial() ||
      (terms_.max_unread_messages == 1 && input_.frames().empty())) {
    lock.unlock();
    Fail(absl::InvalidArgumentError("the call ended without a whole request"));
    return;
  }
  input_ended_ = true;
  changed_.notify_all();
}

void GrpcCall::Fail(absl::Status failure) {
  const Lock lock(mutex_);
  if (failed_ || outcome_) return;
  failure_ = std::move(failure);
  failed_ = true;
  changed_.notify_all();
}

void GrpcCall::Dispatch(Api& api,
                        const google::protobuf::MethodDescriptor& method,
                        bool others_wait) {
  if (!traffic_.Run()) return Finish(ServerStopping(), nullptr);
  if (!input_.frames().empty()) {
    const wire::Frame& request = input_.frames().front();
    // A compressed request may be of any size, so it is never quick.
    request_bytes_ =
        request.size + (request.compressed ? kQuickRequestBytes : 0);
  }
  others_wait_ = others_wait;
  running_ = shared_from_this();
  api.Dispatch(method, *this);
}

GrpcCall::Progress GrpcCall::Poll() {
  const Lock lock(mutex_);
  // A client is held back for as long as a whole message of its own is unread.
  return {input_.frames().empty() ? std::exchange(uncredited_bytes_, 0) : 0,
          !CanWrite(), outcome_};
}

size_t GrpcCall::Drain(std::span<char> buffer,
                       std::optional<absl::Status>& outcome) {
  const Lock lock(mutex_);
  const size_t count = output_.copy(buffer.data(), buffer.size(), sent_);
  sent_ += count;
  if (CanWrite()) {
    outcome = outcome_;
    changed_.notify_all();
  }
  return count;
}

bool GrpcCall::readable() const {
  const Lock lock(mutex_);
  return failed_ || CanRead();
}

bool GrpcCall::writable() const {
  const Lock lock(mutex_);
  return failed_ || CanWrite();
}

absl::Status GrpcCall::Check() const {
  if (failed_) return failure_;
  if (terms_.deadline != Clock::time_point::max() &&
      Clock::now() > terms_.deadline) {
    return absl::DeadlineExceededError("the call's deadline has passed");
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> GrpcCall::Read(Message& request) {
  Lock lock(mutex_);
  changed_.wait(lock, [this] { return failed_ || CanRead(); });
  if (failed_) return failure_;
  if (input_.frames().empty()) return false;
  const wire::Frame frame = std::move(input_.frames().front());
  input_.frames().pop_front();
  claimed_bytes_ -= ClaimFor(frame.size);
  const absl::Cleanup release = [&] { traffic_.Release(ClaimFor(frame.size)); };
  const bool owes_credit = !CanRead();
  lock.unlock();
  if (owes_credit) wake_();
  RETURN_IF_ERROR(wire::Decode(frame, terms_.max_message_bytes, request));
  return true;
}

absl::Status GrpcCall::Write(const Message& reply) {
  std::string bytes = wire::Encode(reply);
  Lock lock(mutex_);
  changed_.wait(lock, [this] { return failed_ || CanWrite(); });
  if (failed_) return failure_;
  output_ = std::move(bytes);
  sent_ = 0;
  lock.unlock();
  wake_();
  return absl::OkStatus();
}

void GrpcCall::Finish(const absl::Status& status, const Message* reply) {
  std::string bytes = reply != nullptr ? wire::Encode(*reply) : "";
  Lock lock(mutex_);
  if (reply != nullptr) output_ = std::move(bytes);
  outcome_ = status;
  lock.unlock();
  wake_();
  if (running_ == nullptr) return;
  // In this order, as the server may be gone after the last.
  Traffic& traffic = traffic_;
  std::exchange(running_, nullptr).reset();
  traffic.Finish();
}

}  // namespace nearbound
