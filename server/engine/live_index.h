#pragma once

#include <atomic>
#include <chrono>
#include <limits>
#include <memory>
#include <string>

#include "base/mutex.h"
#include "server/engine/follower.h"
#include "server/engine/recent_cache.h"
#include "server/engine/runtime.h"

namespace nearbound {

// How long a call waits for this server to catch up with the store.
inline constexpr std::chrono::seconds kCatchUpWait{5};

// What one request sees: whole writes, under one model. Immutable.
struct View {
  // Whether the collection has grown fourfold since its model was trained.
  bool model_is_stale() const {
    return head.live_trained_items > 0 &&
           snapshot->stats().items >= 4 * head.live_trained_items;
  }

  std::shared_ptr<const Snapshot> snapshot;
  // The head that the snapshot's items match. It may name a newer model.
  store::Head head;
  int64_t model_version = 0;
  int64_t activation = 0;
  std::string model_token;
};

// The index that answers one collection's searches, and its latest view.
// Thread-safe.
class LiveIndex {
 public:
  static constexpr int64_t kLatest = std::numeric_limits<int64_t>::max();

  LiveIndex(Runtime& runtime, store::Schema schema);

  const store::Schema& schema() const { return schema_; }
  RecentCache& metadata_cache() { return metadata_cache_; }

  // Each is null while the collection is not loaded, and never waits.
  std::shared_ptr<const View> Pin() const;
  std::shared_ptr<Follower> follower() const;
  std::pair<std::shared_ptr<Follower>, std::shared_ptr<const View>>
  PinWithFollower() const;

  // Why the last attempt to load or to catch up failed; or OK.
  absl::Status problem() const { return problem_.Get(); }

  // Brings the view up to `version` or beyond, loading the collection afresh if
  // it has none or the store has moved out of reach. Unavailable if another
  // thread's Sync takes longer than `patience`, or is a long load.
  absl::Status Sync(int64_t version = kLatest,
                    Clock::Duration patience = kCatchUpWait);

  // Unavailable if the view has not reached `activation` in kCatchUpWait.
  absl::Status AwaitActivation(int64_t activation) const;

  // Catches `next` up and swaps it in, if the store names its model live.
  // Nobody else may be catching it up.
  absl::Status Replace(const std::shared_ptr<Follower>& next);

  // Shows what background work has done to the follower's index.
  void Publish() { Publish(nullptr); }

  // Stops serving an index whose files are damaged. The next Sync reloads.
  void Discard(const Follower& damaged, const absl::Status& cause);

  // For another index of this collection, on standby.
  IndexEnvironment StandbyEnvironment() const;

  // Threads for work that ends if the collection is deleted, or `stop` says so.
  Workers Background(Workers::StopCheck stop = nullptr);
  void Abandon() { abandoned_ = true; }

 private:
  class Turn;

  absl::Status CheckWanted() const;
  absl::Status CatchUpOrLoad();
  void DropView();
  absl::Status Load();
  absl::StatusOr<std::shared_ptr<Follower>> LoadFromStore(
      const store::Head& head, const HashedModel& model,
      const IndexEnvironment& environment);
  // Of `replacement`, if there is one, which is swapped in at the same moment.
  void Publish(std::shared_ptr<Follower> replacement);
  void Install(const std::shared_ptr<Follower>& follower);
  void Report(const absl::Status& outcome);
  absl::Status StillBehind(const char* what) const;

  Runtime& runtime_;
  const store::Schema schema_;
  const std::shared_ptr<SegmentFolder> folder_;
  RecentCache metadata_cache_;
  LastOutcome problem_;
  std::atomic<bool> abandoned_ = false;

  mutable Mutex mutex_;  // Held only briefly.
  mutable CondVar changed_;
  std::shared_ptr<Follower> follower_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const View> view_ ABSL_GUARDED_BY(mutex_);
  // Of the follower, which the store may have replaced since.
  int64_t model_version_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t activation_ ABSL_GUARDED_BY(mutex_) = 0;
  ItemRoom::Share share_ ABSL_GUARDED_BY(mutex_);

  // One thread at a time has the turn to move or replace the follower.
  bool turn_taken_ ABSL_GUARDED_BY(mutex_) = false;
  uint64_t turns_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t last_good_turn_ ABSL_GUARDED_BY(mutex_) = 0;
  Clock::Time loading_since_ ABSL_GUARDED_BY(mutex_) = Clock::Time::max();
  Clock::Time next_load_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearbound
