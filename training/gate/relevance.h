// Predicts the results that nobody judged from those that somebody did.
//
// Judged pairs are mostly the results of some earlier model. Counting a
// challenger's unjudged results as wrong favours that model; ignoring them, as
// the AUC does, favours any challenger. So a logistic regression is fitted to
// the held-out judgements and clicks themselves. No weight comes from other
// data.
#pragma once

#include <Eigen/Core>
#include <utility>
#include <vector>

#include "training/gate/estimate.h"
#include "training/gate/pool.h"

namespace nearbound::learner {

// It goes by each model's rank of a result, its distance and its margin over
// that model's top results, by how the query's other results were judged, and
// by chains of judgements that reach it. The rankings that selected the pairs
// are among these signals, which keeps the selection from biasing the fit.
class RelevanceModel {
 public:
  // `pools` must outlive this. If `live_is_raw`, their signals count once.
  RelevanceModel(const std::vector<Pool>& pools, bool live_is_raw);

  // A judged result's chance is its judgement, and a shown one's allows for its
  // clicks.
  Chances Predict() const { return PredictWith(weights_); }

  // Likewise, had only the queries that `use` accepts been judged.
  Chances Predict(const AnchorFilter& use) const;

 private:
  Chances PredictWith(const Eigen::VectorXd& weights) const;

  struct Judged {
    size_t anchor;
    Eigen::Index row;
  };
  // The features and the evidence of the judged or shown results.
  std::pair<Eigen::MatrixXd, Eigen::VectorXd> Observations(
      const AnchorFilter& use) const;

  const std::vector<Pool>& pools_;
  Eigen::MatrixXd features_;  // A row for each result of each pool in turn.
  Eigen::VectorXd evidence_;  // Likewise.
  std::vector<Judged> judged_;
  Eigen::VectorXd weights_;
};

}  // namespace nearbound::learner
