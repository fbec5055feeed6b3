// Groups matching items by average linkage (Sokal and Michener, 1958), under
// must-link and cannot-link constraints (Wagstaff and Cardie, 2000).
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/workers.h"

namespace nearbound::duplicates {

// Items are numbered from 0.
struct Match {
  uint32_t a = 0;
  uint32_t b = 0;
  float similarity = 0;
};

struct Constraint {
  uint32_t a = 0;
  uint32_t b = 0;
  bool similar = false;
};

struct Clusters {
  // Those of two items or more. Each ascends, as do their first items.
  std::vector<std::vector<uint32_t>> members;
  // Similar constraints whose items are apart.
  size_t conflicts = 0;
};

// A larger cluster is represented in a mean by this many of its items.
inline constexpr size_t kLinkageSample = 32;

// Similar constraints are applied first, in their order. Then each match, from
// the best down, joins its items' clusters if the mean similarity between those
// reaches `threshold`; so a chain of matches does not join its unlike ends.
// Nothing ever joins the items of a dissimilar constraint.
//
// `similarity` must be symmetric, and NaN for a pair that has no say. The order
// of `matches` does not matter, nor do repeats. The only errors are those of
// `workers`.
absl::StatusOr<Clusters> Cluster(
    size_t items, std::vector<Match> matches,
    std::span<const Constraint> constraints,
    absl::FunctionRef<float(uint32_t, uint32_t)> similarity, float threshold,
    const Workers& workers);

// The most that Cluster holds beside its arguments, its result included.
size_t ClusteringBytes(size_t items, size_t matches, size_t constraints);

}  // namespace nearbound::duplicates
