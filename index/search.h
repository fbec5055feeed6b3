// Answers one query: chooses for each segment between walking and scanning, and
// keeps the best of all.
#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "index/shard.h"
#include "index/state.h"

namespace nearbound {

// The live rows of one part that a filter matches. Thread-safe.
class Matches {
 public:
  Matches(const Part& part, const Filter& filter, MemoryBudget& memory);

  const RowSet& rows() const { return rows_; }
  size_t count() const { return count_; }

  // In ascending order, the nodes that have one of the rows, or without links
  // the rows themselves. Made on first use, since walks do without.
  std::span<const uint32_t> ToScan(const Graph& graph) const;

 private:
  const RowSet rows_;
  const size_t count_;
  mutable std::once_flag listed_;
  mutable std::vector<uint32_t> to_scan_;
  mutable MemoryBudget::Reservation memory_;
};

// The same for each part of a state.
class Selection {
 public:
  Selection(const State& state, const Filter& filter, MemoryBudget& memory);

  const Matches& In(size_t part) const { return parts_[part]; }
  size_t count() const { return count_; }

 private:
  std::deque<Matches> parts_;
  size_t count_ = 0;
};

// The walk for the `depth` nearest nodes, or nothing if scanning `to_scan`
// nodes is quicker or no walk reaches the recall.
std::optional<Tuning::Step> PlanWalk(const Graph& graph, double depth,
                                     double recall, double effort_factor,
                                     size_t to_scan);

// `selection` stands for options.filter, and is null if that matches all.
absl::StatusOr<std::vector<Neighbor>> SearchOne(const State& state,
                                                const Query& query,
                                                const SearchOptions& options,
                                                const Selection* selection,
                                                const Workers& workers);

}  // namespace nearbound
