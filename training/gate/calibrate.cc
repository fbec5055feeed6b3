#include "training/gate/calibrate.h"

#include <algorithm>
#include <array>

#include "training/gate/logistic.h"

namespace nearbound::learner {
namespace {

constexpr size_t kMinQueries = 15;
constexpr size_t kBins = 10;
// The logistic regression counts as this many results in each bin, as a query's
// results rise and fall together and so say less than their number suggests.
constexpr double kPriorResults = 100;

struct Bin {
  double count = 0;
  double doubts = 0;
  double matches = 0;

  float doubt() const { return static_cast<float>(doubts / count); }
  float probability() const {
    return static_cast<float>((matches + kPriorResults * (1 - doubts / count)) /
                              (count + kPriorResults));
  }
  void Add(const Bin& other) {
    count += other.count;
    doubts += other.doubts;
    matches += other.matches;
  }
};

// Pools adjacent bins until they fall, and ends at no chance for full doubt.
FallingCurve Isotonic(std::span<const Bin> bins) {
  std::vector<Bin> pooled;
  for (Bin bin : bins) {
    if (bin.count == 0) continue;
    while (!pooled.empty() &&
           (bin.probability() > pooled.back().probability() ||
            bin.doubt() <= pooled.back().doubt())) {
      bin.Add(pooled.back());
      pooled.pop_back();
    }
    pooled.push_back(bin);
  }
  FallingCurve curve;
  const auto add = [&](float knot, float probability) {
    curve.knots.push_back(knot);
    curve.probabilities.push_back(probability);
  };
  // Nearer than anything seen, the correction fades with the doubt.
  if (const Bin& first = pooled.front(); first.doubt() > 0) {
    add(0, std::min(1.0F, first.probability() + first.doubt()));
  }
  for (const Bin& bin : pooled) add(bin.doubt(), bin.probability());
  if (curve.knots.back() < 1) add(1, 0);
  return curve;
}

class Observations {
 public:
  void Add(const Neighborhood::Features& features, double chance) {
    features_.push_back(features);
    chances_.push_back(chance);
  }

  bool empty() const { return chances_.empty(); }

  MatchRegression Fit() const {
    Eigen::MatrixXd rows(chances_.size(), Neighborhood::kFeatures);
    for (Eigen::Index i = 0; i < rows.rows(); ++i) {
      std::ranges::copy(features_[i], rows.row(i).begin());
    }
    const Eigen::VectorXf weights =
        FitLogistic(rows, Eigen::VectorXd::Map(chances_.data(), rows.rows()),
                    Neighborhood::kFeatures - 1)
            .cast<float>();
    MatchRegression regression{{weights.begin(), weights.end()}};
    if (!weights.allFinite()) return regression;
    std::array<Bin, kBins> bins;
    for (size_t i = 0; i < chances_.size(); ++i) {
      const float doubt = regression.Doubt(features_[i]);
      bins[std::min<size_t>(kBins - 1, doubt * kBins)].Add(
          {1, doubt, chances_[i]});
    }
    regression.correction = Isotonic(bins);
    return regression;
  }

 private:
  std::vector<Neighborhood::Features> features_;
  std::vector<double> chances_;
};

}  // namespace

Calibration Calibrate(const std::vector<Retrieved>& queries, Signals signals) {
  Observations near;
  Observations far;
  for (const auto& [distances, chances, neighborhood] : queries) {
    for (size_t i = 0; i < distances.size(); ++i) {
      if (neighborhood.IsCopy(distances[i])) continue;
      Neighborhood::Features features = neighborhood.FeaturesAt(distances[i]);
      const bool alone = signals == Signals::kDistance;
      if (alone) std::fill(features.begin() + 1, features.end() - 1, 0.0F);
      (alone || neighborhood.Contains(distances[i]) ? near : far)
          .Add(features, chances[i]);
    }
  }
  if (queries.size() < kMinQueries || near.empty()) return {};
  Calibration calibration{near.Fit(), (far.empty() ? near : far).Fit()};
  return calibration.Validate().ok() ? calibration : Calibration();
}

}  // namespace nearbound::learner
