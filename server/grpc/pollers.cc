#include "server/grpc/pollers.h"

#include <grpcpp/completion_queue.h>

#include <chrono>
#include <ctime>
#include <utility>

namespace nearbound {
namespace {

using Seconds = std::chrono::duration<double>;

// Over each period, a thread busier than the first share calls for help, and a
// spare one idler than the second leaves.
constexpr std::chrono::milliseconds kPeriod{4};
constexpr double kBusy = 0.75;
constexpr double kIdle = 0.3;

Seconds ThreadTime() {
  timespec time = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) +
         std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

Pollers::Pollers(grpc::CompletionQueue& queue, int most_threads)
    : queue_(queue) {
  threads_.emplace_back([this] { Poll(false); });
  while (threads_.size() < most_threads) {
    threads_.emplace_back([this] {
      while (RestUntilWanted()) Poll(true);
    });
  }
}

Pollers::~Pollers() {
  {
    const MutexLock lock(mutex_);
    closing_ = true;
  }
  wake_.SignalAll();
  queue_.Shutdown();
  for (std::thread& thread : threads_) thread.join();
}

bool Pollers::RestUntilWanted() {
  const MutexLock lock(mutex_);
  while (!wanted_ && !closing_) wake_.Wait(mutex_);
  wanted_ = false;
  return !closing_;
}

void Pollers::Poll(bool spare) {
  auto start = std::chrono::steady_clock::now();
  Seconds worked = ThreadTime();
  while (true) {
    void* event = nullptr;
    bool ok = false;
    const auto outcome =
        queue_.AsyncNext(&event, &ok,
                         spare ? std::chrono::system_clock::now() + kPeriod
                               : std::chrono::system_clock::time_point::max());
    if (outcome != grpc::CompletionQueue::GOT_EVENT) return;
    static_cast<QueueEvent*>(event)->Happen(ok);

    const auto now = std::chrono::steady_clock::now();
    if (now - start < kPeriod) continue;
    const Seconds before = std::exchange(worked, ThreadTime());
    const double share = (worked - before) / (now - start);
    start = now;
    if (spare && share < kIdle) return;
    if (share > kBusy) {
      const MutexLock lock(mutex_);
      wanted_ = true;
      wake_.Signal();
    }
  }
}

}  // namespace nearbound
