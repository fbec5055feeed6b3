#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "training/baselines.h"
#include "training/gate/calibrate.h"
#include "training/gate/chains.h"
#include "training/gate/pool.h"
#include "training/gate/test_set.h"

namespace nearbound::learner {

struct Assessment {
  PerContender<Estimate> scores;  // Of the evaluator's measure.
  // Unset for Measure::kSimilarRank.
  std::optional<PerContender<Estimate>> first_hits;
  // The candidate's, if pairs were judged both ways.
  std::optional<Estimate> auc;
  // The candidate's results. Empty unless the supervision tells how often
  // search results match, which clicks alone do not.
  std::vector<Retrieved> retrieved;
};

// Scores candidates beside the raw and the live model, by searching for the
// queries of a test set. Thread-safe.
class Evaluator {
 public:
  // Goes by what TestSet::Of picks. `known` is all the supervision that it may
  // consult, `withheld` included.
  static absl::StatusOr<Evaluator> Make(const Examples& examples,
                                        const Baselines& baselines,
                                        const Supervision& withheld,
                                        const Supervision& known,
                                        const TestSet::Limits& limits,
                                        const Workers& workers);

  Measure measure() const { return measure_; }
  bool by_clicks() const { return set_.by_clicks; }
  const std::vector<uint32_t>& anchors() const { return set_.anchors; }

  // Whether a query's nearest rows here are like its nearest items. Judged
  // results are all here, but labelled items may be a few of many.
  bool sees_neighborhoods(const Examples& examples) const {
    return !set_.labelled() ||
           2 * set_.corpus.size() >= examples.collection_size;
  }

  // How many of the anchors bear on the measure. Where nothing is predicted,
  // one without a known match does not.
  size_t query_count() const { return query_count_; }

  // Pairs with a known answer: the judged ones and those with telling clicks
  // or, going by labels, the raw model's top results.
  const std::vector<JudgedPair>& known_pairs() const { return known_pairs_; }

  // candidates[choices[i]] searches for anchors()[i]. Like the next two, it
  // requires query_count() > 0.
  absl::StatusOr<Assessment> Assess(std::span<const Ranker> candidates,
                                    std::span<const size_t> choices,
                                    const Workers& workers) const;
  absl::StatusOr<Assessment> Assess(const Ranker& candidate,
                                    const Workers& workers) const;

  // For choosing among candidates, which share whatever bias it has: the score,
  // blended with a measure that is steadier or harder to overfit.
  absl::StatusOr<Estimate> Merit(const Ranker& candidate,
                                 const Workers& workers) const;

 private:
  // Whether unjudged results are predicted, for the measure or to calibrate.
  bool predicts() const {
    return !set_.labelled() &&
           (judging_.of_results || judging_.matches_from_search);
  }

  absl::StatusOr<std::vector<Pool>> PoolResults(
      std::span<const Ranker> candidates, std::span<const size_t> choices,
      const Workers& workers) const;
  void AddVotes(size_t anchor, uint32_t result, const Ranking& candidate,
                size_t place, Pool::Result& pooled) const;
  Pool PoolOf(size_t anchor, const Ranking& candidate, size_t place) const;

  TestSet set_;
  Measure measure_ = Measure::kNdcg;
  Judging judging_;
  Chains chains_;  // Empty unless it predicts.
  size_t query_count_ = 0;
  std::vector<JudgedPair> known_pairs_;
  Ranking raw_;
  std::optional<Ranking> live_;  // Unset when it is the raw model.
};

}  // namespace nearbound::learner
