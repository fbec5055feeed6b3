#include "base/thread_pool.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <utility>

namespace nearbound {

void SetThreadPriority(Priority priority) {
  if (priority != Priority::kBackground) return;
  // The kernel's sched_attr, which glibc 2.36 does not declare.
  struct {
    uint32_t size = sizeof(*this);
    uint32_t policy = SCHED_BATCH;
    uint64_t flags = 0;
    int32_t nice = 5;  // Weighs 335 against the usual 1024.
    uint32_t priority = 0;
    // From Linux 6.12, a thread that wakes preempts one with a longer slice.
    uint64_t slice_nanoseconds = 10'000'000;
    uint64_t unused[2] = {};
  } attributes;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

ThreadPool::ThreadPool(int threads, Priority priority, size_t queue_limit)
    : queue_limit_(queue_limit) {
  for (int i = 0; i < threads; ++i) {
    threads_.emplace_back([this, priority] {
      SetThreadPriority(priority);
      Run();
    });
  }
}

ThreadPool::~ThreadPool() {
  {
    const MutexLock lock(mutex_);
    closing_ = true;
  }
  wake_.SignalAll();
  for (std::thread& thread : threads_) thread.join();
}

bool ThreadPool::TryPost(std::function<void()> task) {
  {
    const MutexLock lock(mutex_);
    if (queue_.size() >= queue_limit_) return false;
    queue_.push_back(std::move(task));
  }
  wake_.Signal();
  return true;
}

void ThreadPool::Run() {
  while (true) {
    std::function<void()> task;
    {
      const MutexLock lock(mutex_);
      while (!closing_ && queue_.empty()) wake_.Wait(mutex_);
      if (queue_.empty()) return;
      task = std::move(queue_.front());
      queue_.pop_front();
    }
    task();
  }
}

}  // namespace nearbound
