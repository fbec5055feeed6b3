#include "training/matching/pair_regression.h"

#include <algorithm>
#include <cmath>

#include "training/gate/logistic.h"

namespace nearbound {
namespace {

// Of a Neighborhood's features, all but the distance and the constant.
constexpr int kSigns = Neighborhood::kFeatures - 2;
constexpr int kFeatures = 2 * kSigns + 2;
using Features = Eigen::Matrix<double, 1, kFeatures>;

// The distance, the weaker and the stronger end's value of each sign, and 1.
Features FeaturesOf(const SurroundedPair& pair) {
  const Neighborhood::Features a = pair.a->FeaturesAt(pair.distance);
  const Neighborhood::Features b = pair.b->FeaturesAt(pair.distance);
  Features features = Features::Ones();
  features[0] = a[0];
  for (int i = 1; i <= kSigns; ++i) {
    features[i] = std::min(a[i], b[i]);
    features[i + kSigns] = std::max(a[i], b[i]);
  }
  return features;
}

}  // namespace

std::optional<PairRegression> PairRegression::Fit(
    std::span<const Example> examples) {
  Eigen::MatrixXd features(examples.size(), kFeatures);
  Eigen::VectorXd answers(examples.size());
  Eigen::Index count = 0;
  for (const auto& [pair, similar] : examples) {
    if (!pair.near() || pair.copies()) continue;
    features.row(count) = FeaturesOf(pair);
    answers[count++] = similar;
  }
  const double matches = answers.head(count).sum();
  if (std::min(matches, count - matches) < kMinOfEachKind) return std::nullopt;
  const Eigen::VectorXd weights = learner::FitLogistic(
      features.topRows(count), answers.head(count), kFeatures - 1);
  return PairRegression({weights.begin(), weights.end()}, count);
}

float PairRegression::Probability(const SurroundedPair& pair) const {
  if (pair.copies()) return 1;
  const double log_odds = FeaturesOf(pair).dot(Features::Map(weights_.data()));
  return static_cast<float>(1 / (1 + std::exp(-log_odds)));
}

}  // namespace nearbound
