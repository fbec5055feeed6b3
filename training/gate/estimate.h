// Estimates with their uncertainty, by the grouped jackknife over anchors.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "training/report.h"

namespace nearbound::learner {

struct Estimate {
  double value = 0;
  // The value again with each fold of anchors left out. Empty if there is but
  // one anchor.
  std::vector<double> replicates;
  // The deviation of errors that more anchors would not average out.
  double allowance = 0;

  // Infinite without replicates.
  double StandardError() const;

  // Student's 90% interval, within the values that are possible.
  Interval ToInterval(double lowest, double highest) const;
};

// Says which anchors a statistic is to use.
using AnchorFilter = std::function<bool(size_t anchor)>;

// The jackknife's filters for so many anchors, each of which leaves out a fold.
std::vector<AnchorFilter> Folds(size_t anchors);

Estimate Jackknife(size_t anchors,
                   const std::function<double(const AnchorFilter&)>& statistic);

// The mean of one value for each anchor.
Estimate MeanEstimate(std::span<const double> values);

// For estimates from the same anchors, whose shared noise then cancels.
Estimate operator-(Estimate a, const Estimate& b);
Estimate Blend(Estimate a, const Estimate& b, double share_of_b);

}  // namespace nearbound::learner
