// Answers one query: chooses between walking and scanning, and does it.
#pragma once

#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "index/snapshot.h"
#include "index/state.h"

namespace nearbound {

// The live rows that a filter matches in one state. Thread-safe.
class Selection {
 public:
  Selection(const State& state, const Filter& filter);

  const RowSet& rows() const { return rows_; }
  size_t count() const { return count_; }

  // In ascending order, the nodes that have one of the rows, or without a
  // graph the rows themselves. Made on first use, since walks do without.
  std::span<const uint32_t> ToScan(const State& state) const;

 private:
  RowSet rows_;
  size_t count_;
  mutable std::once_flag listed_;
  mutable std::vector<uint32_t> to_scan_;
};

// The walk for the `depth` nearest nodes, or nothing if scanning
// `to_scan` nodes is quicker or no walk reaches the recall.
std::optional<Tuning::Step> PlanWalk(const Graph& graph, double depth,
                                     double recall, size_t to_scan);

// `selection` stands for options.filter, and is null if that matches all.
absl::StatusOr<std::vector<Neighbor>> SearchOne(const State& state,
                                                const Query& query,
                                                const SearchOptions& options,
                                                const Selection* selection,
                                                const Workers& workers);

}  // namespace nearbound
