#include "training/relevance.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "training/evaluate.h"
#include "training/rank_regression.h"

namespace nearbound::learner {
namespace {

using Result = RankedResults::Result;

// Where pairs were judged all over the ranking, the regression interpolates. It
// only marks down what both baselines rank low, by this times the depth².
constexpr double kCaution = 0.035;

// Where only top results were judged, it extrapolates, and overrates any model
// that sorts those well: such a model still fails where they were all wrong,
// and may confuse things that no judged pair did. So its log-odds are one term
// among these, whose weights were fitted to the true classes in simulations.
constexpr double kBaseRateWeight = 0.31;
// The regression counts for more the more results are new, and for less the
// deeper this one lies.
constexpr double kRegressionByNovelty = 1.32;
constexpr double kRegressionByDepth = -0.07;
constexpr double kSlopeWeight = 0.41;
// Beyond these, the log-odds and the slope say nothing more.
constexpr double kMaxLogit = 3;
constexpr double kMaxSlope = 2;
// The anchor's judged results that the candidate keeps near the top.
constexpr double kNearbyWeight = 0.64;
// Reaching far down the older rankings is what a model does that confuses.
constexpr double kDepthWeight = -0.23;
constexpr double kChainedWeight = 3.33;
constexpr double kApartWeight = -1.69;
// Where chains are common, two large groups of a kind would have been joined.
constexpr double kBulkWeight = -1.05;

// Predictions err together, so more anchors would not average it out. The
// deviation of that error is this times their mean variance,
constexpr double kErrorPerVariance = 0.45;
// plus, for each guess that no link supports, this times the depth²,
constexpr double kErrorPerDepth = 0.006;
// and up to this as the signal falls from kWeakSignal to none.
constexpr double kErrorWithoutSignal = 0.3;
constexpr double kWeakSignal = 0.25;

double LogOdds(double chance) { return std::log(chance / (1 - chance)); }

// How far beyond its top results the kinder baseline ranks a result.
double Depth(const Result& result) {
  return std::max(-Closeness(std::min(result.ranks[kRaw], result.ranks[kLive])),
                  0.0);
}

bool IsTop(const RankedResults& anchor, Contender contender, size_t result) {
  return std::ranges::count(anchor.top[contender], result) > 0;
}

// Whether one of the candidate's results moves the gain by a mere prediction.
bool IsGuess(const RankedResults& anchor, size_t result) {
  return !anchor.results[result].similar && !IsTop(anchor, kLive, result);
}

// An anchor's part of the statistics that the predictions rest on.
struct Sums {
  explicit Sums(const RankedResults& anchor) {
    for (const Result& result : anchor.results) {
      if (!result.similar) continue;
      const double weight =
          std::min(kTop / static_cast<double>(result.ranks[kCandidate]), 1.0);
      ++judged;
      similar += *result.similar;
      nearby += weight;
      nearby_similar += weight * *result.similar;
    }
    for (const size_t result : anchor.top[kCandidate]) {
      depth += Depth(anchor.results[result]) / kTop;
      novelty += IsTop(anchor, kLive, result) ? 0 : 1.0 / kTop;
      if (!IsGuess(anchor, result)) continue;
      ++guesses;
      chained += anchor.results[result].link.chained;
    }
  }

  double judged = 0;
  double similar = 0;
  // The same, weighted by how near the top the candidate ranks them.
  double nearby = 0;
  double nearby_similar = 0;
  // The mean Depth of the candidate's results, and the share of them that the
  // live model does not return.
  double depth = 0;
  double novelty = 0;
  // Its results that are guesses, and how many of those are chained.
  double guesses = 0;
  double chained = 0;
};

// What every prediction from the same anchors shares.
struct Overview {
  Overview(const std::vector<Sums>& anchors, const AnchorFilter& use,
           double auc) {
    double count = 0;
    double judged = 0;
    double similar = 0;
    double guesses = 0;
    for (size_t a = 0; a < anchors.size(); ++a) {
      if (!use(a)) continue;
      ++count;
      judged += anchors[a].judged;
      similar += anchors[a].similar;
      depth += anchors[a].depth;
      novelty += anchors[a].novelty;
      guesses += anchors[a].guesses;
      chained_share += anchors[a].chained;
    }
    depth /= count;
    novelty /= count;
    chained_share /= guesses + 1;
    base_rate = (similar + 1) / (judged + 2);

    // The correlation between two judgements of one anchor.
    double products = 0;
    double couples = 0;
    for (size_t a = 0; a < anchors.size(); ++a) {
      if (!use(a)) continue;
      const Sums& own = anchors[a];
      products += std::pow(own.similar - base_rate * own.judged, 2) -
                  own.similar * std::pow(1 - base_rate, 2) -
                  (own.judged - own.similar) * std::pow(base_rate, 2);
      couples += own.judged * (own.judged - 1);
    }
    const double correlation = std::clamp(
        products / std::max(couples, 1.0) / (base_rate * (1 - base_rate)), 0.0,
        1.0);
    signal = std::hypot(std::sqrt(correlation), std::max(2 * auc - 1, 0.0));
  }

