#pragma once

#include <memory>

#include "base/mutex.h"
#include "server/engine/live_index.h"

namespace nearbound {

// A collection's items under a model that is not live, kept for a few minutes
// after their last use. They lie in temporary files and stay on standby, so
// they take next to none of the memory that writes need. Thread-safe.
class Preview {
 public:
  Preview(Runtime& runtime, LiveIndex& live) : runtime_(runtime), live_(live) {}

  // The latest items under any stored model, for exact search only.
  absl::StatusOr<std::shared_ptr<const Snapshot>> Pin(int64_t model_version,
                                                      const Workers& workers);

  bool Expired() const;
  void Drop();

 private:
  absl::StatusOr<std::shared_ptr<Follower>> Refresh(
      std::shared_ptr<Follower> kept, int64_t model_version,
      const Workers& workers);

  Runtime& runtime_;
  LiveIndex& live_;

  mutable Mutex mutex_;
  CondVar refreshed_;
  bool refreshing_ ABSL_GUARDED_BY(mutex_) = false;
  std::shared_ptr<Follower> follower_ ABSL_GUARDED_BY(mutex_);
  Clock::Time last_use_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearbound
