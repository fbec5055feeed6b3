// Logistic regression with a ridge, by Newton's method.
#pragma once

#include <Eigen/Core>

namespace nearbound::learner {

// Weights for the columns of `features`, whose last must be all ones, given the
// chance of each row. The first `rising` weights are never negative. The ridge
// counts as one row, in units of each column's deviation, so the result does
// not depend on the columns' scales.
Eigen::VectorXd FitLogistic(const Eigen::MatrixXd& features,
                            const Eigen::VectorXd& chances,
                            Eigen::Index rising);

// What FitLogistic would give, nearly, on rows that differ little from those
// that `weights` was fitted to. A weight of zero stays zero.
Eigen::VectorXd RefitLogistic(const Eigen::MatrixXd& features,
                              const Eigen::VectorXd& chances,
                              Eigen::VectorXd weights);

Eigen::VectorXd PredictLogistic(const Eigen::MatrixXd& features,
                                const Eigen::VectorXd& weights);

}  // namespace nearbound::learner
