#pragma once

#include <atomic>
#include <chrono>
#include <string_view>
#include <thread>

#include "base/mutex.h"
#include "nearbound/v1/models.pb.h"
#include "server/runtime/signal.h"
#include "server/store/jobs.h"
#include "server/store/store.h"

namespace nearbound {

// Keeps a claimed job from other workers, and publishes its progress, for as
// long as this object lives and the work shows signs of life. Thread-safe.
class Lease {
 public:
  Lease(store::Store& store, store::JobRow row, v1::Job job,
        std::chrono::milliseconds length);
  // Hands the job back at once, unless it has ended.
  ~Lease();

  // Aborted once the job was cancelled or taken over. Calling it is the sign of
  // life: work that stops calling it loses the job.
  absl::Status Check();

  void Report(double progress, std::string_view stage);
  // Keeps what `store` does to the job, if it succeeds. No heartbeat writes the
  // job meanwhile.
  absl::Status Update(absl::FunctionRef<absl::Status(v1::Job&)> store);
  // A write that commits only if this worker still holds the job. Aborted if
  // not.
  absl::Status Write(store::Store::Body body);
  v1::Job job() const;
  const store::JobRow& row() const { return row_; }

 private:
  void Beat();
  absl::Status Extend(std::chrono::milliseconds length);
  absl::Status ExtendAndWrite(std::chrono::milliseconds length,
                              store::Store::Body body);

  store::Store& store_;
  const store::JobRow row_;
  const std::chrono::milliseconds length_;
  std::atomic<bool> alive_ = true;
  std::atomic<bool> lost_ = false;
  Mutex writing_ ABSL_ACQUIRED_BEFORE(mutex_);
  mutable Mutex mutex_;
  v1::Job job_ ABSL_GUARDED_BY(mutex_);
  Signal done_;
  std::thread heartbeat_;
};

}  // namespace nearbound
