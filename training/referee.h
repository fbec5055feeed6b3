#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "training/baselines.h"
#include "training/ranking.h"
#include "training/relevance.h"
#include "training/supervision.h"

namespace nearbound::learner {

// Two rows of an Examples, and the chance that they are similar.
struct Outcome {
  uint32_t anchor;
  uint32_t other;
  double chance;
};

struct Assessment {
  PerContender<Estimate> scores;
  // For choosing among candidates, which share whatever bias it has: the score,
  // blended with a measure that is steadier or harder to overfit.
  Estimate merit;
  std::optional<Estimate>
      auc;  // The candidate's, if pairs were judged both ways.
  // The candidate's top results. Empty unless the supervision tells how often
  // retrieved neighbours match.
  std::vector<Outcome> retrieved;
};

// Scores candidates beside the raw and the live model, by searching a corpus
// for withheld anchors. Thread-safe.
class Referee {
 public:
  // These bound the work, which is their product.
  struct Limits {
    size_t anchors;
    size_t corpus;
  };

  // Goes by labels or by judgements, whichever has more anchors in `withheld`.
  static absl::StatusOr<Referee> Make(const Examples& examples,
                                      const Baselines& baselines,
                                      const Supervision& withheld,
                                      const Limits& limits,
                                      const Workers& workers);

  Measure measure() const { return measure_; }
  size_t anchor_count() const { return anchors_.size(); }

  // Pairs with a known answer: the judged ones or, going by labels, the raw
  // model's top results.
  const std::vector<Outcome>& known_pairs() const { return known_pairs_; }

  // Requires anchor_count() > 0.
  absl::StatusOr<Assessment> Assess(const Ranker& candidate,
                                    const Workers& workers) const;

 private:
  struct Judged {
    uint32_t result;  // A position in the corpus.
    bool similar;
  };

  void ChooseLabelled(const Examples& examples, const Supervision& withheld,
                      const Limits& limits);
  void ChooseJudged(const Examples& examples, const Supervision& withheld,
                    const Limits& limits);
  void InterpretJudgements();

  Assessment ByLabels(const Ranking& candidate) const;
  Assessment ByRegression(const Ranking& candidate) const;
  Assessment BySimilarRank(const Ranking& candidate) const;
  // A corpus that samples the collection thinly still holds all of an anchor's
  // judged results, but few of the rows that a challenger would put in their
  // place. The contenders are then compared on the unjudged rows alone, as a
  // small collection in which they disagree as much as in the large one.
  bool thinly_sampled() const { return rows_represented_ > 2; }
  std::vector<uint32_t> TopResults(const Ranking& ranking, size_t anchor) const;
  // For a judged result, an estimate of its rank in the whole collection.
  size_t RankOf(const Ranking& ranking, size_t anchor, uint32_t result) const;
  bool IsJudged(size_t anchor, uint32_t result) const;

  Estimate PairAuc(const Ranking& candidate) const;
  PerContender<const Ranking*> Rankings(const Ranking& candidate) const;
  std::vector<Outcome> LabelledTop(const Ranking& ranking, size_t anchor) const;

  Measure measure_ = Measure::kEstimatedPrecision;
  std::vector<uint32_t> anchors_;
  std::vector<uint32_t> corpus_;
  std::vector<int32_t> labels_;              // By row.
  std::vector<std::vector<Judged>> judged_;  // By anchor.
  double rows_represented_ =
      1;  // Items of the collection for each of the corpus.
  bool judged_are_results_ = false;
  std::vector<Outcome> known_pairs_;
  Ranking raw_;
  std::optional<Ranking> live_;  // Unset when it is the raw model.
};

}  // namespace nearbound::learner
