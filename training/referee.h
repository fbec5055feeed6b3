#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "training/baselines.h"
#include "training/calibrate.h"
#include "training/links.h"
#include "training/ranking.h"
#include "training/relevance.h"
#include "training/supervision.h"

namespace nearbound::learner {

struct Assessment {
  PerContender<Estimate> scores;
  // For choosing among candidates, which share whatever bias it has: the score,
  // blended with a measure that is steadier or harder to overfit.
  Estimate merit;
  std::optional<Estimate>
      auc;  // The candidate's, if pairs were judged both ways.
  // The candidate's top results. Empty unless the supervision tells how often
  // retrieved neighbours match.
  std::vector<Retrieved> retrieved;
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
  // `known` is all the supervision that it may consult, `withheld` included.
  static absl::StatusOr<Referee> Make(const Examples& examples,
                                      const Baselines& baselines,
                                      const Supervision& withheld,
                                      const Supervision& known,
                                      const Limits& limits,
                                      const Workers& workers);

  Measure measure() const { return measure_; }
  size_t anchor_count() const { return anchors_.size(); }
  const std::vector<uint32_t>& anchors() const { return anchors_; }
  // As Links has it, or 0 going by labels.
  double error_rate() const { return links_.error_rate(); }

  // Pairs with a known answer: the judged ones or, going by labels, the raw
  // model's top results.
  const std::vector<JudgedPair>& known_pairs() const { return known_pairs_; }

  // Requires anchor_count() > 0.
  absl::StatusOr<Assessment> Assess(const Ranker& candidate,
                                    const Workers& workers) const;
  // Likewise, with candidates[choices[i]] searching for anchors()[i].
  absl::StatusOr<Assessment> Assess(std::span<const Ranker> candidates,
                                    std::span<const size_t> choices,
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
  void AddMentions(const Supervision& known);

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

  std::vector<RankedResults> RankResults(const Ranking& candidate) const;
  PerContender<const Ranking*> Rankings(const Ranking& candidate) const;
  bool SameLabel(size_t anchor, uint32_t result) const;

  Measure measure_ = Measure::kEstimatedPrecision;
  std::vector<uint32_t> anchors_;
  std::vector<uint32_t> corpus_;
  std::vector<int32_t> labels_;              // By row.
  std::vector<std::vector<Judged>> judged_;  // By anchor.
  double rows_represented_ =
      1;  // Items of the collection for each of the corpus.
  bool judged_near_top_ = false;
  bool judged_both_ways_ = false;
  Links links_;
  std::vector<JudgedPair> known_pairs_;
  Ranking raw_;
  std::optional<Ranking> live_;  // Unset when it is the raw model.
};

}  // namespace nearbound::learner
