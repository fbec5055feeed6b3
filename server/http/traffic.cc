#include "server/http/traffic.h"

#include <chrono>

#include "server/api.h"

namespace nearbound {
namespace {

constexpr size_t kBodyBudget = 3 * kMaxRequestBytes;
constexpr std::chrono::seconds kReplyGrace(2);

}  // namespace

bool Traffic::Claim(size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (bytes > kBodyBudget - claimed_bytes_) return false;
  claimed_bytes_ += bytes;
  return true;
}

void Traffic::Release(size_t bytes) {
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
