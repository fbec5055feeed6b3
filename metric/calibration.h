#pragma once

#include <vector>

#include "absl/status/status.h"

namespace nearbound {

// Turns a model's distance into the probability that a retrieved neighbour is a
// match: linear between the knots, constant outside them.
struct Calibration {
  std::vector<float> distances;      // Strictly increasing.
  std::vector<float> probabilities;  // In [0, 1], never increasing.

  // An empty calibration is valid and means that the model has none.
  bool empty() const { return distances.empty(); }
  absl::Status Validate() const;

  // Requires !empty().
  float Probability(float distance) const;

  bool operator==(const Calibration&) const = default;
};

}  // namespace nearbound
