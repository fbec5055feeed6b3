#include "training/gate/logistic.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace nearbound::learner {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using Mask = Eigen::Array<bool, Eigen::Dynamic, 1>;

constexpr int kMaxSteps = 30;
// Just under 1, which damps the steps where there is next to no evidence.
constexpr double kMissingShare = 0.98;

// What is known of each row's outcome.
enum class Given { kChance, kEvidence };

VectorXd Sigmoid(const VectorXd& log_odds) {
  return (1 + (-log_odds).array().max(-700).min(700).exp()).inverse();
}

// The problem in columns of mean 0 and deviation 1, but for the last.
class Standardized {
 public:
  Standardized(const MatrixXd& features, Given given, const VectorXd& outcomes)
      : given_(given), outcomes_(outcomes), last_(features.cols() - 1) {
    const double rows = std::max<double>(features.rows(), 1);
    means_ = features.colwise().sum().transpose() / rows;
    means_[last_] = 0;
    columns_ = features.rowwise() - means_.transpose();
    const VectorXd deviations =
        columns_.colwise().norm().transpose() / std::sqrt(rows);
    // A column that varies by rounding alone gets no weight.
    factors_ = (deviations.array() > 1e-6 * means_.array().abs())
                   .select(deviations.cwiseInverse(), 0);
    columns_ *= factors_.asDiagonal();
    ridge_.setOnes(features.cols());
    ridge_[last_] = 0.01;
  }

  VectorXd FromOriginal(VectorXd weights) const {
    weights[last_] += means_.dot(weights);
    return (factors_.array() > 0).select(weights.cwiseQuotient(factors_), 0);
  }

  VectorXd ToOriginal(const VectorXd& standardized) const {
    VectorXd weights = standardized.cwiseProduct(factors_);
    weights[last_] -= means_.dot(weights);
    return weights;
  }

  // Moves the `free` weights, and returns the largest move.
  double Step(const Mask& free, VectorXd& weights) const {
    const VectorXd log_odds = columns_ * weights;
    const VectorXd predicted = Sigmoid(log_odds);
    const bool hidden = given_ == Given::kEvidence;
    const VectorXd chances = hidden ? Sigmoid(log_odds + outcomes_) : outcomes_;
    const VectorXd mask = free.cast<double>();
    const VectorXd gradient = columns_.transpose() * (predicted - chances) +
                              ridge_.cwiseProduct(weights);
    const auto factorize = [&](const VectorXd& curvature) {
      MatrixXd hessian =
          columns_.transpose() * curvature.asDiagonal() * columns_;
      hessian = mask.asDiagonal() * hessian * mask.asDiagonal();
      hessian.diagonal() += ridge_;
      return Eigen::LLT<MatrixXd>(hessian);
    };
    // Doubt about the outcomes flattens the likelihood (Louis, 1982). Where it
    // is then not concave, the step is EM's, which ignores that.
    const VectorXd complete = predicted.array() * (1 - predicted.array());
    const VectorXd missing = chances.array() * (1 - chances.array());
    Eigen::LLT<MatrixXd> hessian =
        factorize(hidden ? complete - kMissingShare * missing : complete);
    if (hessian.info() != Eigen::Success) hessian = factorize(complete);
    const VectorXd step = hessian.solve(gradient.cwiseProduct(mask));
    // Far from the optimum a whole step can overshoot without end.
    const double largest = step.cwiseAbs().maxCoeff();
    weights -= step / std::max(1.0, largest / 2);
    return largest;
  }

 private:
  Given given_;
  const VectorXd& outcomes_;
  Eigen::Index last_;
  MatrixXd columns_;
  VectorXd means_;
  VectorXd factors_;
  VectorXd ridge_;
};

VectorXd Solve(const Standardized& problem, Eigen::Index columns,
               Eigen::Index rising) {
  VectorXd weights = VectorXd::Zero(columns);
  Mask free = Mask::Constant(columns, true);
  while (true) {
    for (int i = 0; i < kMaxSteps && problem.Step(free, weights) > 1e-3; ++i) {
    }
    Eigen::Index lowest = 0;
    if (rising == 0 || !(weights.head(rising).minCoeff(&lowest) < 0)) break;
    free[lowest] = false;
    weights[lowest] = 0;
  }
  return problem.ToOriginal(weights);
}

}  // namespace

VectorXd FitLogistic(const MatrixXd& features, const VectorXd& chances,
                     Eigen::Index rising) {
  return Solve({features, Given::kChance, chances}, features.cols(), rising);
}

VectorXd FitLogisticToEvidence(const MatrixXd& features,
                               const VectorXd& evidence, Eigen::Index rising) {
  return Solve({features, Given::kEvidence, evidence}, features.cols(), rising);
}

VectorXd RefitLogistic(const MatrixXd& features, const VectorXd& evidence,
                       VectorXd weights) {
  const Standardized problem(features, Given::kEvidence, evidence);
  const Mask free = weights.array() != 0;
  weights = problem.FromOriginal(std::move(weights));
  problem.Step(free, weights);
  return problem.ToOriginal(weights);
}

VectorXd PredictLogistic(const MatrixXd& features, const VectorXd& weights) {
  return Sigmoid(features * weights);
}

VectorXd PredictLogistic(const MatrixXd& features, const VectorXd& weights,
                         const VectorXd& evidence) {
  return Sigmoid(features * weights + evidence);
}

}  // namespace nearbound::learner
