#pragma once

#include <vector>

#include "metric/calibration.h"

namespace nearbound::learner {

// A retrieved neighbour, and the chance that it is a match.
struct Retrieved {
  float distance;
  double chance;
};

// Isotonic regression over bins of like size. Empty if there are too few
// neighbours to trust.
Calibration Calibrate(std::vector<Retrieved> neighbors);

}  // namespace nearbound::learner
