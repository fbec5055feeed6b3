#include "training/gate/gate.h"

#include <algorithm>
#include <iterator>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "base/status.h"
#include "training/gate/calibrate.h"
#include "training/gate/evaluate.h"
#include "training/gate/evaluator.h"

namespace nearbound::learner {
namespace {

// Anchors × corpus rows.
constexpr size_t kMaxDistances = 16'000'000;
constexpr size_t kMaxAnchors = 1500;
// No stand-ins are fitted once so many queries with a match are held out.
constexpr size_t kAmpleQueries = 175;
// With fewer, the queries can agree by luck and give a narrow interval.
constexpr size_t kMinQueries = 20;
// Standard errors by which the gain must exceed zero.
constexpr double kMargin = 1;
// A smaller gain is not worth indexing the collection again.
constexpr double kMinGain = 0.002;
// A change of this size matters: a loss as large must be ruled out, and if a
// gain as large is ruled out, more evidence would not help.
constexpr double kMaterial = 0.01;

ModelScore ScoreOf(const Model& model, const Examples& examples,
                   std::span<const JudgedPair> pairs,
                   const Assessment& assessment, Contender contender) {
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
  score.score = assessment.scores[contender].ToInterval(0, 1);
  if (assessment.first_hits) {
    score.first_hit = (*assessment.first_hits)[contender].ToInterval(0, 1);
  }
  return score;
}

// Why the candidate stays out, or null if it is better.
const char* Objection(const Assessment& assessment, const Interval& interval,
                      size_t queries, bool by_clicks) {
  const Estimate gain =
      assessment.scores[kCandidate] - assessment.scores[kLive];
  // The click model's errors are not in the interval, and a trial needs none.
  if (by_clicks && interval.low <= kMaterial) {
    return "There is not enough evidence of a gain";
  }
  if (queries >= kMinQueries && interval.high < kMaterial &&
      gain.value < kMinGain) {
    return "Nothing improved";
  }
  if (gain.value < kMinGain) {
    return "Nothing improved, as far as the evidence goes";
  }
  if (queries < kMinQueries || gain.value <= kMargin * gain.StandardError() ||
      interval.low <= -kMaterial) {
    return "There is not enough evidence of a gain";
  }
  // Whatever is estimated from such judgements is no evidence.
  if (assessment.auc && assessment.auc->ToInterval(0, 1).low <= 0.5) {
    return "The new model tells the judged pairs apart no better than chance";
  }
  if (const auto& hits = assessment.first_hits) {
    const Estimate change = (*hits)[kCandidate] - (*hits)[kLive];
    if (change.value < -std::max(kMaterial, change.StandardError())) {
      return "The first result is right less often";
    }
  }
  return nullptr;
}

const char* NameOf(Measure measure) {
  switch (measure) {
    case Measure::kNdcg:
      return "nDCG@10";
    case Measure::kEstimatedNdcg:
      return "estimated nDCG@10";
    case Measure::kSimilarRank:
      return "the rank score of similar pairs";
  }
  return "";
}

std::string MoreAnchors(const TrainingReport& report) {
  if (report.counts.clicks > 0 && report.by_clicks) {
    return "Interleaved searches can settle it in a trial, and the clicks of "
           "more searches would teach more.";
  }
  return report.counts.labelled_items > report.counts.pairs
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
  if (report.measure == Measure::kSimilarRank ||
      (report.by_clicks && counts.clicks == 0)) {
    advice += " Dissimilar pairs would help too.";
  }
  if (!report.by_clicks &&
      counts.contradictory_judgements * 20 > counts.pairs) {
    advice += absl::StrFormat(
        " %d pairs contradict the others, so check how they were judged.",
        counts.contradictory_judgements);
  }
  return advice;
}

std::string Explain(const TrainingReport& report, const Assessment& assessment,
                    const Interval& gain, const char* objection) {
  const double live = 100 * assessment.scores[kLive].value;
  std::string text = absl::StrFormat(
      "%s: on %d held-out queries, %s goes from %.1f%% to %.1f%% (a change of "
      "%+.1f points; 90%% interval %+.1f to %+.1f)",
      objection != nullptr ? objection : "The new model is better",
      report.counts.held_out_anchors, NameOf(report.measure), live,
      live + 100 * gain.value, 100 * gain.value, 100 * gain.low,
      100 * gain.high);
  if (const auto& hits = assessment.first_hits) {
    absl::StrAppendFormat(&text, ", and the first hit from %.1f%% to %.1f%%",
                          100 * (*hits)[kLive].value,
                          100 * (*hits)[kCandidate].value);
  }
  if (report.by_clicks) {
    text += report.counts.clicks > 0 ? ", going by their clicks"
                                     : ", taking the similar pairs as clicks";
  }
  text += ".";
  if (report.unjudged_share > 0) {
    absl::StrAppendFormat(
        &text,
        " About %.0f%% of the items are unlike anything that "
        "was judged, and the model keeps the base metric there.",
        100 * report.unjudged_share);
  }
  return objection != nullptr ? text + " " + Advice(report) : text;
}

// A query with clicks alone counts for less than a judged one.
size_t CountQueriesWithAMatch(const Supervision& supervision) {
  constexpr size_t kClickedPerJudged = 3;
  Supervision judged{.triplets = supervision.triplets,
                     .labelled = supervision.labelled};
  Supervision clicked;
  for (const JudgedPair& pair : supervision.pairs) {
    if (!pair.similar) continue;
    (pair.inferred() ? clicked : judged).pairs.push_back(pair);
  }
  return std::max(Anchors(judged).size(),
                  Anchors(clicked).size() / kClickedPerJudged);
}

// The anchors that the live model cannot have learned from: all of them under
// model 0, and otherwise those that were judged only once it existed.
std::vector<uint32_t> AnchorsNewTo(const Baselines& baselines,
                                   const Supervision& supervision) {
  std::vector<uint32_t> anchors = Anchors(supervision);
  if (baselines.untrained()) return anchors;
  absl::flat_hash_set<uint32_t> seen;
  for (const LabelledRow& item : supervision.labelled) seen.insert(item.row);
  const auto note = [&](const auto& judgement) {
    if (judgement.provenance.proposed_by < baselines.live_version) {
      seen.insert(judgement.anchor);
    }
  };
  std::ranges::for_each(supervision.pairs, note);
  std::ranges::for_each(supervision.triplets, note);
  std::ranges::for_each(supervision.shown, note);
  std::erase_if(anchors, [&](uint32_t row) { return seen.contains(row); });
  return anchors;
}

// `anchors` must ascend.
Supervision PairsOf(const Supervision& supervision,
                    std::span<const uint32_t> anchors) {
  Supervision part;
  for (const JudgedPair& pair : supervision.pairs) {
    if (std::ranges::binary_search(anchors, pair.anchor))
      part.pairs.push_back(pair);
  }
  return part;
}

}  // namespace

TestSet::Limits GateLimits(size_t rows) {
  return {std::clamp<size_t>(kMaxDistances / std::max<size_t>(rows, 1), 100,
                             kMaxAnchors),
          rows};
}

Interval GainInterval(const Estimate& gain, const Estimate& live) {
  return gain.ToInterval(-live.value, 1 - live.value);
}

std::vector<Split> StandInSplits(const Examples& examples,
                                 const Baselines& baselines, const Split& split,
                                 std::span<const uint32_t> excluded) {
  if (CountQueriesWithAMatch(split.withheld) >= kAmpleQueries ||
      Anchors(split.withheld).size() >= GateLimits(examples.size()).anchors) {
    return {};
  }
  std::vector<uint32_t> anchors;
  std::ranges::set_difference(AnchorsNewTo(baselines, split.kept), excluded,
                              std::back_inserter(anchors));
  return CrossFittingSplits(examples, split.kept, std::move(anchors));
}

absl::StatusOr<Calibration> RunGate(const Examples& examples,
                                    const Baselines& baselines,
                                    const Supervision& known,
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
  ASSIGN_OR_RETURN(const Evaluator evaluator,
                   Evaluator::Make(examples, baselines, withheld, known,
                                   GateLimits(examples.size()), workers));
  report.measure = evaluator.measure();
  report.by_clicks = evaluator.by_clicks();
  report.counts.held_out_anchors = evaluator.query_count();
  report.verdict = Verdict::kNotEnoughEvidence;
  if (evaluator.query_count() == 0) {
    report.explanation =
        "There is not enough evidence of a gain: no query with a match was "
        "held out to compare the models on. " +
        Advice(report);
    return Calibration();
  }

  const auto assess = [&](const Evaluator& by) {
    std::vector<size_t> choices;
    for (const uint32_t row : by.anchors())
      choices.push_back(ranker_of_row[row]);
    return by.Assess(rankers, choices, workers);
  };
  ASSIGN_OR_RETURN(Assessment assessment, assess(evaluator));
  // The curves describe the candidate itself, on pairs that it never saw.
  std::vector<JudgedPair> pairs = evaluator.known_pairs();
  std::erase_if(pairs, [&](const JudgedPair& pair) {
    return ranker_of_row[pair.anchor] > 0;
  });
  report.raw = ScoreOf(*baselines.raw, examples, pairs, assessment, kRaw);
  report.live = ScoreOf(*baselines.live, examples, pairs, assessment, kLive);
  RETURN_IF_ERROR(workers.Check());
  report.candidate =
      ScoreOf(*candidate.model, examples, pairs, assessment, kCandidate);

  const PerContender<Estimate>& scores = assessment.scores;
  const Interval gain =
      GainInterval(scores[kCandidate] - scores[kLive], scores[kLive]);
  report.gain = gain;
  report.prediction_error = scores[kCandidate].allowance;
  const char* objection =
      Objection(assessment, gain, evaluator.query_count(), report.by_clicks);
  // A log of few queries, however often repeated, can show a large gain for a
  // model that is worse on new ones.
  if (objection == nullptr && report.by_clicks && !examples.searches.empty() &&
      evaluator.query_count() < kAmpleQueries) {
    objection = "There is not enough evidence of a gain";
  }
  if (objection == nullptr && candidate.strays) {
    objection =
        "The judgements miss a part of the collection, and these vectors are "
        "too wide for a localized model; set localize to false to accept that";
  }
  if (objection == nullptr) {
    report.verdict = Verdict::kBetter;
  } else if (!report.by_clicks && evaluator.query_count() >= kMinQueries &&
             gain.high < kMaterial) {
    report.verdict = Verdict::kNotBetter;
  }
  report.explanation = Explain(report, assessment, gain, objection);
  // Probabilities go by the distance alone, as Compare has no other.
  for (Ranker& ranker : rankers) ranker.keyword_weight = 0;
  if (report.by_clicks &&
      !std::ranges::all_of(examples.pairs, &JudgedPair::similar)) {
    // Judging down to the first match looks like clicking, and still tells how
    // often results match.
    const Supervision as_sent = UsableSupervision(examples);
    ASSIGN_OR_RETURN(
        const Evaluator literal,
        Evaluator::Make(examples, baselines,
                        PairsOf(as_sent, Anchors(withheld)), as_sent,
                        GateLimits(examples.size()), workers));
    if (literal.query_count() > 0) {
      ASSIGN_OR_RETURN(assessment, assess(literal));
    }
  } else if (!examples.keywords.empty() && !assessment.retrieved.empty()) {
    ASSIGN_OR_RETURN(assessment, assess(evaluator));
  }
  return Calibrate(assessment.retrieved, evaluator.sees_neighborhoods(examples)
                                             ? Signals::kNeighborhood
                                             : Signals::kDistance);
}

}  // namespace nearbound::learner
