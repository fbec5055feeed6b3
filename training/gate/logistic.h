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

// The same where the outcomes are hidden. A row's `evidence` is the log of how
// much likelier what was seen is if its outcome is true. It is infinite, of
// either sign, for an outcome that is known.
Eigen::VectorXd FitLogisticToEvidence(const Eigen::MatrixXd& features,
                                      const Eigen::VectorXd& evidence,
                                      Eigen::Index rising);

// What that would give, nearly, on rows that differ little from those that
// `weights` was fitted to. A weight of zero stays zero.
Eigen::VectorXd RefitLogistic(const Eigen::MatrixXd& features,
                              const Eigen::VectorXd& evidence,
                              Eigen::VectorXd weights);

Eigen::VectorXd PredictLogistic(const Eigen::MatrixXd& features,
                                const Eigen::VectorXd& weights);

// The chances once each row's evidence is known too.
Eigen::VectorXd PredictLogistic(const Eigen::MatrixXd& features,
                                const Eigen::VectorXd& weights,
                                const Eigen::VectorXd& evidence);

}  // namespace nearbound::learner
