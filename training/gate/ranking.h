#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "metric/model.h"
#include "training/examples.h"
#include "training/matrix.h"
#include "training/supervision.h"

namespace nearbound::learner {

// A model, finished or not, as something that embeds rows of an Examples.
struct Ranker {
  std::function<Matrix(std::span<const uint32_t> rows)> embed;  // Thread-safe.
  Distance distance;
};

// Both arguments must outlive the result.
Ranker RankerOf(const Model& model, const Examples& examples);

// The distances that a search under `model` would report.
std::vector<float> ExactDistances(const Model& model, const Examples& examples,
                                  std::span<const RowPair> pairs);

// How one model orders a corpus for each of some anchors. An anchor is never
// its own result. Anchors and results are positions in the lists given to Make.
class Ranking {
 public:
  enum class Keep { kDistances, kEmbeddings };

  static absl::StatusOr<Ranking> Make(const Ranker& ranker,
                                      std::span<const uint32_t> anchors,
                                      std::span<const uint32_t> corpus,
                                      Keep keep, const Workers& workers);

  // The `k` nearest results, nearest first.
  std::vector<uint32_t> Top(size_t anchor, size_t k) const;

  // From 1. Results that tie all take the worst of their places, so a model
  // gains nothing by collapsing.
  size_t RankOf(size_t anchor, uint32_t result) const;

  float DistanceOf(size_t anchor, uint32_t result) const {
    return distances_(anchor, result);
  }

  // Takes a result out of an anchor's ranking.
  void Remove(size_t anchor, uint32_t result) {
    distances_(anchor, result) = std::numeric_limits<float>::infinity();
  }

  // Of two results. Requires Keep::kEmbeddings.
  float DistanceBetween(uint32_t a, uint32_t b) const {
    return distance_(Row(corpus_, a), Row(corpus_, b));
  }

 private:
  Matrix distances_;
  Matrix corpus_;
  Distance distance_;
};

}  // namespace nearbound::learner
