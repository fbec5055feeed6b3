#include "training/gate/relevance.h"

#include <algorithm>
#include <cmath>

#include "training/gate/logistic.h"

namespace nearbound::learner {
namespace {

struct Tally {
  double similar = 0;
  double all = 0;

  void Add(const Pool& pool) {
    for (const Pool::Result& result : pool.results) {
      similar += result.chance();
      all += result.observed();
    }
  }

  // Of the share that is similar, with one more vote that `base_rate` splits.
  double LogOdds(double base_rate) const {
    const double share =
        std::clamp((similar + base_rate) / (all + 1), 0.01, 0.99);
    return std::log(share / (1 - share));
  }
};

double MeanTopDistance(const Pool& pool, size_t contender) {
  const std::vector<uint32_t>& top = pool.top[contender];
  const size_t count = std::min(kTop, top.size());
  double mean = 0;
  for (size_t i = 0; i < count; ++i) {
    mean += pool.Relative(pool.results[top[i]], contender) / count;
  }
  return mean;
}

}  // namespace

RelevanceModel::RelevanceModel(const std::vector<Pool>& pools, bool live_is_raw)
    : pools_(pools) {
  std::vector<size_t> models = {kRaw, kCandidate};
  if (!live_is_raw) models.push_back(kLive);
  // Nearer, or chained, is never less likely, so these weights cannot be
  // negative.
  const size_t rising = 3 * models.size() + 2;

  Tally overall;
  size_t rows = 0;
  for (const Pool& pool : pools) {
    overall.Add(pool);
    rows += pool.results.size();
  }
  const double base_rate = (overall.similar + 1) / (overall.all + 2);
  features_.resize(rows, rising + 3);
  evidence_.resize(rows);

  Eigen::Index row = 0;
  for (size_t a = 0; a < pools.size(); ++a) {
    Tally own;
    own.Add(pools[a]);
    PerContender<double> usual = {};
    for (const size_t m : models) usual[m] = MeanTopDistance(pools[a], m);
    for (const Pool::Result& result : pools[a].results) {
      Eigen::Index column = 0;
      const auto add = [&](double value) { features_(row, column++) = value; };
      for (const size_t m : models) {
        add(-std::log(result.ranks[m]));
        add(-pools[a].Relative(result, m));
        add(usual[m] - pools[a].Relative(result, m));
      }
      add(result.chained ? 1 : 0);
      add(result.parted ? -1 : 0);
      // Where queries have one match, a match elsewhere counts against.
      add(Tally{own.similar - result.chance(), own.all - result.observed()}
              .LogOdds(base_rate));
      add(Tally{result.similar_votes, result.votes}.LogOdds(base_rate));
      add(1);
      if (result.observed()) judged_.push_back({a, row});
      evidence_[row++] = result.evidence();
    }
  }
  const auto [features, evidence] = Observations([](size_t) { return true; });
  weights_ = FitLogisticToEvidence(features, evidence, rising);
}

std::pair<Eigen::MatrixXd, Eigen::VectorXd> RelevanceModel::Observations(
    const AnchorFilter& use) const {
  std::vector<Eigen::Index> rows;
  for (const Judged& judged : judged_) {
    if (use(judged.anchor)) rows.push_back(judged.row);
  }
  return {features_(rows, Eigen::seqN(0, features_.cols())), evidence_(rows)};
}

Chances RelevanceModel::Predict(const AnchorFilter& use) const {
  const auto [features, evidence] = Observations(use);
  return PredictWith(RefitLogistic(features, evidence, weights_));
}

Chances RelevanceModel::PredictWith(const Eigen::VectorXd& weights) const {
  const Eigen::VectorXd all = PredictLogistic(features_, weights, evidence_);
  Chances chances;
  chances.reserve(pools_.size());
  const double* next = all.data();
  for (const Pool& pool : pools_) {
    chances.emplace_back(next, next + pool.results.size());
    next += pool.results.size();
  }
  return chances;
}

}  // namespace nearbound::learner
