#include "metric/calibration.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/status.h"

namespace nearbound {
namespace {

// Distances that differ by less than this share are one distance, computed in
// two ways.
constexpr float kRounding = 1e-5F;

absl::Status CheckCurve(const FallingCurve& curve) {
  const auto& [knots, probabilities] = curve;
  if (knots.size() != probabilities.size()) {
    return InvalidArgument("the calibration has %d knots but %d probabilities",
                           knots.size(), probabilities.size());
  }
  for (size_t i = 0; i < knots.size(); ++i) {
    const bool in_range = std::isfinite(knots[i]) && knots[i] >= 0 &&
                          probabilities[i] >= 0 && probabilities[i] <= 1;
    const bool in_order = i == 0 || (knots[i] > knots[i - 1] &&
                                     probabilities[i] <= probabilities[i - 1]);
    if (!in_range || !in_order) {
      return InvalidArgument(
          "calibration point %d is out of range or order: knots must rise from "
          "0 while probabilities fall within [0, 1]",
          i);
    }
  }
  return absl::OkStatus();
}

float LessRounding(float distance) {
  return distance * (distance < 0 ? 1 + kRounding : 1 - kRounding);
}

}  // namespace

Neighborhood::Neighborhood(std::span<const float> distances,
                           const Distance& distance)
    : dot_(distance.is_dot()) {
  distances = distances.first(std::min(kSize, distances.size()));
  const auto others = std::ranges::find_if_not(
      distances, [&](float value) { return IsCopy(value); });
  if (others == distances.end()) return;
  size_ = distances.end() - others;
  std::copy(others, distances.end(), distances_.begin());
  mean_ = std::accumulate(others, distances.end(), 0.0F) /
          static_cast<float>(size_);
}

bool Neighborhood::Contains(float distance) const {
  return LessRounding(distance) <= radius();
}

Neighborhood::Features Neighborhood::FeaturesAt(float distance) const {
  const auto nearest = std::span(distances_).first(size_);
  const size_t ahead =
      std::ranges::lower_bound(nearest, LessRounding(distance)) -
      nearest.begin();
  const float runner_up = nearest[std::min<size_t>(1, size_ - 1)];
  return {-distance,
          mean_ - distance,
          std::max(runner_up - distance, 0.0F),
          std::min(nearest[0] - distance, 0.0F),
          ahead == 0 ? 1.0F : 0.0F,
          -std::log(static_cast<float>(ahead + 1)),
          1};
}

float FallingCurve::At(float x) const {
  const size_t above = std::ranges::upper_bound(knots, x) - knots.begin();
  if (above == 0) return probabilities.front();
  if (above == knots.size()) return probabilities.back();
  const float along =
      (x - knots[above - 1]) / (knots[above] - knots[above - 1]);
  return std::lerp(probabilities[above - 1], probabilities[above], along);
}

float MatchRegression::Doubt(const Neighborhood::Features& features) const {
  const double logit =
      std::inner_product(features.begin(), features.end(), weights.begin(), 0.0,
                         std::plus(), std::multiplies<double>());
  return static_cast<float>(1 / (1 + std::exp(logit)));
}

absl::Status Calibration::Validate() const {
  const size_t size = uses_neighborhood() ? Neighborhood::kFeatures : 0;
  for (const MatchRegression* part : {&near, &far}) {
    if (part->weights.size() != size ||
        part->correction.knots.empty() != (size == 0) ||
        !std::ranges::all_of(part->weights,
                             [](float w) { return std::isfinite(w); })) {
      return InvalidArgument(
          "the calibration needs two regressions, each with %d finite weights "
          "and a curve, or neither",
          Neighborhood::kFeatures);
    }
    RETURN_IF_ERROR(CheckCurve(part->correction));
  }
  return CheckCurve(by_distance);
}

float Calibration::Probability(float distance,
                               const Neighborhood& neighborhood) const {
  if (!uses_neighborhood()) return by_distance.At(distance);
  if (neighborhood.IsCopy(distance)) return 1;
  const auto chance = [&](const MatchRegression& part, float at) {
    return part.correction.At(part.Doubt(neighborhood.FeaturesAt(at)));
  };
  if (neighborhood.Contains(distance)) return chance(near, distance);
  return std::min(chance(far, distance), chance(near, neighborhood.radius()));
}

}  // namespace nearbound
