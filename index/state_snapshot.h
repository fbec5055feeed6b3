#pragma once

#include <list>
#include <memory>
#include <string>
#include <utility>

#include "base/mutex.h"
#include "index/recall_audit.h"
#include "index/search.h"
#include "index/snapshot.h"
#include "index/state.h"

namespace nearbound {

class StateSnapshot final : public Snapshot {
 public:
  // Searches are offered to `sampler`, unless that is null.
  StateSnapshot(State state, MemoryBudget& memory,
                std::shared_ptr<QuerySampler> sampler);

  // Every Snapshot is one of these.
  static const State& StateOf(const Snapshot& snapshot) {
    return dynamic_cast<const StateSnapshot&>(snapshot).state_;
  }
  const State& state() const { return state_; }

  const Model& model() const override { return *state_.model; }
  const IndexStats& stats() const override { return stats_; }
  absl::StatusOr<std::vector<std::vector<Neighbor>>> Search(
      std::span<const Query> queries, const SearchOptions& options,
      const Workers& workers) const override;
  std::span<const float> Find(std::string_view id) const override;
  absl::StatusOr<size_t> Count(const Filter& filter) const override;
  absl::StatusOr<std::vector<std::string>> List(const Filter& filter,
                                                std::string_view after,
                                                size_t limit) const override;
  absl::StatusOr<std::vector<std::string>> Sample(const Filter& filter,
                                                  size_t limit) const override;
  KeywordQuery WeighKeywords(std::string_view text) const override;
  std::string SaveGraph(size_t graph) const override;
  size_t SavedGraphBytes(size_t graph) const override;

 private:
  std::shared_ptr<const Selection> Select(const Filter& filter) const;

  const State state_;
  const IndexStats stats_;
  MemoryBudget& memory_;
  const std::shared_ptr<QuerySampler> sampler_;

  // The latest filters by their keys, newest first, since clients repeat them.
  mutable Mutex mutex_;
  mutable std::list<std::pair<std::string, std::shared_ptr<const Selection>>>
      recent_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearbound
