#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "metric/model.h"
#include "training/examples.h"
#include "training/matrix.h"

namespace nearbound::learner {

// A model, finished or not, as something that embeds rows of an Examples.
struct Ranker {
  std::function<Matrix(std::span<const uint32_t> rows)> embed;  // Thread-safe.
  Distance distance;
};

// Both arguments must outlive the result.
Ranker RankerOf(const Model& model, const Examples& examples);

using RowPair = std::pair<uint32_t, uint32_t>;

// The distances that a search under `model` would report.
std::vector<float> ExactDistances(const Model& model, const Examples& examples,
                                  std::span<const RowPair> pairs);

// How one model orders a corpus for each of some anchors. An anchor is never
// its own result. Anchors and results are positions in the lists given to Make.
class Ranking {
 public:
  static absl::StatusOr<Ranking> Make(const Ranker& ranker,
                                      std::span<const uint32_t> anchors,
                                      std::span<const uint32_t> corpus,
                                      const Workers& workers);

  // Likewise, but anchors[i] is searched for by rankers[choices[i]].
  static absl::StatusOr<Ranking> Make(std::span<const Ranker> rankers,
                                      std::span<const size_t> choices,
                                      std::span<const uint32_t> anchors,
                                      std::span<const uint32_t> corpus,
                                      const Workers& workers);

  // The `k` nearest results, nearest first.
  std::vector<uint32_t> Top(size_t anchor, size_t k) const;

  // From 1. Results that tie all take the worst of their places, so a model
  // gains nothing by collapsing.
  size_t RankOf(size_t anchor, uint32_t result) const;

  float DistanceOf(size_t anchor, uint32_t result) const {
    return distances_[anchor][result];
  }

 private:
  Matrix distances_;
};

}  // namespace nearbound::learner
