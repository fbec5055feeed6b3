#pragma once

#include <vector>

#include "metric/calibration.h"

namespace nearbound::learner {

// A query's results, nearest first, and the chance that each is a match.
struct Retrieved {
  std::vector<float> distances;
  std::vector<double> chances;
  Neighborhood neighborhood;
};

enum class Signals { kDistance, kNeighborhood };

// Empty if there are too few queries to trust.
Calibration Calibrate(const std::vector<Retrieved>& queries, Signals signals);

}  // namespace nearbound::learner
