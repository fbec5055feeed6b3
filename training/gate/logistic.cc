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

// The problem in columns of mean 0 and deviation 1, but for the last.
class Standardized {
 public:
  Standardized(const MatrixXd& features, const VectorXd& chances)
      : chances_(chances), last_(features.cols() - 1) {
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
    const VectorXd predicted = PredictLogistic(columns_, weights);
    const VectorXd curvature = predicted.array() * (1 - predicted.array());
    const VectorXd mask = free.cast<double>();
    const VectorXd gradient = columns_.transpose() * (predicted - chances_) +
                              ridge_.cwiseProduct(weights);
    MatrixXd hessian = columns_.transpose() * curvature.asDiagonal() * columns_;
    hessian = mask.asDiagonal() * hessian * mask.asDiagonal();
    hessian.diagonal() += ridge_;
    const VectorXd step = hessian.llt().solve(gradient.cwiseProduct(mask));
    // Far from the optimum a whole step can overshoot without end.
    const double largest = step.cwiseAbs().maxCoeff();
    weights -= step / std::max(1.0, largest / 2);
    return largest;
  }

 private:
  const VectorXd& chances_;
  Eigen::Index last_;
  MatrixXd columns_;
  VectorXd means_;
  VectorXd factors_;
  VectorXd ridge_;
};

}  // namespace

VectorXd FitLogistic(const MatrixXd& features, const VectorXd& chances,
                     Eigen::Index rising) {
  const Standardized problem(features, chances);
  VectorXd weights = VectorXd::Zero(features.cols());
  Mask free = Mask::Constant(features.cols(), true);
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

VectorXd RefitLogistic(const MatrixXd& features, const VectorXd& chances,
                       VectorXd weights) {
  const Standardized problem(features, chances);
  const Mask free = weights.array() != 0;
  weights = problem.FromOriginal(std::move(weights));
  problem.Step(free, weights);
  return problem.ToOriginal(weights);
}

VectorXd PredictLogistic(const MatrixXd& features, const VectorXd& weights) {
  return (1 + (-(features * weights)).array().min(700).exp()).inverse();
}

}  // namespace nearbound::learner
