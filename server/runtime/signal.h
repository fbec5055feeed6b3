#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace nearbound {

// Wakes one thread that has work to look for. Thread-safe.
class Signal {
 public:
  void Raise() {
    const std::lock_guard lock(mutex_);
    raised_ = true;
    changed_.notify_one();
  }

  // Returns at once if Raise was called since the last Wait, and says so.
  bool Wait(std::chrono::milliseconds timeout) {
    std::unique_lock lock(mutex_);
    const bool raised =
        changed_.wait_for(lock, timeout, [this] { return raised_; });
    raised_ = false;
    return raised;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool raised_ = false;
};

}  // namespace nearbound
