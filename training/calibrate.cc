#include "training/calibrate.h"

#include <algorithm>
#include <cmath>

namespace nearbound::learner {
namespace {

// Ten neighbours of one query rise and fall together, so these stand for far
// fewer observations than they seem to.
constexpr size_t kMinNeighbors = 150;
constexpr size_t kMinBinSize = 50;
constexpr size_t kMaxBins = 16;

struct Bin {
  double count = 0;
  double distances = 0;
  double matches = 0;

  float distance() const { return static_cast<float>(distances / count); }
  // Half a match and half a miss keep it from claiming certainty.
  float probability() const {
    return static_cast<float>((matches + 0.5) / (count + 1));
  }
  void Add(const Bin& other) {
    count += other.count;
    distances += other.distances;
    matches += other.matches;
  }
};

}  // namespace

Calibration Calibrate(std::vector<Retrieved> neighbors) {
  const size_t count = neighbors.size();
  if (count < kMinNeighbors) return {};
  std::ranges::sort(neighbors, {}, &Retrieved::distance);
  const size_t bin_count = std::min(kMaxBins, count / kMinBinSize);
  std::vector<Bin> bins;
  for (size_t b = 0; b < bin_count; ++b) {
    Bin bin;
    for (size_t i = b * count / bin_count; i < (b + 1) * count / bin_count;
         ++i) {
      bin.Add({1, neighbors[i].distance, neighbors[i].chance});
    }
    while (!bins.empty() && (bin.probability() > bins.back().probability() ||
                             bin.distance() <= bins.back().distance())) {
      bin.Add(bins.back());
      bins.pop_back();
    }
    bins.push_back(bin);
  }

  Calibration calibration;
  for (const Bin& bin : bins) {
    calibration.distances.push_back(bin.distance());
    calibration.probabilities.push_back(bin.probability());
  }
  // Nothing is known past the farthest neighbour seen. Falling to zero there is
  // safer than calling every distant item as likely a match as the last bin.
  const float last = calibration.distances.back();
  const float end = last + 2 * (neighbors.back().distance - last);
  if (end > last && std::isfinite(end)) {
    calibration.distances.push_back(end);
    calibration.probabilities.push_back(0);
  }
  return calibration;
}

}  // namespace nearbound::learner
