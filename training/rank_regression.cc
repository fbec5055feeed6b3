#include "training/rank_regression.h"

#include <algorithm>
#include <optional>

namespace nearbound::learner {
namespace {

using Terms = RankRegression::Terms;
constexpr size_t kTerms = Terms().size();
using Curvature = std::array<Terms, kTerms>;

// Priors. A logarithmic barrier keeps the slopes positive: a better rank never
// makes a match less likely, and a slope seen over ten ranks alone is noisy.
constexpr double kWeightPrecision = 0.25;
constexpr double kAnchorPrecision = 0.5;
constexpr double kBarrier = 0.05;

double Inner(const Terms& a, const Terms& b) {
  double sum = 0;
  for (size_t k = 0; k < kTerms; ++k) sum += a[k] * b[k];
  return sum;
}

// Solves a · x = b for a positive definite `a`, by Gauss-Jordan elimination.
Terms Solve(Curvature a, Terms b) {
  for (size_t pivot = 0; pivot < kTerms; ++pivot) {
    for (size_t i = 0; i < kTerms; ++i) {
      if (i == pivot) continue;
      const double factor = a[i][pivot] / a[pivot][pivot];
      for (size_t k = 0; k < kTerms; ++k) a[i][k] -= factor * a[pivot][k];
      b[i] -= factor * b[pivot];
    }
  }
  for (size_t k = 0; k < kTerms; ++k) b[k] /= a[k][k];
  return b;
}

// The log-posterior's derivatives by one anchor's term.
struct AnchorSlopes {
  double gradient = 0;
  double curvature = 1;
  Terms mixed{};
};

}  // namespace

RankRegression::RankRegression(const std::vector<RankedResults>& anchors,
                               bool live_is_raw)
    : anchors_(anchors), terms_(anchors.size()) {
  for (size_t a = 0; a < anchors.size(); ++a) {
    for (const RankedResults::Result& result : anchors[a].results) {
      Terms& terms = terms_[a].emplace_back();
      for (size_t m = 0; m < kContenders; ++m) {
        terms[m] = Closeness(result.ranks[m]);
      }
      if (live_is_raw) terms[kRaw] = 0;
      terms.back() = 1;
    }
  }
}

RankRegression::Solution RankRegression::Refine(Solution solution,
                                                const AnchorFilter& use) const {
  solution.anchor_terms.resize(anchors_.size());
  for (int round = 0; round < 50 && Step(solution, use) > 0.01; ++round) {
  }
  return solution;
}

double RankRegression::Logit(const Solution& solution, size_t anchor,
                             size_t result) const {
  return Inner(solution.weights, terms_[anchor][result]) +
         solution.anchor_terms[anchor];
}

// The anchors' terms touch each other only through the weights, so they are
// eliminated one by one. Returns the largest change that Newton asked for.
double RankRegression::Step(Solution& solution, const AnchorFilter& use) const {
  Terms gradient;
  Curvature curvature{};
  for (size_t k = 0; k < kTerms; ++k) {
    const double weight = solution.weights[k];
    gradient[k] = -kWeightPrecision * weight;
    curvature[k][k] = kWeightPrecision;
    if (k == kContenders) break;
    gradient[k] += kBarrier / weight;
    curvature[k][k] += kBarrier / (weight * weight);
  }
  std::vector<AnchorSlopes> slopes(anchors_.size());
  for (size_t a = 0; a < anchors_.size(); ++a) {
    if (!use(a)) continue;
    AnchorSlopes& own = slopes[a];
    own = {-kAnchorPrecision * solution.anchor_terms[a], kAnchorPrecision};
    for (size_t r = 0; r < terms_[a].size(); ++r) {
      const std::optional<bool> similar = anchors_[a].results[r].similar;
      if (!similar) continue;
      const Terms& terms = terms_[a][r];
      const double chance = Logistic(Logit(solution, a, r));
      const double error = *similar - chance;
      const double variance = chance * (1 - chance);
      own.gradient += error;
      own.curvature += variance;
      for (size_t i = 0; i < kTerms; ++i) {
        gradient[i] += error * terms[i];
        own.mixed[i] += variance * terms[i];
        for (size_t k = 0; k < kTerms; ++k) {
          curvature[i][k] += variance * terms[i] * terms[k];
        }
      }
    }
    for (size_t i = 0; i < kTerms; ++i) {
      gradient[i] -= own.mixed[i] * own.gradient / own.curvature;
      for (size_t k = 0; k < kTerms; ++k) {
        curvature[i][k] -= own.mixed[i] * own.mixed[k] / own.curvature;
      }
    }
  }

  // Changes are capped, as a full step can overshoot or cross the barrier.
  const Terms change = Solve(curvature, gradient);
  double largest = 0;
  for (const double value : change) {
    largest = std::max(largest, std::abs(value));
  }
  double damping = 1 / std::max(1.0, largest);
  for (size_t k = 0; k < kContenders; ++k) {
    if (change[k] < 0)
      damping = std::min(damping, -0.8 * solution.weights[k] / change[k]);
  }
  for (size_t k = 0; k < kTerms; ++k) {
    solution.weights[k] += damping * change[k];
  }
  for (size_t a = 0; a < anchors_.size(); ++a) {
    const AnchorSlopes& own = slopes[a];
    const double own_change =
        (own.gradient - Inner(own.mixed, change)) / own.curvature;
    solution.anchor_terms[a] += std::clamp(damping * own_change, -1.0, 1.0);
    largest = std::max(largest, std::abs(own_change));
  }
  return largest;
}

}  // namespace nearbound::learner
