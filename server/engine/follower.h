#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "index/index.h"
#include "server/engine/metadata_cache.h"
#include "server/engine/runtime.h"
#include "server/store/hashed_model.h"
#include "server/store/items.h"

namespace nearbound {

// An index under one model that keeps up with a stored collection. This is the
// one path by which items reach memory: on a write, at start-up, on a replica
// and for a new model alike.
//
// One thread at a time may use CatchUp and cursor(), and one at a time the
// methods about the graph.
class Follower {
 public:
  // Starts empty.
  Follower(Runtime& runtime, const store::Head& head, const HashedModel& model);

  int64_t model_hash() const { return graph_key_.model_hash; }
  const store::ItemCursor& cursor() const { return cursor_; }
  std::shared_ptr<const Snapshot> Pin() const { return index_.Pin(); }

  // Applies every stored write that the index lacks, and drops the changed
  // items from `cache`, if given. The errors are ItemCursor::Next's, and after
  // any but Aborted it can be called again.
  absl::Status CatchUp(const Workers& workers, MetadataCache* cache = nullptr);

  // Gives a loaded index its first graph: the saved one if that is sound, else
  // one relinked from `other`, if given. Else Maintain will build one.
  absl::Status StartGraph(const Snapshot* other, const Workers& workers);

  bool NeedsMaintenance() const { return index_.NeedsMaintenance(); }
  absl::Status Maintain(const Workers& workers);
  absl::Status MaintainUntilIdle(const Workers& workers);

  // Whether enough has changed, and writes have paused or it has been long.
  bool GraphIsWorthSaving() const;
  // Does nothing if little has changed. A failure is logged and costs only
  // time.
  void SaveGraph();

 private:
  using Clock = std::chrono::steady_clock;

  Runtime& runtime_;
  const std::string name_;
  const store::GraphKey graph_key_;
  MemoryBudget::Reservation memory_;
  Index index_;
  store::ItemCursor cursor_;

  std::atomic<size_t> unsaved_rows_ = 0;
  std::atomic<Clock::time_point> last_change_ = Clock::now();
  Clock::time_point last_save_ = Clock::now();
};

}  // namespace nearbound
