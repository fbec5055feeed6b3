#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "training/matrix.h"

namespace nearbound::learner {

// The `k` least of a stream of values, least first. Ties keep the earlier one.
class Least {
 public:
  struct Entry {
    float value;
    uint32_t index;
  };

  explicit Least(size_t k) : k_(k) {}

  // values[j] has index first + j. Infinite values are passed over.
  void Offer(std::span<const float> values, size_t first);

  std::vector<uint32_t> Indices() const;

 private:
  size_t k_;
  std::vector<Entry> entries_;
};

// For each of the first `query_count` rows of `points`, the `k` other rows
// nearest to it by Euclidean distance, nearest first. Exact, by matrix
// products.
absl::StatusOr<std::vector<std::vector<uint32_t>>> NearestRows(
    const Matrix& points, size_t query_count, size_t k, const Workers& workers);

}  // namespace nearbound::learner
