#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "index/codes/kernels.h"
#include "metric/distance.h"

namespace nearbound {

inline constexpr Distance kEuclideanDistance = {
    .restriction = Restriction::kNone, .pooling = Pooling::kEuclidean};

struct CodecParameters {
  // A byte is (value - center) / step. One step serves every coordinate, so
  // that a difference of bytes means the same everywhere. With a step of zero
  // the codes are wide: the floats themselves. Under a dot product each code
  // has its own step, and this one only tells bytes from floats.
  std::vector<float> center;
  float step = 0;
  Shape shape = Shape::kStraight;
  int shift = 3;  // From 1 to 3; see Shape::kSaturated.
  // By how much a near neighbour's length rarely differs from its true one.
  float noise = 0;
  // Of InvertedDistance. Only linking needs it, so it is not stored.
  float lift = 1;
};

// Writes the bits of the float distance from `query` to each wide code at the
// positions `picks` of `codes`.
void WideDistances(const Distance& distance, std::span<const float> query,
                   const uint8_t* codes, std::span<const uint32_t> picks,
                   uint32_t* bits);

// Turns embedded vectors into codes and compares codes in the model's metric.
//
// A score is an integer that rises with the distance. Its length is the score
// as a norm, for which the triangle inequality holds.
//
// Under a dot product, codes compare by InvertedDistance and have no lengths or
// limits. A Scorer compares them with a query.
class Codec {
 public:
  enum class Rounding {
    kNearest,  // The best estimate.
    kDown,     // For SafeLimit.
  };

  Codec(const Distance& distance, CodecParameters parameters);

  const Distance& distance() const { return distance_; }
  const CodecParameters& parameters() const { return parameters_; }
  bool wide() const { return parameters_.step == 0; }
  size_t code_size() const { return code_size_; }

  // Writes code_size() bytes, aligned for floats. False if the vector lies so
  // far outside the codes' range that its code misrepresents it.
  bool Encode(const float* vector, uint8_t* code) const;

  // Scores `query` against the codes at the positions `picks` of `codes`.
  void Score(const uint8_t* query, const uint8_t* codes,
             std::span<const uint32_t> picks, uint32_t* scores,
             Rounding rounding = Rounding::kNearest) const {
    if (!nearest_kernel_)
      return ScoreWithoutKernel(query, codes, picks, scores);
    const bool down = rounding == Rounding::kDown;
    (down ? down_kernel_ : nearest_kernel_)(down ? down_ : nearest_, query,
                                            codes, code_size_, picks.data(),
                                            picks.size(), scores);
  }

  double LengthOfScore(uint32_t score) const;
  double LengthOfDistance(float distance) const;
  uint32_t ScoreOfLength(double length) const;

  // Two lengths that differ by less may be in either order, by rounding alone.
  double rounding_noise() const { return rounding_noise_; }

  // A vector within `distance` seldom scores above this.
  uint32_t LikelyLimit(float distance) const;

  // No vector within `distance` scores above this when rounded down.
  uint32_t SafeLimit(float distance) const;

 private:
  void ScoreWithoutKernel(const uint8_t* query, const uint8_t* codes,
                          std::span<const uint32_t> picks,
                          uint32_t* scores) const;
  double Restricted(double steps) const;
  Curve MakeCurve(Rounding rounding) const;

  Distance distance_;
  CodecParameters parameters_;
  size_t code_size_;
  // Null for wide codes and for a dot product's.
  ScoreKernel nearest_kernel_ = nullptr;
  ScoreKernel down_kernel_ = nullptr;
  double unit_ = 1;   // The value of R / B for which a kernel's r is 1.
  double slack_ = 0;  // The most that rounding to bytes adds to a length.
  double rounding_noise_ = 0;
  double rounding_bias_ = 0;  // What it adds to a score, on average.
  Curve nearest_;
  Curve down_;
};

}  // namespace nearbound
