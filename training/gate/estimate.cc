#include "training/gate/estimate.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace nearbound::learner {
namespace {

// The 95th percentile of Student's t, from one degree of freedom up.
constexpr std::array kStudent = {6.314, 2.920, 2.353, 2.132, 2.015, 1.943,
                                 1.895, 1.860, 1.833, 1.812, 1.796, 1.782,
                                 1.771, 1.761, 1.753, 1.746, 1.740, 1.734,
                                 1.729, 1.725, 1.721, 1.717, 1.714, 1.711};

Estimate Combine(Estimate a, double weight_a, const Estimate& b,
                 double weight_b) {
  a.allowance = std::hypot(weight_a * a.allowance, weight_b * b.allowance);
  a.value = weight_a * a.value + weight_b * b.value;
  for (size_t i = 0; i < a.replicates.size(); ++i) {
    a.replicates[i] = weight_a * a.replicates[i] + weight_b * b.replicates[i];
  }
  return a;
}

}  // namespace

double Estimate::StandardError() const {
  if (replicates.empty()) return std::numeric_limits<double>::infinity();
  const auto folds = static_cast<double>(replicates.size());
  const double mean =
      std::accumulate(replicates.begin(), replicates.end(), 0.0) / folds;
  double squares = 0;
  for (const double replicate : replicates) {
    squares += (replicate - mean) * (replicate - mean);
  }
  return std::sqrt(squares * (folds - 1) / folds + allowance * allowance);
}

Interval Estimate::ToInterval(double lowest, double highest) const {
  const double middle = std::clamp(value, lowest, highest);
  if (replicates.empty()) return {middle, lowest, highest};
  const double margin = kStudent[replicates.size() - 2] * StandardError();
  return {middle, std::max(middle - margin, lowest),
          std::min(middle + margin, highest)};
}

std::vector<AnchorFilter> Folds(size_t anchors) {
  const size_t count = anchors < 2 ? 0 : std::min(anchors, kStudent.size() + 1);
  std::vector<AnchorFilter> folds;
  folds.reserve(count);
  for (size_t fold = 0; fold < count; ++fold) {
    folds.emplace_back([=](size_t anchor) { return anchor % count != fold; });
  }
  return folds;
}

Estimate Jackknife(
    size_t anchors,
    const std::function<double(const AnchorFilter&)>& statistic) {
  Estimate estimate{statistic([](size_t) { return true; })};
  for (const AnchorFilter& fold : Folds(anchors)) {
    estimate.replicates.push_back(statistic(fold));
  }
  return estimate;
}

Estimate MeanEstimate(std::span<const double> values) {
  return Jackknife(values.size(), [&](const AnchorFilter& use) {
    double sum = 0;
    double count = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      if (!use(i)) continue;
      sum += values[i];
      ++count;
    }
    return sum / count;
  });
}

Estimate operator-(Estimate a, const Estimate& b) {
  return Combine(std::move(a), 1, b, -1);
}

Estimate Blend(Estimate a, const Estimate& b, double share_of_b) {
  return Combine(std::move(a), 1 - share_of_b, b, share_of_b);
}

}  // namespace nearbound::learner
