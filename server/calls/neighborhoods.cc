#include "server/calls/neighborhoods.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/status.h"

namespace nearbound {
namespace {

Neighborhood NeighborhoodOf(const std::vector<Neighbor>& nearest) {
  std::array<float, Neighborhood::kSize> distances = {};
  const size_t count = std::min(nearest.size(), distances.size());
  for (size_t i = 0; i < count; ++i) distances[i] = nearest[i].distance;
  return Neighborhood(std::span(distances).first(count));
}

bool SameQuery(const Query& a, const Query& b) {
  return a.excluded_id == b.excluded_id &&
         std::ranges::equal(a.embedded, b.embedded);
}

}  // namespace

absl::StatusOr<std::vector<Neighborhood>> FindNeighborhoods(
    const Snapshot& snapshot, std::span<const Query> queries,
    const Workers& workers) {
  std::vector<Neighborhood> neighborhoods(queries.size());
  if (!snapshot.model().calibration().uses_neighborhood()) return neighborhoods;
  // A query that is compared with many items comes many times in a row.
  std::vector<Query> distinct;
  std::vector<size_t> places;
  for (const Query& query : queries) {
    if (distinct.empty() || !SameQuery(query, distinct.back())) {
      distinct.push_back(query);
    }
    places.push_back(distinct.size() - 1);
  }
  ASSIGN_OR_RETURN(
      const auto nearest,
      snapshot.Search(distinct, {.k = Neighborhood::kSize}, workers));
  for (size_t i = 0; i < queries.size(); ++i) {
    neighborhoods[i] = NeighborhoodOf(nearest[places[i]]);
  }
  return neighborhoods;
}

absl::StatusOr<SurroundedResults> SearchWithNeighborhoods(
    const Snapshot& snapshot, std::span<const Query> queries,
    const SearchOptions& options, const Workers& workers) {
  SurroundedResults results;
  if (!snapshot.model().calibration().uses_neighborhood() ||
      !options.filter.matches_all() || std::isfinite(options.max_distance)) {
    ASSIGN_OR_RETURN(results.neighbors,
                     snapshot.Search(queries, options, workers));
    ASSIGN_OR_RETURN(results.neighborhoods,
                     FindNeighborhoods(snapshot, queries, workers));
    return results;
  }
  SearchOptions deeper = options;
  deeper.k = std::max(options.k, Neighborhood::kSize);
  ASSIGN_OR_RETURN(results.neighbors,
                   snapshot.Search(queries, deeper, workers));
  results.neighborhoods.reserve(queries.size());
  for (std::vector<Neighbor>& nearest : results.neighbors) {
    results.neighborhoods.push_back(NeighborhoodOf(nearest));
    nearest.resize(std::min(options.k, nearest.size()));
  }
  return results;
}

}  // namespace nearbound
