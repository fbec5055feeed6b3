#include "server/calls/neighborhoods.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "base/hash.h"
#include "base/status.h"

namespace nearbound {
namespace {

Neighborhood NeighborhoodOf(const Model& model,
                            const std::vector<Neighbor>& nearest) {
  std::array<float, Neighborhood::kSize> distances = {};
  std::vector<float> all(nearest.size());
  std::ranges::transform(nearest, all.begin(), &Neighbor::distance);
  // With keywords, they are in another order.
  const size_t count =
      std::partial_sort_copy(all.begin(), all.end(), distances.begin(),
                             distances.end()) -
      distances.begin();
  return Neighborhood(std::span(distances).first(count), model.distance());
}

}  // namespace

absl::StatusOr<std::vector<Neighborhood>> FindNeighborhoods(
    const Snapshot& snapshot, std::span<const Query> queries,
    const Workers& workers) {
  std::vector<Neighborhood> neighborhoods(queries.size());
  if (!snapshot.model().calibration().uses_neighborhood()) return neighborhoods;
  // A query may be compared with many items.
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, size_t>
      seen;
  std::vector<Query> distinct;
  std::vector<size_t> places;
  for (const Query& query : queries) {
    const auto [entry, added] = seen.try_emplace(
        {query.excluded_id, AsBytes(query.embedded)}, distinct.size());
    if (added) distinct.push_back({query.embedded, query.excluded_id});
    places.push_back(entry->second);
  }
  ASSIGN_OR_RETURN(
      const auto nearest,
      snapshot.Search(distinct, {.k = Neighborhood::kSize}, workers));
  for (size_t i = 0; i < queries.size(); ++i) {
    neighborhoods[i] = NeighborhoodOf(snapshot.model(), nearest[places[i]]);
  }
  return neighborhoods;
}

absl::StatusOr<SurroundedResults> SearchWithNeighborhoods(
    const Snapshot& snapshot, std::span<const Query> queries,
    const SearchOptions& options, const Workers& workers) {
  SurroundedResults results;
  if (!snapshot.model().calibration().uses_neighborhood() ||
      !options.filter.matches_all() || !options.excluded.empty() ||
      !options.group_by.empty() || std::isfinite(options.max_distance)) {
    ASSIGN_OR_RETURN(results.neighbors,
                     snapshot.Search(queries, options, workers));
    ASSIGN_OR_RETURN(results.neighborhoods,
                     FindNeighborhoods(snapshot, queries, workers));
    return results;
  }
  SearchOptions deeper = options;
  deeper.k = std::max(options.k, Neighborhood::kSize);
  deeper.keep_candidates = true;
  ASSIGN_OR_RETURN(results.neighbors,
                   snapshot.Search(queries, deeper, workers));
  results.neighborhoods.reserve(queries.size());
  for (std::vector<Neighbor>& nearest : results.neighbors) {
    results.neighborhoods.push_back(NeighborhoodOf(snapshot.model(), nearest));
    nearest.erase(nearest.begin() + std::min(options.k, nearest.size()),
                  nearest.end());
  }
  return results;
}

}  // namespace nearbound
