#include "server/grpc/grpc_call.h"

#include <google/protobuf/message.h>
#include <grpc/grpc.h>

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "server/client_errors.h"
#include "server/grpc/codec.h"

namespace nearbound {
namespace {

// An answer that overtakes its request also resets the stream, and a proxy then
// reports the reset instead. So a failed call drops its input for this long.
constexpr std::chrono::seconds kLinger(3);
// A request that takes longer to arrive is counted at the largest size, and
// gives up its turn, so that a stalled client does not stop all uploads.
constexpr std::chrono::seconds kSlowArrival(1);
constexpr size_t kMaxLingeringReads = 2;
constexpr size_t kMaxHeaderBytes = 16 << 10;
// What HTTP/2 adds to the size of each header.
constexpr size_t kBytesPerHeader = 32;

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), ClientMessage(status)};
}

Clock::Time Now() { return Clock::Real().Now(); }

}  // namespace

GrpcCalls::GrpcCalls(grpc::ServerCompletionQueue& queue, CallLimits& limits)
    : queue_(queue),
      limits_(limits),
      uploads_(limits.request_share_bytes / limits.max_request_bytes),
      discards_(kMaxLingeringReads) {}

void GrpcCalls::Accept(const GrpcRoute& route) {
  auto* const call = new GrpcCall(*this, route);
  route.service.RequestAsyncBidiStreaming(route.method.index(), &call->context_,
                                          &call->stream_, &queue_, &queue_,
                                          call->arrived_.tag());
}

void GrpcCalls::Tick() {
  const Clock::Time now = Now();
  size_t unreserved_bytes = limits_.request_share_bytes;
  const MutexLock lock(mutex_);
  for (GrpcCall* call : calls_) call->Tick(now, unreserved_bytes);
}

bool GrpcCalls::empty() const {
  const MutexLock lock(mutex_);
  return calls_.empty();
}

GrpcCall::GrpcCall(GrpcCalls& calls, const GrpcRoute& route)
    : calls_(calls),
      limits_(calls.limits_),
      route_(route),
      arriving_(limits_.memory.Hold()) {
  context_.AsyncNotifyWhenDone(closed_.tag());
  const MutexLock lock(calls_.mutex_);
  calls_.calls_.insert(this);
}

GrpcCall::~GrpcCall() {
  const MutexLock lock(calls_.mutex_);
  calls_.calls_.erase(this);
}

std::string_view GrpcCall::authorization() const {
  const auto& headers = context_.client_metadata();
  const auto found = headers.find("authorization");
  if (found == headers.end()) return {};
  return {found->second.data(), found->second.size()};
}

absl::Status GrpcCall::Check() const {
  RETURN_IF_ERROR(refusal_);
  if (stalled_) return limits_.Stalled();
  if (deadline_ != std::chrono::system_clock::time_point::max() &&
      std::chrono::system_clock::now() > deadline_) {
    return absl::DeadlineExceededError("the call's deadline has passed");
  }
  return is_closed_ ? absl::CancelledError("the call was cancelled")
                    : absl::OkStatus();
}

absl::StatusOr<bool> GrpcCall::Read(Message& request) {
  if (route_.method.client_streaming()) {
    const MutexLock lock(mutex_);
    if (!input_ended_) StartRead();
    while (reading_ && !stalled_) changed_.Wait(mutex_);
    RETURN_IF_ERROR(Check());
    if (input_ended_) return false;
    RETURN_IF_ERROR(ClaimInput());
  }
  RETURN_IF_ERROR(Decode(input_, limits_, input_claim_, request));
  return true;
}

absl::Status GrpcCall::Write(const Message& reply) {
  const size_t bytes = reply.ByteSizeLong();
  const grpc::ByteBuffer encoded = Encode(reply, bytes);
  const MutexLock lock(mutex_);
  // The message before this one may still be leaving.
  output_claim_.Resize(2 * bytes);
  while (writing_ && !stalled_) changed_.Wait(mutex_);
  RETURN_IF_ERROR(Check());
  NoteWrite(bytes);
  stream_.Write(encoded, written_.tag());
  return absl::OkStatus();
}

absl::Status GrpcCall::ReserveReply(const Message& reply) {
  const size_t bytes = reply.ByteSizeLong();
  RETURN_IF_ERROR(output_claim_.TryResize(bytes));
  Encode(reply, bytes).Swap(&reply_);
  return absl::OkStatus();
}

void GrpcCall::Finish(const absl::Status& status, const Message* reply) {
  if (reply != nullptr && !reply_.Valid()) {
    output_claim_.Resize(reply->ByteSizeLong());
    Encode(*reply, output_claim_.bytes()).Swap(&reply_);
  }
  input_claim_.Resize(0);
  grpc::Status outcome = ToGrpc(status);
  const MutexLock lock(mutex_);
  outcome_ = std::move(outcome);
  if (!input_ended_) linger_deadline_ = Now() + kLinger;
  Advance();
}

bool GrpcCall::writable() const {
  const MutexLock lock(mutex_);
  return !writing_;
}

void GrpcCall::OnArrived(bool ok) {
  if (!ok) {  // The server is shutting down, and no other event will come.
    delete this;
    return;
  }
  calls_.Accept(route_);
  deadline_ = context_.deadline();
  absl::Status admitted = CheckHeaders();
  if (admitted.ok()) admitted = route_.admit(*this);
  if (!admitted.ok()) return Finish(admitted, nullptr);
  if (route_.method.client_streaming()) return route_.serve(*this);
  const MutexLock lock(mutex_);
  StartRead();
}

