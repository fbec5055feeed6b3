#pragma once

#include <memory>
#include <optional>

#include "base/mutex.h"
#include "server/engine/live_index.h"

namespace nearbound {

// The index of the model on trial. It is built once a search asks for it, stays
// on standby, and goes when the trial ends or searches stop asking.
// Thread-safe.
class Challenger {
 public:
  Challenger(Runtime& runtime, LiveIndex& live)
      : runtime_(runtime), live_(live) {}

  // For the trial that `view` has running; nothing until the index is ready.
  // Never waits.
  std::optional<Follower::Whole> Pin(const View& view);

  // Why the last attempt to build it failed, while it is wanted; or OK.
  absl::Status problem() const;

  // Builds, maintains or drops the index.
  bool ShouldWork() const;
  void Work();

  bool ShouldKeepUp() const;
  void KeepUp();

 private:
  struct Held {
    std::shared_ptr<Follower> follower;
    int64_t model_version = 0;
    bool ready = false;
  };

  Held held() const;
  void Hold(Held next);
  // The version that searches want an index of, if any.
  std::optional<int64_t> Wanted() const;
  absl::Status Advance(int64_t version);

  Runtime& runtime_;
  LiveIndex& live_;
  LastOutcome outcome_;
  std::atomic<Clock::Time> wanted_until_ = Clock::Time();
  std::atomic<Clock::Time> next_work_ = Clock::Time();
  std::atomic<Clock::Time> next_keep_up_ = Clock::Time();

  mutable Mutex mutex_;
  Held held_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearbound
