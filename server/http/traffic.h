#pragma once

#include <atomic>

#include "base/mutex.h"

namespace nearbound {

// Counts the calls of the HTTP front end, so that it can stop. Thread-safe.
class Traffic {
 public:
  // A call is open until its reply has left, and running until the Api has
  // finished it. Run refuses once Stop has been called.
  void Open();
  void Close();
  bool Run();
  void Finish();

  bool stopping() const { return stopping_; }

  // Waits for the running calls, then briefly for their replies to leave.
  void Stop();

 private:
  Mutex mutex_;
  CondVar changed_;
  int open_ ABSL_GUARDED_BY(mutex_) = 0;
  int running_ ABSL_GUARDED_BY(mutex_) = 0;
  std::atomic<bool> stopping_ = false;
};

}  // namespace nearbound
