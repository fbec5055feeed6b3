#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include "base/mutex.h"

namespace nearbound {

// A thread's claim on the CPU. The kernel gives a background thread about a
// quarter of a contested core: it yields to searches but cannot starve.
enum class Priority { kForeground, kBackground };

// Applies to the calling thread and to threads that it starts later.
void SetThreadPriority(Priority priority);

// A fixed set of threads behind a bounded queue. Thread-safe. Destruction runs
// what is queued and then joins.
class ThreadPool {
 public:
  explicit ThreadPool(int threads, Priority priority = Priority::kForeground,
                      size_t queue_limit = 1024);
  ~ThreadPool();

  int size() const { return static_cast<int>(threads_.size()); }

  // Queues `task`, which must not throw. False if the queue is full.
  bool TryPost(std::function<void()> task);

 private:
  void Run();

  const size_t queue_limit_;
  Mutex mutex_;
  CondVar wake_;
  std::deque<std::function<void()>> queue_ ABSL_GUARDED_BY(mutex_);
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::thread> threads_;
};

}  // namespace nearbound
