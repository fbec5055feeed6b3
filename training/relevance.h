// Estimates the precision of models whose results were only partly judged.
//
// Judged pairs are mostly the results of some earlier model. Counting a
// challenger's unjudged results as wrong favours that model; ignoring them, as
// the AUC does, favours any challenger. So this predicts them, by a logistic
// regression of the judgements on every model's rank of the pair and a term for
// each anchor. The ranks that selected the pairs are among the regressors,
// which is what keeps the selection from biasing the fit.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "training/estimate.h"

namespace nearbound::learner {

// The models compared, as indices.
enum Contender : size_t { kRaw, kLive, kCandidate, kContenders };

template <typename T>
using PerContender = std::array<T, kContenders>;

// One anchor's judged results and every contender's top results.
struct RankedResults {
  struct Result {
    PerContender<size_t> ranks;
    std::optional<bool> similar;
  };

  std::vector<Result> results;
  PerContender<std::vector<size_t>> top;  // Positions in `results`.
};

struct Relevance {
  PerContender<Estimate> precision;
  // For each anchor's each result, its judgement or else the chance of
  // "similar".
  std::vector<std::vector<double>> chances;
};

// `anchors` must not be empty. If `live_is_raw`, their ranks count once.
Relevance EstimateRelevance(const std::vector<RankedResults>& anchors,
                            bool live_is_raw);

}  // namespace nearbound::learner
