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

// Whether query i is the same row as point i, and so no neighbour of its own.
enum class Self { kNone, kSameRow };

// For each query, the `k` points nearest to it by Euclidean distance, or if
// `dot` by the dot product, nearest first. Exact, by matrix products.
absl::StatusOr<std::vector<std::vector<uint32_t>>> NearestRows(
    const MatrixView& queries, const Matrix& points, size_t k, Self self,
    const Workers& workers, bool dot = false);

}  // namespace nearbound::learner