void GrpcCall::Wake() {
  alarm_.emplace().Set(&calls_.queue_, gpr_inf_past(GPR_CLOCK_MONOTONIC),
                       woken_.tag());
}

void GrpcCall::OnWoken(bool) {
  {
    const MutexLock lock(mutex_);
    waiting_ = false;
    if (!input_ended_ && !is_closed_) return ReadNow();
  }
  OnRead(false);
}

void GrpcCall::OnRead(bool ok) {
  bool is_request = false;
  bool ended = false;
  {
    const MutexLock lock(mutex_);
    reading_ = false;
    LeaveReadQueue();
    arriving_.Resize(0);
    is_request = !outcome_ && !route_.method.client_streaming();
    if (!ok || is_request) input_ended_ = true;
    changed_.SignalAll();
    Advance();
    ended = Ended();
  }
  if (ended) {
    delete this;
  } else if (is_request) {
    refusal_ = ok ? ClaimInput()
                  : InvalidArgument("the call ended without a whole request");
    if (refusal_.ok()) {
      // A compressed request may be of any size, so it is never quick.
      request_bytes_ =
          input_.Length() + (IsCompressed(input_) ? kQuickRequestBytes : 0);
    }
    route_.serve(*this);
  }
}

void GrpcCall::OnWritten(bool) {
  {
    const MutexLock lock(mutex_);
    writing_ = false;
    changed_.SignalAll();
    Advance();
    if (!Ended()) return;
  }
  delete this;
}

void GrpcCall::OnClosed(bool) {
  {
    const MutexLock lock(mutex_);
    is_closed_ = true;
    LeaveReadQueue();
    if (!Ended()) return;
  }
  delete this;
}

void GrpcCall::Tick(Clock::Time now, size_t& unreserved_bytes) {
  const MutexLock lock(mutex_);
  if (writing_ && now > write_deadline_) {
    write_deadline_ = Clock::Time::max();
    stalled_ = true;
    changed_.SignalAll();
    // A status that is sent the usual way would wait behind the message.
    grpc_call_cancel_with_status(
        context_.c_call(), GRPC_STATUS_DEADLINE_EXCEEDED,
        ClientMessage(limits_.Stalled()).c_str(), nullptr);
  }
  if (!reading_ || input_ended_) return;
  const auto elapsed = waiting_ ? Clock::Duration() : now - read_started_;
  // The pieces of a stream are small, and it holds a thread while it waits.
  const bool streams = route_.method.client_streaming();
  if (now > linger_deadline_ ||
      elapsed > limits_.TimeToMove(streams ? 0 : limits_.max_request_bytes)) {
    input_ended_ = stalled_ = true;
    changed_.SignalAll();
    if (!streams && !outcome_) outcome_ = ToGrpc(limits_.Stalled());
    Advance();
  } else if (elapsed > kSlowArrival) {
    if (!outcome_) LeaveReadQueue();
    arriving_.Resize(std::min(
        {limits_.max_request_bytes, unreserved_bytes,
         arriving_.bytes() +
             limits_.memory.Available(MemoryBudget::Purpose::kBackground)}));
    unreserved_bytes -= arriving_.bytes();
  }
}

absl::Status GrpcCall::CheckHeaders() const {
  size_t bytes = 0;
  for (const auto& [name, value] : context_.client_metadata()) {
    bytes += name.size() + value.size() + kBytesPerHeader;
  }
  if (bytes <= kMaxHeaderBytes) return absl::OkStatus();
  return Error(absl::StatusCode::kResourceExhausted,
               "the call's headers take %d bytes, but the limit is %d. Send "
               "fewer or shorter ones.",
               bytes, kMaxHeaderBytes);
}

absl::Status GrpcCall::ClaimInput() {
  absl::Status claimed = limits_.CheckRequestSize(input_.Length());
  if (claimed.ok()) claimed = input_claim_.TryResize(input_.Length());
  if (!claimed.ok()) input_.Clear();
  return claimed;
}

void GrpcCall::StartRead() {
  reading_ = true;
  input_.Clear();
  if (!is_closed_ && (outcome_ || route_.uploads)) {
    read_queue_ = outcome_ ? &calls_.discards_ : &calls_.uploads_;
    waiting_ = !read_queue_->Enter(*this, peer());
  }
  if (!waiting_) ReadNow();
}

void GrpcCall::ReadNow() {
  read_started_ = Now();
  stream_.Read(&input_, read_.tag());
}

void GrpcCall::LeaveReadQueue() {
  if (read_queue_ != nullptr) std::exchange(read_queue_, nullptr)->Leave(*this);
}

void GrpcCall::NoteWrite(size_t bytes) {
  writing_ = true;
  write_deadline_ = Now() + limits_.TimeToMove(bytes);
}

void GrpcCall::Advance() {
  if (!outcome_ || outcome_sent_ || writing_) return;
  if (!input_ended_ && Now() < linger_deadline_) {
    if (!reading_) StartRead();
    return;
  }
  input_ended_ = outcome_sent_ = true;
  NoteWrite(reply_.Length());
  if (reply_.Valid()) {
    stream_.WriteAndFinish(reply_, {}, *outcome_, written_.tag());
  } else {
    stream_.Finish(*outcome_, written_.tag());
  }
}

bool GrpcCall::Ended() const {
  return outcome_sent_ && is_closed_ && !reading_ && !writing_;
}

}  // namespace nearbound
