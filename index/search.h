// Answers one query: chooses for each segment between walking and scanning, and
// keeps the best of all.
#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "index/selection.h"

namespace nearbound {

// The walk for the `depth` nearest nodes, or nothing if scanning `to_scan`
// nodes is quicker or no walk reaches the recall.
std::optional<Tuning::Step> PlanWalk(const Graph& graph, double depth,
                                     double recall, double effort_factor,
                                     size_t to_scan);

absl::StatusOr<std::vector<Neighbor>> SearchOne(const Scope& scope,
                                                const Query& query,
                                                const Workers& workers);

}  // namespace nearbound
