// The fixed first stage of a model, which turns raw vectors into well-scaled
// inputs for the head.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "metric/model.h"
#include "training/examples.h"
#include "training/matrix.h"

namespace nearbound::learner {

// Principal components kept, which bounds the cost of a step.
inline constexpr size_t kMaxComponents = 320;

struct FeatureSettings {
  bool normalize_input = false;
  bool scale_columns = false;
  // Whether the features are the leading principal components, each divided by
  // the root of its deviation, rather than the columns themselves.
  bool principal = false;
};

struct Features {
  ModelParameters scaling;  // The input's dimension, center and scale.
  // Of principal features alone: the matrix that follows the scaling, and the
  // length of each of its columns, which are orthogonal.
  Matrix projection;
  std::vector<float> gains;
  Matrix rows;  // For each row of the examples; values are typically near ±1.
};

inline MatrixView VectorsOf(const Examples& examples) {
  return {examples.vectors.data(), examples.size(), examples.dimension};
}

Matrix Embed(const Model& model, MatrixView rows);

// Takes its statistics from `sample`, which must not be empty, in ways that a
// few wild values or rows cannot sway. A direction in which the sample does not
// vary gets no weight.
absl::StatusOr<Features> MakeFeatures(const Examples& examples,
                                      std::span<const uint32_t> sample,
                                      const FeatureSettings& settings,
                                      Random& random, const Workers& workers);

// Shortens the rows that are several times the typical length, so that none
// dominates a covariance.
void LimitLengths(Matrix& rows);

}  // namespace nearbound::learner
