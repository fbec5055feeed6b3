#include "server/traffic.h"

#include <chrono>

#include "base/status.h"

namespace nearbound {
namespace {

constexpr std::chrono::seconds kReplyGrace(2);

}  // namespace

absl::Status RequestTooLarge(size_t limit) {
  const bool mebibytes = limit >= 1 << 20;
  return Error(absl::StatusCode::kResourceExhausted,
               "a request may take %d %s; nothing was changed. Send smaller "
               "batches.",
               mebibytes ? limit >> 20 : limit, mebibytes ? "MiB" : "bytes");
}

absl::Status ServerStopping() {
  return absl::UnavailableError("the server is stopping. Try again shortly.");
}

absl::Status Traffic::Claim(size_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  const std::lock_guard lock(mutex_);
  if (bytes > budget_ - claimed_bytes_) {
    return absl::ResourceExhaustedError(
        "the server is taking in too many large requests; nothing was changed. "
        "Try again shortly, or send smaller batches.");
  }
  claimed_bytes_ += bytes;
  return absl::OkStatus();
}

void Traffic::Release(size_t bytes) {
  if (bytes == 0) return;
  const std::lock_guard lock(mutex_);
  claimed_bytes_ -= bytes;
}

void Traffic::Open() {
  const std::lock_guard lock(mutex_);
  ++open_;
}

void Traffic::Close() { Decrement(open_); }

bool Traffic::Run() {
  const std::lock_guard lock(mutex_);
  if (stopping_) return false;
  ++running_;
  return true;
}

void Traffic::Finish() { Decrement(running_); }

void Traffic::Stop() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  changed_.wait(lock, [this] { return running_ == 0; });
  changed_.wait_for(lock, kReplyGrace, [this] { return open_ == 0; });
}

void Traffic::Decrement(int& count) {
  const std::lock_guard lock(mutex_);
  if (--count == 0) changed_.notify_all();
}

}  // namespace nearbound
