#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "metric/distance.h"

namespace nearbound {

// The distances from a query to its nearest items in the whole collection,
// whatever a search's filter or k. A distance means little without them: the
// same one may be the only close item's or the hundredth of a crowd.
class Neighborhood {
 public:
  static constexpr size_t kSize = 10;
  static constexpr size_t kFeatures = 7;
  using Features = std::array<float, kFeatures>;

  Neighborhood() = default;

  // `distances` ascend, and only the first kSize count. Copies of the query say
  // nothing about its other results, so they are left out.
  explicit Neighborhood(std::span<const float> distances,
                        const Distance& distance = {});

  // Whether an item at `distance` equals the query, which a dot product never
  // tells.
  bool IsCopy(float distance) const { return !dot_ && distance <= 0; }

  float radius() const { return distances_[size_ - 1]; }
  bool Contains(float distance) const;

  // Signs that an item at `distance` is a match, such as its margin over the
  // runner-up. None rises from one result to the next. The first is
  // minus the distance, and the last is always 1.
  Features FeaturesAt(float distance) const;

 private:
  std::array<float, kSize> distances_ = {};
  size_t size_ = 1;
  float mean_ = 0;
  bool dot_ = false;
};

// Linear between its knots, and constant outside them.
struct FallingCurve {
  std::vector<float> knots;          // From 0 up, strictly increasing.
  std::vector<float> probabilities;  // In [0, 1], never increasing.

  // Requires a knot.
  float At(float x) const;

  bool operator==(const FallingCurve&) const = default;
};

// A logistic regression on a Neighborhood's features, and an isotonic one that
// corrects its shape.
struct MatchRegression {
  std::vector<float> weights;
  FallingCurve correction;  // Over Doubt().

  // The logistic regression's chance of no match.
  float Doubt(const Neighborhood::Features& features) const;

  bool operator==(const MatchRegression&) const = default;
};

// Turns a model's distance into the probability of a match.
struct Calibration {
  MatchRegression near;  // For the items inside a query's Neighborhood.
  MatchRegression far;   // For the rest.
  // What a model file of version 1 has instead of those.
  FallingCurve by_distance;

  // An empty calibration is valid and means that the model has none.
  bool empty() const {
    return !uses_neighborhood() && by_distance.knots.empty();
  }
  bool uses_neighborhood() const { return !near.weights.empty(); }
  absl::Status Validate() const;

  // Requires !empty().
  float Probability(float distance, const Neighborhood& neighborhood) const;

  bool operator==(const Calibration&) const = default;
};

}  // namespace nearbound
