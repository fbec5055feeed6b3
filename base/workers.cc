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
class Helpers {
 public:
  // False if the work is over.
  bool Join() {
    const MutexLock lock(mutex_);
    if (!dismissed_) ++working_;
    return !dismissed_;
  }

  void Leave(const absl::Status& status) {
    const MutexLock lock(mutex_);
    status_.Update(status);
    if (--working_ == 0) idle_.Signal();
  }

  // Waits for those that have joined, and returns their first error.
  absl::Status Dismiss() {
    const MutexLock lock(mutex_);
    dismissed_ = true;
    while (working_ > 0) idle_.Wait(mutex_);
    return status_;
  }

 private:
  Mutex mutex_;
  CondVar idle_;
  int working_ ABSL_GUARDED_BY(mutex_) = 0;
  bool dismissed_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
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

  const auto helpers = std::make_shared<Helpers>();
  for (int worker = 1; worker < threads; ++worker) {
    helpers_->TryPost([helpers, worker, &take_ranges] {
      if (helpers->Join()) helpers->Leave(take_ranges(worker));
    });
  }
  absl::Status status = take_ranges(0);
  status.Update(helpers->Dismiss());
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
