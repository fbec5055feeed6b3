#pragma once

#include "base/mutex.h"
#include "server/engine/live_index.h"

namespace nearbound {

// The background work on a live index. Each kind has a cheap test for whether
// it is due, and may be run by one thread at a time.
class Upkeep {
 public:
  Upkeep(Runtime& runtime, LiveIndex& live);

  // Why new items cannot be linked, or the index cannot be saved; or OK.
  absl::Status problem() const;

  // One piece of linking, merging or checking.
  bool ShouldMaintain() const;
  void Maintain();

  // Writes what a restart or another replica needs, as far as it is due.
  bool ShouldSave() const;
  void Save();
  // The same before stopping, whether due or not.
  void SaveAll();

  bool ShouldAudit() const;
  void Audit();

 private:
  // What tells one checkpoint from another.
  struct Contents {
    bool operator==(const Contents&) const = default;

    int64_t activation = -1;
    uint64_t layout = 0;
    double effort_factor = 1;
  };

  static Contents ContentsOf(const View& view);
  Workers WhileLive(const Follower& follower);
  Clock::Duration CheckpointPeriod() const;
  bool CheckpointIsDue(Clock::Duration after) const;
  bool GraphsAreDue() const;
  void WriteCheckpoint();
  void Report(LastOutcome& last, const absl::Status& outcome,
              const char* failure);

  Runtime& runtime_;
  LiveIndex& live_;
  LastOutcome maintained_;
  LastOutcome checkpointed_;

  mutable Mutex mutex_;
  Clock::Time next_maintenance_ ABSL_GUARDED_BY(mutex_);
  Contents saved_ ABSL_GUARDED_BY(mutex_);
  int64_t saved_stamp_ ABSL_GUARDED_BY(mutex_) = 0;
  Clock::Time last_checkpoint_ ABSL_GUARDED_BY(mutex_);
  Clock::Time last_graphs_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearbound
