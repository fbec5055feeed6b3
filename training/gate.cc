#include "training/gate.h"

#include <algorithm>
#include <string>

#include "base/status.h"
#include "training/calibrate.h"
#include "training/evaluate.h"
#include "training/referee.h"

namespace nearbound::learner {
namespace {

// Anchors × corpus rows, which bounds the time and the memory.
constexpr size_t kMaxDistances = 16'000'000;
constexpr size_t kMaxAnchors = 1000;
// With fewer, the anchors can agree by luck and give a narrow interval.
constexpr size_t kMinAnchors = 6;
// Standard errors by which the gain must exceed zero: nine chances in ten.
constexpr double kMargin = 1.3;
// Less is asked of an estimated gain over model 0, as the estimate errs low,
// and a candidate that tells its labels apart is seldom worse than no training.
constexpr double kFirstMargin = 0.4;
// A smaller gain is not worth indexing the collection again.
constexpr double kMinGain = 0.002;
// If a gain this large is ruled out, more evidence would not help.
constexpr double kUsefulGain = 0.01;

std::vector<float> DistancesOf(const Model& model, const Examples& examples,
                               std::span<const Outcome> pairs) {
  std::vector<RowPair> rows;
  rows.reserve(pairs.size());
  for (const Outcome& pair : pairs) rows.emplace_back(pair.anchor, pair.other);
  return ExactDistances(model, examples, rows);
}

ModelScore ScoreOf(const Model& model, const Examples& examples,
                   std::span<const Outcome> pairs, const Estimate& estimate) {
  const std::vector<float> distances = DistancesOf(model, examples, pairs);
  std::vector<ScoredPair> scored;
  scored.reserve(pairs.size());
  for (size_t i = 0; i < pairs.size(); ++i) {
    scored.push_back({distances[i], pairs[i].chance > 0});
  }
  ModelScore score = DescribePairs(scored);
  score.score = estimate.ToInterval(0);
  return score;
}

Verdict Decide(const Assessment& assessment, size_t anchors, bool untrained) {
  if (anchors < kMinAnchors) return Verdict::kNotEnoughEvidence;
  const Estimate gain =
      assessment.scores[kCandidate] - assessment.scores[kLive];
  // Labels that the candidate cannot tell from chance are no evidence, whatever
  // is estimated from them.
  const bool informative =
      !assessment.auc || assessment.auc->ToInterval(0).low > 0.5;
  const double margin = assessment.auc && untrained ? kFirstMargin : kMargin;
  if (informative && gain.value >= kMinGain &&
      gain.value > margin * gain.StandardError()) {
    return Verdict::kBetter;
  }
  return gain.ToInterval(-1).high < kUsefulGain ? Verdict::kNotBetter
                                                : Verdict::kNotEnoughEvidence;
}

const char* NameOf(Measure measure) {
  switch (measure) {
    case Measure::kPrecision:
      return "precision at 10";
    case Measure::kEstimatedPrecision:
      return "estimated precision at 10";
    case Measure::kSimilarRank:
      return "the rank score of similar pairs";
  }
  return "";
}

std::string MoreAnchors(const TrainingReport& report) {
  return report.measure == Measure::kPrecision
             ? "Label more items; one in ten is held out."
             : "Judge the results of more queries, about ten for each; one "
               "query in five is held out.";
}

// What would most likely turn a refusal into a promotion.
std::string Advice(const TrainingReport& report) {
  const TrainingCounts& counts = report.counts;
  std::string advice =
      report.verdict == Verdict::kNotBetter
          ? "Judgements on results that the live model gets wrong would teach "
            "it most; suggested pairs are a good source."
          : MoreAnchors(report);
  if (report.measure == Measure::kSimilarRank) {
    advice += " Dissimilar pairs would help too.";
  }
  if (counts.contradictory_judgements * 20 > counts.pairs) {
    advice += absl::StrFormat(
        " %d pairs contradict the others, so check how they were judged.",
        counts.contradictory_judgements);
  }
  return advice;
}

std::string Explain(const TrainingReport& report, const Interval& live,
                    const Interval& candidate, const Interval& gain) {
  const std::string figures = absl::StrFormat(
      "on %d held-out queries, %s goes from %.1f%% to %.1f%% (a change of "
      "%+.1f points; 90%% interval %+.1f to %+.1f).",
      report.counts.held_out_anchors, NameOf(report.measure), 100 * live.value,
      100 * candidate.value, 100 * gain.value, 100 * gain.low, 100 * gain.high);
  if (report.verdict == Verdict::kBetter) {
    return "The new model is better: " + figures;
  }
  const char* finding = "Nothing improved";
  if (report.verdict == Verdict::kNotEnoughEvidence) {
    finding = gain.value < kMinGain
                  ? "Nothing improved, as far as the evidence goes"
                  : "There is not enough evidence of a gain";
  }
  return absl::StrFormat("%s: %s %s", finding, figures, Advice(report));
}

}  // namespace

absl::StatusOr<Calibration> RunGate(const Examples& examples,
                                    const Baselines& baselines,
                                    const Supervision& held_out,
                                    const Model& candidate,
                                    const Workers& workers,
                                    TrainingReport& report) {
  const Referee::Limits limits{
      std::clamp<size_t>(kMaxDistances / examples.size(), 100, kMaxAnchors),
      examples.size()};
  ASSIGN_OR_RETURN(
      const Referee referee,
      Referee::Make(examples, baselines, held_out, limits, workers));
  report.measure = referee.measure();
  report.counts.held_out_anchors = referee.anchor_count();
  if (referee.anchor_count() == 0) {
    report.verdict = Verdict::kNotEnoughEvidence;
    report.explanation =
        "There is not enough evidence of a gain: no query was held out to "
        "compare the models on. " +
        Advice(report);
    return Calibration();
  }

  ASSIGN_OR_RETURN(const Assessment assessment,
                   referee.Assess(RankerOf(candidate, examples), workers));
  const PerContender<Estimate>& scores = assessment.scores;
  const std::vector<Outcome>& known = referee.known_pairs();
  report.raw = ScoreOf(*baselines.raw, examples, known, scores[kRaw]);
  report.live = ScoreOf(*baselines.live, examples, known, scores[kLive]);
  RETURN_IF_ERROR(workers.Check());
  report.candidate = ScoreOf(candidate, examples, known, scores[kCandidate]);
  const Interval gain = (scores[kCandidate] - scores[kLive]).ToInterval(-1);
  report.gain = gain;
  report.verdict =
      Decide(assessment, referee.anchor_count(), baselines.untrained());
  report.explanation = Explain(report, scores[kLive].ToInterval(0),
                               scores[kCandidate].ToInterval(0), gain);

  const std::vector<float> distances =
      DistancesOf(candidate, examples, assessment.retrieved);
  std::vector<Retrieved> retrieved;
  retrieved.reserve(distances.size());
  for (size_t i = 0; i < distances.size(); ++i) {
    retrieved.push_back({distances[i], assessment.retrieved[i].chance});
  }
  return Calibrate(std::move(retrieved));
}

}  // namespace nearbound::learner
