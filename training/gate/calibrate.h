#pragma once

#include <vector>

#include "metric/calibration.h"

namespace nearbound::learner {

// A query's results, nearest first, and the chance that each is a match.
struct Retrieved {
  std::vector<float> distances;
  std::vector<double> chances;
};

// Empty if there are too few queries to trust.
Calibration Calibrate(const std::vector<Retrieved>& queries);

}  // namespace nearbound::learner
