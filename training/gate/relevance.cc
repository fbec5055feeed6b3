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
      similar += result.similar.value_or(false);
      all += result.similar.has_value();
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
      add(Tally{own.similar - result.similar.value_or(false),
                own.all - result.similar.has_value()}
              .LogOdds(base_rate));
      add(Tally{result.similar_votes, result.votes}.LogOdds(base_rate));
      add(1);
      if (result.similar) judged_.push_back({a, row, *result.similar});
      ++row;
    }
  }
  const auto [features, answers] = Observations([](size_t) { return true; });
  weights_ = FitLogistic(features, answers, rising);
}

std::pair<Eigen::MatrixXd, Eigen::VectorXd> RelevanceModel::Observations(
    const AnchorFilter& use) const {
  std::vector<Eigen::Index> rows;
  std::vector<double> answers;
  for (const Judged& judged : judged_) {
    if (!use(judged.anchor)) continue;
    rows.push_back(judged.row);
    answers.push_back(judged.similar);
  }
  return {features_(rows, Eigen::seqN(0, features_.cols())),
          Eigen::VectorXd::Map(answers.data(), answers.size())};
}

Chances RelevanceModel::Predict(const AnchorFilter& use) const {
  const auto [features, answers] = Observations(use);
  return PredictWith(RefitLogistic(features, answers, weights_));
}

Chances RelevanceModel::PredictWith(const Eigen::VectorXd& weights) const {
  Eigen::VectorXd all = PredictLogistic(features_, weights);
  for (const Judged& judged : judged_) all[judged.row] = judged.similar;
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
