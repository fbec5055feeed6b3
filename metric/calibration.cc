#include "metric/calibration.h"

#include <algorithm>
#include <cmath>

#include "base/status.h"

namespace nearbound {

absl::Status Calibration::Validate() const {
  if (distances.size() != probabilities.size()) {
    return InvalidArgument(
        "the calibration has %d distances but %d probabilities",
        distances.size(), probabilities.size());
  }
  for (size_t i = 0; i < distances.size(); ++i) {
    const bool in_range = std::isfinite(distances[i]) && distances[i] >= 0 &&
                          probabilities[i] >= 0 && probabilities[i] <= 1;
    const bool in_order = i == 0 || (distances[i] > distances[i - 1] &&
                                     probabilities[i] <= probabilities[i - 1]);
    if (!in_range || !in_order) {
      return InvalidArgument(
          "calibration point %d is out of range or order: distances must rise "
          "from 0 while probabilities fall within [0, 1]",
          i);
    }
  }
  return absl::OkStatus();
}

float Calibration::Probability(float distance) const {
  const size_t above =
      std::ranges::upper_bound(distances, distance) - distances.begin();
  if (above == 0) return probabilities.front();
  if (above == distances.size()) return probabilities.back();
  const float along = (distance - distances[above - 1]) /
                      (distances[above] - distances[above - 1]);
  return std::lerp(probabilities[above - 1], probabilities[above], along);
}

}  // namespace nearbound
