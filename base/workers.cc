#include "base/workers.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <new>

#include "base/status.h"
#include "base/thread_pool.h"

namespace nearbound {
namespace {

// Outlives ParallelFor, because a helper may leave the queue after it returned.
struct Crew {
  std::mutex mutex;
  std::condition_variable idle;
  int working = 0;
  bool dismissed = false;
  absl::Status status;
};

}  // namespace

int Workers::count() const { return 1 + (helpers_ ? helpers_->size() : 0); }

absl::Status Workers::ParallelFor(
    size_t size, size_t grain,
    absl::FunctionRef<void(size_t, size_t, int)> body) const {
  std::atomic<size_t> next = 0;
  const auto take_ranges = [&](int worker) {
    absl::Status status = CatchExceptions([&]() -> absl::Status {
      for (size_t begin = 0; (begin = next.fetch_add(grain)) < size;) {
        RETURN_IF_ERROR(Check());
        body(begin, std::min(size, begin + grain), worker);
      }
      return absl::OkStatus();
    });
    if (!status.ok()) next = size;
    return status;
  };
  const size_t threads = std::min<size_t>(count(), (size + grain - 1) / grain);
  if (threads <= 1) return take_ranges(0);

  const auto crew = std::make_shared<Crew>();
  for (int worker = 1; worker < threads; ++worker) {
    helpers_->TryPost([crew, worker, &take_ranges] {
      std::unique_lock lock(crew->mutex);
      if (crew->dismissed) return;
      ++crew->working;
      lock.unlock();
      const absl::Status status = take_ranges(worker);
      lock.lock();
      crew->status.Update(status);
      if (--crew->working == 0) crew->idle.notify_one();
    });
  }
  absl::Status status = take_ranges(0);
  std::unique_lock lock(crew->mutex);
  crew->dismissed = true;
  crew->idle.wait(lock, [&] { return crew->working == 0; });
  status.Update(crew->status);
  return status;
}

absl::Status CatchExceptions(absl::FunctionRef<absl::Status()> work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  } catch (const std::exception& exception) {
    return absl::InternalError(exception.what());
  }
}

}  // namespace nearbound
