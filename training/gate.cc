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
// Stand-ins are fitted while they bring the anchors to no more than this.
constexpr size_t kMaxCrossFitted = 700;
// With fewer, the anchors can agree by luck and give a narrow interval.
constexpr size_t kMinAnchors = 6;
// Standard errors by which the gain must exceed zero.
constexpr double kMargin = 1;
// Less is asked of the learner's own choice over model 0, as it is seldom worse
// than no training. Nothing of the kind is known of pinned settings.
constexpr double kFirstMargin = 0.1;
// Beyond this share of wrong judgements, their effect cannot be undone.
constexpr double kMaxErrorRate = 0.35;
// A smaller gain is not worth indexing the collection again.
constexpr double kMinGain = 0.002;
// If a gain this large is ruled out, more evidence would not help.
constexpr double kUsefulGain = 0.01;

Referee::Limits LimitsFor(const Examples& examples) {
  return {std::clamp<size_t>(kMaxDistances / examples.size(), 100, kMaxAnchors),
          examples.size()};
}

ModelScore ScoreOf(const Model& model, const Examples& examples,
                   std::span<const JudgedPair> pairs,
                   const Estimate& estimate) {
  std::vector<RowPair> rows;
  rows.reserve(pairs.size());
  for (const JudgedPair& pair : pairs)
    rows.emplace_back(pair.anchor, pair.other);
  const std::vector<float> distances = ExactDistances(model, examples, rows);
  std::vector<ScoredPair> scored;
  scored.reserve(pairs.size());
  for (size_t i = 0; i < pairs.size(); ++i) {
    scored.push_back({distances[i], pairs[i].similar});
  }
  ModelScore score = DescribePairs(scored);
  score.score = estimate.ToInterval(0);
  return score;
}

// Flipping a share e of the judgements shrinks every gain by 1 − 2e. The signs
// of that may also mean a similarity that is not transitive, so the estimate
// stays as judged, and the interval spans both readings.
Interval AllowingForErrors(Interval gain, double error_rate) {
  const double stretch = 1 / (1 - 2 * std::min(error_rate, kMaxErrorRate));
  return {gain.value, std::clamp(gain.low * stretch, -1.0, gain.low),
          std::clamp(gain.high * stretch, gain.high, 1.0)};
}

bool IsBetter(const Assessment& assessment, double margin) {
  const Estimate gain =
      assessment.scores[kCandidate] - assessment.scores[kLive];
  // Labels that the candidate cannot tell from chance are no evidence, whatever
  // is estimated from them.
  const bool informative =
      !assessment.auc || assessment.auc->ToInterval(0).low > 0.5;
  return informative && gain.value >= kMinGain &&
         gain.value > margin * gain.StandardError();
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

std::vector<Split> StandInSplits(const Examples& examples,
                                 const Baselines& baselines,
                                 const Split& split) {
  const size_t kept = Anchors(split.kept).size();
  const size_t anchors = Anchors(split.withheld).size() + kept - kept / 4;
  if (!baselines.untrained() || kept < kMinAnchors ||
      anchors > std::min(kMaxCrossFitted, LimitsFor(examples).anchors)) {
    return {};
  }
  return CrossFittingSplits(examples, split.kept);
}

absl::StatusOr<Calibration> RunGate(const Examples& examples,
                                    const Baselines& baselines,
                                    const Supervision& held_out,
                                    const Candidate& candidate,
                                    const Workers& workers,
                                    TrainingReport& report) {
  Supervision withheld = held_out;
  std::vector<Ranker> rankers{RankerOf(*candidate.model, examples)};
  std::vector<size_t> ranker_of_row(examples.size());
  for (const auto& [model, own] : candidate.stand_ins) {
    for (const uint32_t row : Anchors(own)) ranker_of_row[row] = rankers.size();
    rankers.push_back(RankerOf(*model, examples));
    withheld.Append(own);
  }
  ASSIGN_OR_RETURN(
      const Referee referee,
      Referee::Make(examples, baselines, withheld, UsableSupervision(examples),
                    LimitsFor(examples), workers));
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

  std::vector<size_t> choices;
  for (const uint32_t row : referee.anchors())
    choices.push_back(ranker_of_row[row]);
  ASSIGN_OR_RETURN(const Assessment assessment,
                   referee.Assess(rankers, choices, workers));
  const PerContender<Estimate>& scores = assessment.scores;
  // The curves describe the candidate itself, on pairs that it never saw.
  std::vector<JudgedPair> known = referee.known_pairs();
  std::erase_if(known, [&](const JudgedPair& pair) {
    return ranker_of_row[pair.anchor] > 0;
  });
  report.raw = ScoreOf(*baselines.raw, examples, known, scores[kRaw]);
  report.live = ScoreOf(*baselines.live, examples, known, scores[kLive]);
  RETURN_IF_ERROR(workers.Check());
  report.candidate =
      ScoreOf(*candidate.model, examples, known, scores[kCandidate]);
  const Interval gain =
      AllowingForErrors((scores[kCandidate] - scores[kLive]).ToInterval(-1),
                        referee.error_rate());
  report.gain = gain;
  report.verdict = Verdict::kNotEnoughEvidence;
  if (referee.anchor_count() >= kMinAnchors) {
    const bool first = candidate.automatic && baselines.untrained();
    if (IsBetter(assessment, first ? kFirstMargin : kMargin)) {
      report.verdict = Verdict::kBetter;
    } else if (gain.high < kUsefulGain) {
      report.verdict = Verdict::kNotBetter;
    }
  }
  report.explanation = Explain(report, scores[kLive].ToInterval(0),
                               scores[kCandidate].ToInterval(0), gain);
  return Calibrate(assessment.retrieved);
}

}  // namespace nearbound::learner
