#include "server/http/traffic.h"

#include <chrono>

namespace nearbound {
namespace {

constexpr std::chrono::seconds kReplyGrace(2);

}  // namespace

void Traffic::Open() {
  const MutexLock lock(mutex_);
  ++open_;
}

void Traffic::Close() {
  const MutexLock lock(mutex_);
  if (--open_ == 0) changed_.SignalAll();
}

bool Traffic::Run() {
  const MutexLock lock(mutex_);
  if (stopping_) return false;
  ++running_;
  return true;
}

void Traffic::Finish() {
  const MutexLock lock(mutex_);
  if (--running_ == 0) changed_.SignalAll();
}

void Traffic::Stop() {
  const MutexLock lock(mutex_);
  stopping_ = true;
  while (running_ > 0) changed_.Wait(mutex_);
  const auto deadline = std::chrono::steady_clock::now() + kReplyGrace;
  while (open_ > 0 && changed_.WaitUntil(mutex_, deadline)) {
  }
}

}  // namespace nearbound
