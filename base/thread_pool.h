#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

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
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> queue_;
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace nearbound
