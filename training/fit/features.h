// The fixed first stage of a model, which turns raw vectors into well-scaled
// inputs for the head.
#pragma once

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "metric/model.h"
#include "training/examples.h"
#include "training/matrix.h"

namespace nearbound::learner {

struct FeatureSettings {
  bool normalize_input = false;
  bool scale_columns = false;
  bool center = true;  // Harmless to differences, but not to a dot product.
  // How many principal components to keep, each divided by the root of its
  // deviation. 0 keeps the columns themselves.
  size_t components = 0;
};

struct Features {
  ModelParameters scaling;  // The input's dimension, center and scale.
  // Of principal components alone: the matrix that follows the scaling, whose
  // columns are orthogonal.
  Matrix projection;
  RowVector gains;  // By how much each feature stretches the scaled input.
  Matrix rows;      // For each row of the examples; values are typically ±1.
};

// Takes its statistics from `sample`, which must not be empty, in ways that a
// few wild values or rows cannot sway. A direction in which the sample does not
// vary gets no weight.
absl::StatusOr<Features> MakeFeatures(const Examples& examples,
                                      std::span<const uint32_t> sample,
                                      const FeatureSettings& settings,
                                      Random& random, const Workers& workers);

}  // namespace nearbound::learner
