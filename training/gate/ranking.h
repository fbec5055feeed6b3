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
  // Anchors with keywords in `examples` rank by the MixedDistance.
  const Examples* examples = nullptr;
  float keyword_weight = 0;
};

// Both arguments must outlive the result.
Ranker RankerOf(const Model& model, const Examples& examples);

// The same ranking, for a ranker that is used many times.
Ranker Precomputed(Ranker ranker, size_t row_count);

// `ranker`, or for a dot product the chord between directions. Either way its
// distances tell how alike two rows are, and have ratios.
Ranker AsMetric(Ranker ranker);

// The distances that a search under `model` would report.
std::vector<float> ExactDistances(const Model& model, const Examples& examples,
                                  std::span<const RowPair> pairs);

// How well each pair's second row matches the keywords of its first.
std::vector<float> KeywordMatches(const Examples& examples,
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

  // What an anchor's distances are in proportion to, whatever the result: its
  // length under a dot product, and otherwise 1.
  float UnitOf(size_t anchor) const { return is_dot() ? lengths_[anchor] : 1; }

  // Takes a result out of an anchor's ranking.
  void Remove(size_t anchor, uint32_t result) {
    distances_(anchor, result) = std::numeric_limits<float>::infinity();
  }

  // As AsMetric measures, from an anchor and from a result to another result.
  // Both require Keep::kEmbeddings.
  float GapFromAnchor(size_t anchor, uint32_t result) const {
    return is_dot() ? metric_(Row(directions_, anchor), Row(corpus_, result))
                    : DistanceOf(anchor, result);
  }
  float GapBetween(uint32_t a, uint32_t b) const {
    return metric_(Row(corpus_, a), Row(corpus_, b));
  }

  Neighborhood NeighborhoodOf(size_t anchor) const;

 private:
  bool is_dot() const { return distance_.is_dot(); }

  Matrix distances_;
  Matrix corpus_;            // For a dot product, the directions.
  Matrix directions_;        // Of the anchors, for a dot product.
  Eigen::VectorXf lengths_;  // Likewise; positive.
  Distance distance_;
  Distance metric_;
};

}  // namespace nearbound::learner
