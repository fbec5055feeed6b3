#pragma once

#include <cstddef>
#include <functional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace nearbound {

class ThreadPool;

// What a long computation is given by its caller: the threads it may use and a
// way to learn that it should stop. Cheap to copy; safe to share.
class Workers {
 public:
  // Returns the reason to stop, or OK. Called often and from any thread.
  using StopCheck = std::function<absl::Status()>;

  // The calling thread alone, never stopped.
  Workers() = default;

  // The calling thread and `helpers`, which may be null and must outlive this.
  explicit Workers(ThreadPool* helpers, StopCheck stop = nullptr)
      : helpers_(helpers), stop_(std::move(stop)) {}

  // How many threads work at once, the caller's included.
  int count() const;

  absl::Status Check() const { return stop_ ? stop_() : absl::OkStatus(); }

  // The same stop check on the calling thread alone, for nested work.
  Workers Alone() const { return Workers(nullptr, stop_); }

  // Calls `body(begin, end, worker)` on consecutive ranges of `grain` indices
  // that cover [0, size). `worker` is below count() and no two concurrent calls
  // share one, so it can pick scratch space. A busy pool costs no waiting: the
  // caller does whatever no helper has begun.
  //
  // Returns early with Check()'s error, or with an error for an exception that
  // `body` threw. No call to `body` is still running on return.
  absl::Status ParallelFor(
      size_t size, size_t grain,
      absl::FunctionRef<void(size_t begin, size_t end, int worker)> body) const;

 private:
  ThreadPool* helpers_ = nullptr;
  StopCheck stop_;
};

// Runs `work`, turning an exception into ResourceExhausted (out of memory) or
// Internal.
absl::Status CatchExceptions(absl::FunctionRef<absl::Status()> work);

}  // namespace nearbound
