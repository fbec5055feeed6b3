// Finds what a calibration needs to know about each query's surroundings.
#pragma once

#include <span>
#include <vector>

#include "index/snapshot.h"
#include "metric/calibration.h"

namespace nearbound {

// One for each query, by a default search. They are empty, at no cost, if the
// model has no use for them.
absl::StatusOr<std::vector<Neighborhood>> FindNeighborhoods(
    const Snapshot& snapshot, std::span<const Query> queries,
    const Workers& workers);

struct SurroundedResults {
  std::vector<std::vector<Neighbor>> neighbors;
  std::vector<Neighborhood> neighborhoods;
};

// Snapshot::Search and FindNeighborhoods. One search serves both, unless its
// options leave any of the nearest items out.
absl::StatusOr<SurroundedResults> SearchWithNeighborhoods(
    const Snapshot& snapshot, std::span<const Query> queries,
    const SearchOptions& options, const Workers& workers);

}  // namespace nearbound
