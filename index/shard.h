#pragma once

#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "index/filter/filter.h"

namespace nearbound {

struct Neighbor {
  Neighbor(std::string_view id, float distance)
      : id(id), distance(distance), score(-distance) {}

  std::string id;
  float distance;   // Not a number in a search by keywords alone.
  float score;      // Minus the MixedDistance, or by keywords alone, BM25.
  float match = 0;  // Of the keywords, in a search that mixes them in.
  // With group_by, equal for the items of one group. Empty for an item that
  // lacks the field, which is a group of its own.
  std::string group;
};

inline bool RanksBefore(const Neighbor& a, const Neighbor& b) {
  return a.score != b.score ? a.score > b.score : a.id < b.id;
}

// It needs a vector, a text or both.
struct Query {
  std::span<const float> embedded;  // φ under the shard's model.
  std::string_view excluded_id;     // An item to leave out, or empty.
  std::string_view text;            // Its keywords.
};

struct SearchOptions {
  size_t k = 10;
  Filter filter;
  float max_distance = std::numeric_limits<float>::infinity();  // Inclusive.
  bool exact = false;
  double recall = 0.99;  // In (0, 1]; ignored if `exact`.

  std::span<const std::string_view> excluded;  // Ids to leave out.

  // If this names a field, k counts groups of items with one value of it.
  std::string group_by;
  size_t group_size = 1;

  // If true, a search that mixes in keywords returns all that it has ranked,
  // which includes the k nearest.
  bool keep_candidates = false;

  // For benchmarks: how hard the walk tries, from 1 up, in place of what the
  // index measured for `recall`. 0 leaves it to the index.
  double effort = 0;
};

// Items that can be searched. Every result is the caller's own, so the items
// need not be in this process, and the results of several shards can be merged.
// Thread-safe.
class Shard {
 public:
  virtual ~Shard() = default;

  // For each query, the min(k, matching) nearest items within max_distance,
  // or with a text the best by score, in the order of RanksBefore. Groups come
  // whole, in that order of their first items. Distances are always exact. The
  // filter is evaluated once, and the queries are spread over `workers`, whose
  // stop check is honoured inside long scans.
  virtual absl::StatusOr<std::vector<std::vector<Neighbor>>> Search(
      std::span<const Query> queries, const SearchOptions& options,
      const Workers& workers) const = 0;

  virtual absl::StatusOr<size_t> Count(const Filter& filter) const = 0;

  // The first `limit` matching ids after `after`, in byte order.
  virtual absl::StatusOr<std::vector<std::string>> List(const Filter& filter,
                                                        std::string_view after,
                                                        size_t limit) const = 0;

  // The `limit` matching ids with the lowest StableHash, in its order: a sample
  // that writes change as little as they can.
  virtual absl::StatusOr<std::vector<std::string>> Sample(
      const Filter& filter, size_t limit) const = 0;
};

}  // namespace nearbound
