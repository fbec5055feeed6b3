#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/mutex.h"
#include "index/index.h"
#include "server/engine/recent_cache.h"
#include "server/engine/runtime.h"
#include "server/store/hashed_model.h"
#include "server/store/items.h"

namespace nearbound {

// An index under one model that keeps up with a stored collection. This is the
// one path by which items reach an index: on a write, at start-up, on a replica
// and for a new model alike. Thread-safe, within what Index allows.
class Follower {
 public:
  // The items of exactly one version.
  struct Whole {
    std::shared_ptr<const Snapshot> snapshot;
    store::Head head;
  };

  // Starts empty.
  Follower(Runtime& runtime, const store::Head& head, const HashedModel& model,
           const IndexEnvironment& environment);

  // Goes on from the checkpoint in the environment's folder, and catches up.
  // Null if there is none that it can go on from.
  static absl::StatusOr<std::shared_ptr<Follower>> Resume(
      Runtime& runtime, const store::Schema& schema, const HashedModel& model,
      const IndexEnvironment& environment, const Workers& workers);

  // Lets Resume go on from `whole`, which this follower gave.
  absl::Status WriteCheckpoint(const Whole& whole) const;

  const store::Schema& schema() const { return schema_; }
  int64_t model_hash() const { return model_hash_; }
  Index& index() const { return *index_; }

  // The items written or deleted since the caller last reset it.
  std::atomic<size_t>& changes() { return changes_; }

  // Nothing while the index has only part of a write.
  std::optional<Whole> PinWhole() const;

  // Applies every stored write that the index lacks, and drops the changed
  // items from `cache`, if given. It stops with ResourceExhausted once the
  // memory for `purpose` is used up. The other errors are ItemCursor::Next's,
  // and after any but Aborted it can be called again.
  absl::Status CatchUp(const Workers& workers, MemoryBudget::Purpose purpose,
                       RecentCache* cache = nullptr);

 private:
  Follower(Runtime& runtime, store::ItemCursor cursor, int64_t model_hash,
           std::unique_ptr<Index> index, IndexEnvironment environment);

  // Applies the items as they now are, or without vectors as updates.
  absl::Status Reread(std::span<const std::string> ids, store::Vectors vectors,
                      const Workers& workers);

  Runtime& runtime_;
  const store::Schema schema_;
  const int64_t model_hash_;
  const IndexEnvironment environment_;
  const std::unique_ptr<Index> index_;
  std::atomic<size_t> changes_ = 0;

  Mutex reading_ ABSL_ACQUIRED_BEFORE(mutex_);
  store::ItemCursor cursor_ ABSL_GUARDED_BY(reading_);

  mutable Mutex mutex_;
  std::optional<store::Head> whole_at_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearbound
