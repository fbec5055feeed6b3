#pragma once

#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "metric/calibration.h"
#include "metric/distance.h"

namespace nearbound {

inline constexpr size_t kMaxDimension = 4096;

// Bounds raw values, parameters and embedded values alike, so that no sum of
// kMaxDimension products of two of them overflows a float.
inline constexpr float kMaxMagnitude = 1e15F;

// How a collection compares vectors before it has learned anything.
enum class BaseMetric { kEuclidean, kCosine, kDot };

// For a model that has not learned its own. bench/learning/hybrid.py shows what
// others give.
inline constexpr float kDefaultKeywordWeight = 2;
inline constexpr float kMaxKeywordWeight = 32;

// What a search by text ranks by. A keyword `match`, from 0 to 1, brings an
// item nearer by a factor, so that one weight suits distances of any scale.
inline float MixedDistance(float distance, float match, float weight) {
  if (match == 0) return distance;
  constexpr float kLowest = -1e38F;
  return std::fmax(
      kLowest,
      distance * std::exp(distance < 0 ? weight * match : -weight * match));
}

// The embedding φ, the distance and the calibration. With x a row vector:
//
//   x ← x / |x|                                      if normalize_input
//   z = (x − center) * scale
//   φ = z · weights + max(z · hidden + hidden_bias, 0) · hidden_output
//   φ ← φ · radius / |φ|                             if radius > 0
//   g = clamp((x − center) · region + region_bias, 0, 1)
//   φ ← g · φ + (1 − g) · (x − center) · base_scale  if there is a region
//
// A model with a region applies what it learned there alone, and keeps the base
// metric elsewhere. It needs h = d.
//
// An empty array leaves its step out; without `weights`, the first term is z,
// which makes a diagonal head. Matrices are row-major. A zero vector stays zero
// where it would be normalised.
struct ModelParameters {
  size_t input_dimension = 0;  // d
  bool normalize_input = false;
  std::vector<float> center;         // d
  std::vector<float> scale;          // d
  std::vector<float> weights;        // d × h
  std::vector<float> hidden;         // d × m
  std::vector<float> hidden_bias;    // m
  std::vector<float> hidden_output;  // m × h
  float radius = 0;
  std::vector<float> region;  // d
  float region_bias = 0;
  float base_scale = 0;
  Distance distance;
  Calibration calibration;
  std::optional<float> keyword_weight;

  bool operator==(const ModelParameters&) const = default;
};

// Parameters known to be sound. Immutable, so any number of threads may use it.
class Model {
 public:
  // InvalidArgument names the array with the wrong size or a value that is not
  // finite or exceeds kMaxMagnitude.
  static absl::StatusOr<std::shared_ptr<const Model>> Create(
      ModelParameters parameters);

  // Model 0, which reports the Euclidean distance, 1 − cosine or the negative
  // dot product. `dimension` must be from 1 to kMaxDimension.
  static std::shared_ptr<const Model> Untrained(size_t dimension,
                                                BaseMetric metric);

  const ModelParameters& parameters() const { return parameters_; }
  const Distance& distance() const { return parameters_.distance; }
  const Calibration& calibration() const { return parameters_.calibration; }
  float keyword_weight() const {
    return parameters_.keyword_weight.value_or(kDefaultKeywordWeight);
  }
  size_t input_dimension() const { return parameters_.input_dimension; }
  size_t output_dimension() const { return output_dimension_; }

  // Embeds consecutive rows of input_dimension() finite values, writing
  // output_dimension() finite values for each. A row's result does not depend
  // on the rows beside it, to the last bit.
  void Embed(std::span<const float> rows, float* out) const;
  std::vector<float> Embed(std::span<const float> rows) const;

 private:
  explicit Model(ModelParameters parameters);
  void EmbedBlock(std::span<const float> rows, float* out) const;

  ModelParameters parameters_;
  size_t output_dimension_;
};

}  // namespace nearbound
