// Estimates the precision of models whose results were only partly judged.
//
// Judged pairs are mostly the results of some earlier model. Counting a
// challenger's unjudged results as wrong favours that model; ignoring them, as
// the AUC does, favours any challenger. So this predicts them.
#pragma once

#include <vector>

#include "training/estimate.h"
#include "training/ranked_results.h"

namespace nearbound::learner {

struct Relevance {
  // The candidate's includes an allowance for wrong predictions.
  PerContender<Estimate> precision;
  Estimate auc;  // The candidate's, on the judged pairs.
  // For each of the candidate's top results, by anchor: its judgement, or else
  // the chance of "similar".
  std::vector<std::vector<double>> chances;
};

struct RelevanceSettings {
  bool live_is_raw = false;
  // Whether the judged pairs lie near the top of an older model's ranking,
  // rather than all over it.
  bool judged_near_top = false;
};

// `anchors` must not be empty.
Relevance EstimateRelevance(const std::vector<RankedResults>& anchors,
                            const RelevanceSettings& settings);

}  // namespace nearbound::learner
