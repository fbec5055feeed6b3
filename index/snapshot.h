#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "index/filter.h"
#include "metric/model.h"

namespace nearbound {

struct Neighbor {
  std::string_view id;  // Valid while the snapshot is.
  float distance;
};

struct Query {
  std::span<const float> embedded;  // φ under the snapshot's model.
  std::string_view excluded_id;     // An item to leave out, or empty.
};

struct SearchOptions {
  size_t k = 10;
  Filter filter;
  float max_distance = std::numeric_limits<float>::infinity();  // Inclusive.
  bool exact = false;
  double recall = 0.99;  // In (0, 1]; ignored if `exact`.
  // For benchmarks: how hard the walk tries, from 1 up, in place of what the
  // index measured for `recall`. 0 leaves it to the index.
  double effort = 0;
};

struct IndexStats {
  size_t items = 0;
  size_t unindexed_items = 0;  // Waiting to be linked; 0 once Maintain is idle.
  size_t dead_rows = 0;
  size_t memory_bytes = 0;
  // Recall@10 at the default target, as the index measured it. Absent while
  // every search is a scan, and so exact.
  std::optional<double> measured_recall;
};

// A collection's items at one moment, under one model. Immutable, so any number
// of threads may use it; later writes never change or free one that is held.
class Snapshot {
 public:
  virtual ~Snapshot() = default;

  virtual const Model& model() const = 0;
  virtual IndexStats stats() const = 0;

  // For each query, the min(k, matching) nearest items within max_distance,
  // nearest first, equal distances by id. Distances are always exact. The
  // filter is evaluated once, and the queries are spread over `workers`, whose
  // stop check is honoured inside long scans.
  virtual absl::StatusOr<std::vector<std::vector<Neighbor>>> Search(
      std::span<const Query> queries, const SearchOptions& options,
      const Workers& workers) const = 0;

  // The item's φ, valid while the snapshot is; empty if there is no such item.
  virtual std::span<const float> Find(std::string_view id) const = 0;

  virtual absl::StatusOr<size_t> Count(const Filter& filter) const = 0;

  // The first `limit` matching ids after `after`, in byte order.
  virtual absl::StatusOr<std::vector<std::string_view>> List(
      const Filter& filter, std::string_view after, size_t limit) const = 0;

  // The graphs and their tuning, checksummed, for Index::AdoptGraph. Empty if
  // there is no graph.
  virtual std::string SaveGraph() const = 0;
};

}  // namespace nearbound
