#include "base/thread_pool.h"

#include <sys/resource.h>
#include <unistd.h>

#include <utility>

namespace nearbound {

void SetThreadPriority(Priority priority) {
  // On Linux niceness belongs to a thread; 5 weighs 335 against the usual 1024.
  if (priority == Priority::kBackground) setpriority(PRIO_PROCESS, gettid(), 5);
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
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

bool ThreadPool::TryPost(std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    if (queue_.size() >= queue_limit_) return false;
    queue_.push_back(std::move(task));
  }
  wake_.notify_one();
  return true;
}

void ThreadPool::Run() {
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return closing_ || !queue_.empty(); });
    if (queue_.empty()) return;
    const std::function<void()> task = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace nearbound
