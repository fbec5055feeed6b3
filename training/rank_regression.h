#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

#include "training/estimate.h"
#include "training/ranked_results.h"

namespace nearbound::learner {

inline double Logistic(double logit) { return 1 / (1 + std::exp(-logit)); }

// A logistic regression of the judgements on every model's rank of the pair and
// a term for each anchor. The ranks that selected the pairs are among the
// regressors, which is what keeps the selection from biasing the fit.
class RankRegression {
 public:
  // A slope for each contender, and an intercept.
  using Terms = std::array<double, kContenders + 1>;

  struct Solution {
    Terms weights{0.3, 0.3, 0.3, 0};
    std::vector<double> anchor_terms;
  };

  // `anchors` must outlive this. If `live_is_raw`, their ranks count once.
  RankRegression(const std::vector<RankedResults>& anchors, bool live_is_raw);

  // Improves `solution` by Newton's method on the anchors that `use` accepts.
  Solution Refine(Solution solution, const AnchorFilter& use) const;

  // The log-odds that a result is similar.
  double Logit(const Solution& solution, size_t anchor, size_t result) const;

 private:
  double Step(Solution& solution, const AnchorFilter& use) const;

  const std::vector<RankedResults>& anchors_;
  std::vector<std::vector<Terms>> terms_;
};

}  // namespace nearbound::learner
