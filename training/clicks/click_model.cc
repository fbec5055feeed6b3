#include "training/clicks/click_model.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/status.h"
#include "training/gate/logistic.h"

namespace nearbound::learner {
namespace {

constexpr int kIterations = 100;
// The regression costs the most, and the rates need longer to settle.
constexpr int kIterationsPerRegression = 5;
// Deeper ranks share the last one's rates, as do longer gaps since a click.
constexpr size_t kRanks = 12;
constexpr size_t kSlots = kRanks * kRanks;
// Where EM starts: the chance of a click on a match in the best slot, and of
// one on anything else beside that.
constexpr double kFirstRate = 0.8;
constexpr double kFirstStrayRatio = 0.1;
// Priors, as the stray clicks that they are worth: that an item draws them like
// any other, and that a slot's are in the usual ratio to its earned ones.
constexpr double kItemPrior = 2;
constexpr double kSlotPrior = 10;
// No click or skip is taken for certain.
constexpr double kMinRate = 1e-4;
constexpr double kMaxRate = 0.95;

// Events, and the opportunities for them.
struct Rate {
  double events = 0;
  double trials = 0;

  void Add(double more_events, double more_trials) {
    events += more_events;
    trials += more_trials;
  }
  // With `weight` more trials at the rate `prior`.
  double Near(double prior, double weight) const {
    return (events + prior * weight) / (trials + weight);
  }
};

double Bounded(double rate) { return std::clamp(rate, kMinRate, kMaxRate); }

class ClickModel {
 public:
  ClickModel(std::span<const Impression> impressions,
             std::span<const uint32_t> items)
      : impressions_(impressions),
        items_(items),
        attraction_(items.size(), 1),
        matches_(items.size(), true) {
    std::array<Rate, kSlots> clicks;
    for (const Impression& impression : impressions) {
      clicks[SlotOf(impression)].Add(impression.clicked, 1);
    }
    for (size_t s = 0; s < kSlots; ++s) earned_[s] = clicks[s].Near(0.01, 20);
    const double best = std::ranges::max(earned_);
    for (size_t s = 0; s < kSlots; ++s) {
      stray_[s] = Bounded(kFirstStrayRatio * earned_[s]);
      earned_[s] = Bounded(kFirstRate * earned_[s] / best);
    }
  }

  // For each pair, as Belief has it.
  Eigen::VectorXd Evidence() const {
    Eigen::VectorXd evidence = Eigen::VectorXd::Zero(items_.size());
    std::array<double, kSlots> of_skip = {};
    for (size_t s = 0; s < kSlots; ++s) of_skip[s] = std::log1p(-earned_[s]);
    for (const Impression& impression : impressions_) {
      evidence[impression.pair] += impression.clicked
                                       ? -std::log(StrayShare(impression))
                                       : of_skip[SlotOf(impression)];
    }
    return evidence;
  }

  // The M-step, given each pair's chance of being a match. Returns the expected
  // number of clicks on results that do not match.
  double Update(const Eigen::VectorXd& chances) {
    std::array<Rate, kSlots> earned;
    std::array<Rate, kSlots> stray;
    std::vector<Rate> by_pair(items_.size());
    double strays = 0;
    for (const Impression& impression : impressions_) {
      const size_t slot = SlotOf(impression);
      const double chance = chances[impression.pair];
      const double match_astray =
          impression.clicked ? chance * StrayShare(impression) : 0;
      const double deserved = impression.clicked ? chance - match_astray : 0;
      const double astray = impression.clicked - deserved;
      earned[slot].Add(deserved, chance - match_astray);
      // Each showing has one vote, or a few popular items would set the rates.
      const double attraction = attraction_[impression.pair];
      const double weight = 1 / std::max(attraction, 1.0);
      stray[slot].Add(weight * astray, weight * attraction);
      strays += impression.clicked * (1 - chance);
      by_pair[impression.pair].Add(astray, stray_[slot]);
    }
    Rate ratio;
    for (size_t s = 0; s < kSlots; ++s) {
      earned_[s] = Bounded(earned[s].Near(earned_[s], 1));
      ratio.Add(stray[s].events, stray[s].trials * earned_[s]);
    }
    for (size_t s = 0; s < kSlots; ++s) {
      const double usual =
          Bounded(ratio.Near(kFirstStrayRatio, 1) * earned_[s]);
      stray_[s] = Bounded(stray[s].Near(usual, kSlotPrior / usual));
    }
    UpdateAttraction(by_pair);
    for (size_t p = 0; p < items_.size(); ++p) matches_[p] = chances[p] > 0.5;
    return strays;
  }

