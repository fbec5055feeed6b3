#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <string>

#include "absl/functional/function_ref.h"
#include "index/snapshot.h"
#include "server/engine/metadata_cache.h"
#include "server/engine/runtime.h"
#include "server/store/collections.h"

namespace nearbound {

class Follower;
struct HashedModel;

// How long a call waits for this server to catch up with the store.
inline constexpr std::chrono::seconds kCatchUpWait{5};

// What one request sees: whole writes, under one model. Immutable.
struct View {
  std::shared_ptr<const Snapshot> snapshot;
  // The head that the snapshot's items match. It may name a newer model.
  store::Head head;
  int64_t model_version = 0;
  int64_t activation = 0;
  std::string model_token;
};

// This server's copy of one stored collection. Thread-safe.
class Collection {
 public:
  static constexpr int64_t kLatest = std::numeric_limits<int64_t>::max();

  Collection(Runtime& runtime, store::Schema schema);
  ~Collection();

  const store::Schema& schema() const { return schema_; }
  MetadataCache& metadata_cache() { return metadata_cache_; }

  // Null until the first Sync has succeeded. Never waits.
  std::shared_ptr<const View> Pin() const;

  // Why the last attempt to load it, or its live model, failed; or OK.
  absl::Status problem() const;

  // Brings the view up to `version` or beyond, loading the collection afresh if
  // it has none or the store has moved out of reach. Unavailable if another
  // thread's Sync takes longer than `patience`.
  absl::Status Sync(int64_t version = kLatest,
                    std::chrono::seconds patience = kCatchUpWait);

  // Unavailable if the view has not reached `activation` in kCatchUpWait.
  absl::Status AwaitActivation(int64_t activation) const;

  // Builds an index under `model` beside the live one and saves its graph. Then
  // runs `activate`, and swaps the index in if the store names that model live.
  // Searches and writes go on throughout.
  absl::Status SwitchTo(const HashedModel& model, const Workers& workers,
                        absl::FunctionRef<absl::Status()> activate);

  // Switches to a model that another server has activated, if there is one.
  void FollowActivation();

  // The latest items under any stored model, for exact search only.
  absl::StatusOr<std::shared_ptr<const Snapshot>> Preview(
      int64_t model_version, const Workers& workers);

  // Does one piece of background work on the index, and says whether there was
  // any. For one thread, which is also the only one to call SaveGraph.
  absl::StatusOr<bool> Maintain();
  void SaveGraph();

  // Ends the background work on a collection that was deleted.
  void Abandon() { abandoned_ = true; }

 private:
  using Clock = std::chrono::steady_clock;

  Workers Background(const Follower* while_live = nullptr);
  absl::StatusOr<std::shared_ptr<Follower>> Prepare(const HashedModel& model,
                                                    const Workers& workers);
  std::shared_ptr<Follower> live() const;
  void SetProblem(const absl::Status& problem);
  bool BackingOff() const;

  // These require sync_mutex_.
  absl::Status Load(const Workers& workers);
  void Install(std::shared_ptr<Follower> follower);
  void Publish();

  Runtime& runtime_;
  const store::Schema schema_;
  MetadataCache metadata_cache_;
  std::atomic<bool> abandoned_ = false;

  std::timed_mutex switch_mutex_;  // Taken before sync_mutex_.
  std::timed_mutex sync_mutex_;    // Held to move or replace the live follower.

  std::timed_mutex preview_mutex_;
  std::shared_ptr<Follower> preview_;
  Clock::time_point preview_use_;

  mutable std::mutex mutex_;  // Guards the rest, and is held only briefly.
  mutable std::condition_variable published_;
  std::shared_ptr<Follower> live_;
  std::shared_ptr<const View> view_;
  absl::Status problem_;
  Clock::time_point next_attempt_;
};

}  // namespace nearbound