  double base_rate = 0;
  double depth = 0;
  double novelty = 0;
  double chained_share = 0;
  // How far the anchor and the candidate explain the judgements: 0 if they are
  // random, and about 1 if they are clean.
  double signal = 0;
};

class Predictor {
 public:
  Predictor(const std::vector<RankedResults>& anchors,
            const RelevanceSettings& settings)
      : anchors_(anchors),
        sums_(anchors.begin(), anchors.end()),
        regression_(anchors, settings.live_is_raw),
        judged_near_top_(settings.judged_near_top) {}

  struct Basis {
    RankRegression::Solution solution;
    Overview overview;
  };

  Basis Fit(RankRegression::Solution guess, const AnchorFilter& use,
            double auc) const {
    return {regression_.Refine(std::move(guess), use), {sums_, use, auc}};
  }

  double Chance(const Basis& basis, size_t anchor, size_t position) const {
    const Result& result = anchors_[anchor].results[position];
    if (result.similar) return *result.similar;
    const double logit = regression_.Logit(basis.solution, anchor, position);
    if (!judged_near_top_) {
      return Logistic(logit - kCaution * std::pow(Depth(result), 2));
    }
    const Overview& all = basis.overview;
    const Sums& own = sums_[anchor];
    const double base = LogOdds(all.base_rate);
    const double nearby =
        LogOdds((own.nearby_similar + all.base_rate / 2) / (own.nearby + 0.5));
    const double depth =
        IsTop(anchors_[anchor], kLive, position) ? 0 : all.depth;
    const double by_ranks =
        (kRegressionByNovelty * all.novelty +
         kRegressionByDepth * Depth(result)) *
            std::clamp(logit, -kMaxLogit, kMaxLogit) +
        kSlopeWeight * std::min(basis.solution.weights[kCandidate], kMaxSlope);
    const double by_anchor = all.signal * (kNearbyWeight * (nearby - base) +
                                           kDepthWeight * depth * depth);
    const double by_links = kChainedWeight * result.link.chained +
                            kApartWeight * result.link.apart +
                            kBulkWeight * all.chained_share * result.link.bulk;
    return Logistic(kBaseRateWeight * base + by_ranks + by_anchor + by_links);
  }

  double Precision(const Basis& basis, size_t contender,
                   const AnchorFilter& use) const {
    double sum = 0;
    size_t count = 0;
    for (size_t a = 0; a < anchors_.size(); ++a) {
      if (!use(a)) continue;
      for (const size_t result : anchors_[a].top[contender]) {
        sum += Chance(basis, a, result);
        ++count;
      }
    }
    return sum / static_cast<double>(std::max<size_t>(count, 1));
  }

  // The deviation of the error that the guesses bring to the gain.
  double Allowance(const Basis& basis) const {
    const Overview& all = basis.overview;
    const double per_guess =
        kErrorPerDepth * all.depth * all.depth +
        kErrorWithoutSignal * std::max(1 - all.signal / kWeakSignal, 0.0);
    double sum = 0;
    for (size_t a = 0; a < anchors_.size(); ++a) {
      for (const size_t position : anchors_[a].top[kCandidate]) {
        if (!IsGuess(anchors_[a], position)) continue;
        const Link& link = anchors_[a].results[position].link;
        const double chance = Chance(basis, a, position);
        sum += kErrorPerVariance * chance * (1 - chance) +
               per_guess * (1 - link.chained - link.apart);
      }
    }
    return sum / static_cast<double>(kTop * anchors_.size());
  }

 private:
  const std::vector<RankedResults>& anchors_;
  const std::vector<Sums> sums_;
  const RankRegression regression_;
  const bool judged_near_top_;
};

Estimate JudgedAuc(const std::vector<RankedResults>& anchors) {
  return Jackknife(anchors.size(), [&](const AnchorFilter& use) {
    std::vector<ScoredPair> pairs;
    for (size_t a = 0; a < anchors.size(); ++a) {
      if (!use(a)) continue;
      for (const Result& result : anchors[a].results) {
        if (result.similar) pairs.push_back({result.distance, *result.similar});
      }
    }
    return DescribePairs(pairs).auc.value_or(0.5);
  });
}

}  // namespace

Relevance EstimateRelevance(const std::vector<RankedResults>& anchors,
                            const RelevanceSettings& settings) {
  Relevance relevance{.auc = JudgedAuc(anchors)};
  const Predictor predictor(anchors, settings);
  const AnchorFilter all = [](size_t) { return true; };
  const Predictor::Basis whole = predictor.Fit({}, all, relevance.auc.value);
  for (size_t m = 0; m < kContenders; ++m) {
    relevance.precision[m].value = predictor.Precision(whole, m, all);
  }
  relevance.precision[kCandidate].allowance = predictor.Allowance(whole);
  const std::vector<AnchorFilter> folds = Folds(anchors.size());
  for (size_t f = 0; f < folds.size(); ++f) {
    const Predictor::Basis part =
        predictor.Fit(whole.solution, folds[f], relevance.auc.replicates[f]);
    for (size_t m = 0; m < kContenders; ++m) {
      relevance.precision[m].replicates.push_back(
          predictor.Precision(part, m, folds[f]));
    }
  }

  relevance.chances.resize(anchors.size());
  for (size_t a = 0; a < anchors.size(); ++a) {
    for (const size_t result : anchors[a].top[kCandidate]) {
      relevance.chances[a].push_back(predictor.Chance(whole, a, result));
    }
  }
  return relevance;
}

}  // namespace nearbound::learner