 private:
  // A row of ranks without a click above, one for each gap since a click on a
  // match, and a last one for those after a stray click.
  size_t SlotOf(const Impression& impression) const {
    size_t row = std::min<size_t>(impression.since_click, kRanks - 2);
    if (row > 0 && !matches_[impression.last_clicked]) row = kRanks - 1;
    return std::min<size_t>(impression.rank, kRanks - 1) + kRanks * row;
  }

  // Of the clicks on a match that is shown so, those that it would have drawn
  // anyway.
  double StrayShare(const Impression& impression) const {
    const size_t slot = SlotOf(impression);
    const double stray = Bounded(stray_[slot] * attraction_[impression.pair]);
    return stray / (stray + (1 - stray) * earned_[slot]);
  }

  // Goes by an item's other queries alone, or a match that is clicked again and
  // again could pass for a popular item.
  void UpdateAttraction(std::span<const Rate> by_pair) {
    std::vector<Rate> by_item(std::ranges::max(items_) + size_t{1});
    for (size_t p = 0; p < items_.size(); ++p) {
      by_item[items_[p]].Add(by_pair[p].events, by_pair[p].trials);
    }
    for (size_t p = 0; p < items_.size(); ++p) {
      Rate others = by_item[items_[p]];
      others.Add(-by_pair[p].events, -by_pair[p].trials);
      attraction_[p] = others.Near(1, kItemPrior);
    }
  }

  std::span<const Impression> impressions_;
  std::span<const uint32_t> items_;
  // By slot: the chance of a stray click on a usual item, and failing that, of
  // a click on a match.
  std::array<double, kSlots> stray_ = {};
  std::array<double, kSlots> earned_ = {};
  std::vector<double> attraction_;  // By pair: its item's factor on stray_.
  std::vector<bool> matches_;       // By pair: the likelier answer so far.
};

// Only then can a query's results vouch for each other. With one showing each,
// EM would explain every page without a click as a query without a match.
bool AreMostlyRepeated(std::span<const Impression> impressions, size_t pairs) {
  constexpr uint32_t kMinShowings = 3;
  std::vector<uint32_t> showings(pairs);
  size_t repeated = 0;
  for (const Impression& impression : impressions)
    repeated += ++showings[impression.pair] == kMinShowings;
  return 2 * repeated >= pairs;
}

// For each pair, the log-odds of a match among its query's other results.
Eigen::VectorXd OddsOfOtherResults(std::span<const uint32_t> queries,
                                   const Eigen::VectorXd& chances) {
  std::vector<Rate> by_query(std::ranges::max(queries) + size_t{1});
  for (size_t p = 0; p < queries.size(); ++p)
    by_query[queries[p]].Add(chances[p], 1);
  const double usual = Bounded(chances.mean());
  Eigen::VectorXd odds(chances.size());
  for (size_t p = 0; p < queries.size(); ++p) {
    Rate others = by_query[queries[p]];
    others.Add(-chances[p], -1);
    const double share = Bounded(others.Near(usual, 1));
    odds[p] = std::log(share / (1 - share));
  }
  return odds;
}

}  // namespace

absl::StatusOr<ClickFit> FitClickModel(std::span<const Impression> impressions,
                                       std::span<const uint32_t> queries,
                                       std::span<const uint32_t> items,
                                       const Eigen::MatrixXd& features,
                                       const Workers& workers) {
  ClickModel model(impressions, items);
  // A query's other results say something too: with one match, that this is
  // not it, and with many, that this is another.
  const Eigen::Index rising = features.cols();
  Eigen::MatrixXd all(features.rows(), rising + 2);
  all << features, Eigen::VectorXd::Zero(all.rows()),
      Eigen::VectorXd::Ones(all.rows());
  const bool repeated = AreMostlyRepeated(impressions, items.size());
  ClickFit fit;
  Eigen::VectorXd evidence;
  Eigen::VectorXd weights;
  Eigen::VectorXd chances;
  for (int i = 0; i < kIterations; ++i) {
    RETURN_IF_ERROR(workers.Check());
    evidence = model.Evidence();
    if (i % kIterationsPerRegression == 0) {
      if (i > 0 && repeated)
        all.col(rising) = OddsOfOtherResults(queries, chances);
      weights = FitLogisticToEvidence(all, evidence, rising);
    }
    chances = PredictLogistic(all, weights, evidence);
    fit.stray_clicks = model.Update(chances);
  }
  fit.beliefs.reserve(items.size());
  for (Eigen::Index p = 0; p < chances.size(); ++p) {
    fit.beliefs.push_back(
        {static_cast<float>(evidence[p]), static_cast<float>(chances[p])});
  }
  return fit;
}

}  // namespace nearbound::learner
