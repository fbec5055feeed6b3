#pragma once

#include <chrono>
#include <utility>

#include "base/mutex.h"

namespace nearbound {

// Wakes one thread that has work to look for. Thread-safe.
class Signal {
 public:
  void Raise() {
    const MutexLock lock(mutex_);
    raised_ = true;
    changed_.Signal();
  }

  // Returns at once if Raise was called since the last Wait, and says so.
  bool Wait(std::chrono::milliseconds timeout) {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    const MutexLock lock(mutex_);
    while (!raised_ && changed_.WaitUntil(mutex_, deadline)) {
    }
    return std::exchange(raised_, false);
  }

 private:
  Mutex mutex_;
  CondVar changed_;
  bool raised_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace nearbound
