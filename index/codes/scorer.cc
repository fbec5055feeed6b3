#include "index/codes/scorer.h"

#include <bit>

namespace nearbound {

void Scorer::SetQuery(const Codec& codec, std::span<const float> vector) {
  codec_ = &codec;
  code_ = nullptr;
  vector_ = vector;
  if (!codec.distance().is_dot()) {
    encoded_.resize(codec.code_size());
    codec.Encode(vector.data(), encoded_.data());
    code_ = encoded_.data();
  } else if (!codec.wide()) {
    dot_.Set(vector, codec.parameters().center, codec.code_size());
  }
}

void Scorer::ScoreDot(const Space& space, std::span<const Node> nodes,
                      uint32_t* scores, Codec::Rounding rounding) const {
  if (!codec_->wide()) {
    return dot_.Score(space.code(0), nodes, rounding == Codec::Rounding::kDown,
                      scores);
  }
  WideDistances(codec_->distance(), vector_, space.code(0), nodes, scores);
  for (uint32_t& score : std::span(scores, nodes.size())) {
    score = ScoreOfValue(std::bit_cast<float>(score));
  }
}

uint32_t Scorer::DotLimit(float distance) const {
  return codec_->wide() ? ScoreOfValue(distance) : dot_.Limit(distance);
}

uint32_t Scorer::LikelyLimit(float distance) const {
  return code_ ? codec_->LikelyLimit(distance) : DotLimit(distance);
}

uint32_t Scorer::SafeLimit(float distance) const {
  return code_ ? codec_->SafeLimit(distance) : DotLimit(distance);
}

uint32_t Scorer::ClearLimit(float distance, const uint8_t* typical) const {
  if (code_ != nullptr) {
    return codec_->ScoreOfLength(codec_->LengthOfDistance(distance) -
                                 codec_->parameters().noise);
  }
  // Scores have the benefit of one error, and may be off by another.
  const uint32_t limit = DotLimit(distance);
  return codec_->wide() ? limit : dot_.Moved(limit, -2, typical);
}

}  // namespace nearbound
