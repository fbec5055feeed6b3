#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "index/codes/dot_codes.h"
#include "index/codes/space.h"

namespace nearbound {

// Scores the codes of a space from one point, and relates scores to exact
// distances. A score is an integer that rises with the distance.
class Scorer {
 public:
  Scorer() = default;  // Awaits SetQuery.

  // From one of the space's nodes, in the metric by which those are linked. It
  // has no limits and no reach.
  Scorer(const Space& space, Node node)
      : codec_(&space.codec()), code_(space.code(node)) {}

  Scorer(const Scorer&) = delete;
  Scorer& operator=(const Scorer&) = delete;

  // From a query, in the model's distance, for any space with this codec. Both
  // arguments must outlive their use. Memory is kept for the next query.
  void SetQuery(const Codec& codec, std::span<const float> vector);

  void Score(const Space& space, std::span<const Node> nodes, uint32_t* scores,
             Codec::Rounding rounding = Codec::Rounding::kNearest) const {
    if (code_ == nullptr) return ScoreDot(space, nodes, scores, rounding);
    codec_->Score(code_, space.code(0), nodes, scores, rounding);
  }

  // A vector within `distance` seldom scores above this.
  uint32_t LikelyLimit(float distance) const;

  // No vector within `distance` scores above this when rounded down.
  uint32_t SafeLimit(float distance) const;

  // A vector that scores below this is seldom beyond `distance`. `typical` is
  // the code of one that is about so far.
  uint32_t ClearLimit(float distance, const uint8_t* typical) const;

  // The highest score that the codes cannot tell from `code`'s `score`, or that
  // lies within `factor` times its length. A dot product has no length.
  uint32_t Reach(uint32_t score, const uint8_t* code, double factor) const {
    if (code_ == nullptr) {
      return codec_->wide() ? score : dot_.Moved(score, 1, code);
    }
    const double length = codec_->LengthOfScore(score);
    return codec_->ScoreOfLength(
        std::max(factor * length, length + codec_->rounding_noise()));
  }

 private:
  void ScoreDot(const Space& space, std::span<const Node> nodes,
                uint32_t* scores, Codec::Rounding rounding) const;
  uint32_t DotLimit(float distance) const;

  const Codec* codec_ = nullptr;
  const uint8_t* code_ = nullptr;  // Null for the query of a dot product.
  std::span<const float> vector_;
  std::vector<uint8_t> encoded_;
  DotQuery dot_;
};

}  // namespace nearbound
