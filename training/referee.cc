#include "training/referee.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"

namespace nearbound::learner {
namespace {

// A pair that a model ranks within this depth may well have been its result.
constexpr size_t kResultDepth = 50;
constexpr size_t kMaxJudgedPerAnchor = 100;

// For each anchor, the other rows and whether they are similar. A triplet
// counts as two pairs.
std::map<uint32_t, std::map<uint32_t, bool>> JudgementsByAnchor(
    const Supervision& supervision) {
  std::map<uint32_t, std::map<uint32_t, bool>> judgements;
  const auto add = [&](uint32_t anchor, uint32_t other, bool similar) {
    std::map<uint32_t, bool>& others = judgements[anchor];
    if (others.size() < kMaxJudgedPerAnchor) others.emplace(other, similar);
  };
  for (const JudgedPair& pair : supervision.pairs) {
    add(pair.anchor, pair.other, pair.similar);
  }
  for (const JudgedTriplet& triplet : supervision.triplets) {
    add(triplet.anchor, triplet.nearer, true);
    add(triplet.anchor, triplet.farther, false);
  }
  return judgements;
}

}  // namespace

absl::StatusOr<Referee> Referee::Make(const Examples& examples,
                                      const Baselines& baselines,
                                      const Supervision& withheld,
                                      const Supervision& known,
                                      const Limits& limits,
                                      const Workers& workers) {
  Referee referee;
  referee.ChooseJudged(examples, withheld, limits);
  if (!withheld.labelled.empty() &&
      withheld.labelled.size() >= referee.anchor_count()) {
    referee = Referee();
    referee.ChooseLabelled(examples, withheld, limits);
  }
  if (referee.anchors_.empty()) return referee;

  const auto rank = [&](const Model& model) {
    return Ranking::Make(RankerOf(model, examples), referee.anchors_,
                         referee.corpus_, workers);
  };
  ASSIGN_OR_RETURN(referee.raw_, rank(*baselines.raw));
  if (!baselines.untrained()) {
    ASSIGN_OR_RETURN(referee.live_, rank(*baselines.live));
  }
  if (referee.measure_ == Measure::kPrecision) {
    for (size_t a = 0; a < referee.anchor_count(); ++a) {
      for (const uint32_t result : referee.raw_.Top(a, kTop)) {
        referee.known_pairs_.push_back({referee.anchors_[a],
                                        referee.corpus_[result],
                                        referee.SameLabel(a, result)});
      }
    }
    return referee;
  }
  referee.InterpretJudgements();
  if (referee.judged_near_top_) referee.AddMentions(known);
  referee.links_ = Links(examples.size(), known);
  return referee;
}

void Referee::ChooseLabelled(const Examples& examples,
                             const Supervision& withheld,
                             const Limits& limits) {
  measure_ = Measure::kPrecision;
  labels_ = examples.labels;
  for (const LabelledRow& item : withheld.labelled)
    anchors_.push_back(item.row);
  for (uint32_t row = 0; row < labels_.size(); ++row) {
    if (labels_[row] != Examples::kNoLabel) corpus_.push_back(row);
  }
  SortByKey(examples, anchors_);
  SortByKey(examples, corpus_);
  anchors_.resize(std::min(anchors_.size(), limits.anchors));
  // The anchors have the least keys, and training has seen only the others.
  corpus_.erase(corpus_.begin(),
                corpus_.end() - std::min(corpus_.size(), limits.corpus));
}

void Referee::ChooseJudged(const Examples& examples,
                           const Supervision& withheld, const Limits& limits) {
  const auto judgements = JudgementsByAnchor(withheld);
  for (const auto& [anchor, others] : judgements) anchors_.push_back(anchor);
  SortByKey(examples, anchors_);
  anchors_.resize(std::min(anchors_.size(), limits.anchors));

  absl::flat_hash_map<uint32_t, uint32_t> positions;
  const auto include = [&](uint32_t row) {
    if (positions.emplace(row, 0).second) corpus_.push_back(row);
  };
  for (const uint32_t anchor : anchors_) {
    for (const auto& [other, similar] : judgements.at(anchor)) include(other);
  }
  std::vector<uint32_t> items(examples.item_count);
  std::iota(items.begin(), items.end(), 0);
  SortByKey(examples, items);
  for (; !items.empty() && corpus_.size() < limits.corpus; items.pop_back()) {
    include(items.back());
  }
  SortByKey(examples, corpus_);
  rows_represented_ =
      std::max(1.0, static_cast<double>(examples.collection_size) /
                        static_cast<double>(corpus_.size()));
  for (uint32_t i = 0; i < corpus_.size(); ++i) positions[corpus_[i]] = i;

  for (const uint32_t anchor : anchors_) {
    std::vector<Judged>& judged = judged_.emplace_back();
    for (const auto& [other, similar] : judgements.at(anchor)) {
      judged.push_back({positions.at(other), similar});
      known_pairs_.push_back({anchor, other, similar});
    }
  }
}

// Tells from the baselines' ranks whether the pairs were search results.
void Referee::InterpretJudgements() {
  std::vector<float> depths[2];  // Indexed by "is similar".
  for (size_t a = 0; a < anchor_count(); ++a) {
    for (const auto& [result, similar] : judged_[a]) {
      size_t rank = raw_.RankOf(a, result);
      if (live_) rank = std::min(rank, live_->RankOf(a, result));
      depths[similar].push_back(static_cast<float>(rank));
    }
  }
  if (!depths[false].empty()) {
    judged_both_ways_ = !depths[true].empty();
    judged_near_top_ = Quantile(depths[false], 0.5) <= kResultDepth;
    return;
  }
  // Similar pairs alone. If they were picked from a baseline's results, as
  // clicks are, no other model can rank them as well, but the results passed
  // over can stand in as dissimilar.
  const Ranking* proposers[2] = {&raw_, live_ ? &*live_ : &raw_};
  const auto depth = static_cast<size_t>(Quantile(depths[true], 0.95));
  if (depth > 2 * kTop) {
    measure_ = Measure::kSimilarRank;
    return;
  }
  judged_near_top_ = true;
  for (size_t a = 0; a < anchor_count(); ++a) {
    // The anchor's proposer is the model that has its pairs nearest the top.
    const auto deepest = [&](const Ranking* ranking) {
      size_t rank = 0;
      for (const Judged& judged : judged_[a]) {
        rank = std::max(rank, ranking->RankOf(a, judged.result));
      }
      return rank;
    };
    const Ranking* proposer = std::ranges::min(proposers, {}, deepest);
    if (deepest(proposer) > 2 * kTop) continue;
    for (const uint32_t result : proposer->Top(a, depth)) {
      if (!IsJudged(a, result)) judged_[a].push_back({result, false});
    }
  }
}

// Two items have one judgement, so where each is a result of the other, it may
// have been filed under the other. Training never sees such a pair either.
void Referee::AddMentions(const Supervision& known) {
  absl::flat_hash_map<uint32_t, size_t> anchor_of_row;
  absl::flat_hash_map<uint32_t, uint32_t> result_of_row;
  for (size_t a = 0; a < anchor_count(); ++a) anchor_of_row[anchors_[a]] = a;
  for (uint32_t i = 0; i < corpus_.size(); ++i) result_of_row[corpus_[i]] = i;
  for (const JudgedPair& pair : known.pairs) {
    const auto anchor = anchor_of_row.find(pair.other);
    const auto result = result_of_row.find(pair.anchor);
    if (anchor == anchor_of_row.end() || result == result_of_row.end())
      continue;
    std::vector<Judged>& judged = judged_[anchor->second];
    std::erase_if(judged,
                  [&](Judged other) { return other.result == result->second; });
    if (judged.size() < kMaxJudgedPerAnchor) {
      judged.push_back({result->second, pair.similar});
    }
  }
}

PerContender<const Ranking*> Referee::Rankings(const Ranking& candidate) const {
  return {&raw_, live_ ? &*live_ : &raw_, &candidate};
}

absl::StatusOr<Assessment> Referee::Assess(const Ranker& candidate,
                                           const Workers& workers) const {
  return Assess({&candidate, 1}, std::vector<size_t>(anchor_count()), workers);
}

absl::StatusOr<Assessment> Referee::Assess(std::span<const Ranker> candidates,
                                           std::span<const size_t> choices,
                                           const Workers& workers) const {
  ASSIGN_OR_RETURN(
      const Ranking ranking,
      Ranking::Make(candidates, choices, anchors_, corpus_, workers));
  if (measure_ == Measure::kPrecision) return ByLabels(ranking);
  return measure_ == Measure::kSimilarRank ? BySimilarRank(ranking)
                                           : ByRegression(ranking);
}

bool Referee::SameLabel(size_t anchor, uint32_t result) const {
  return labels_[corpus_[result]] == labels_[anchors_[anchor]];
}

Assessment Referee::ByLabels(const Ranking& candidate) const {
  Assessment assessment;
  for (size_t m = 0; m < kContenders; ++m) {
    std::vector<double> precisions(anchor_count());
    for (size_t a = 0; a < anchor_count(); ++a) {
      for (const uint32_t result : Rankings(candidate)[m]->Top(a, kTop)) {
        const double chance = SameLabel(a, result);
        precisions[a] += chance / kTop;
        if (m != kCandidate) continue;
        assessment.retrieved.push_back(
            {candidate.DistanceOf(a, result), chance});
      }
    }
    assessment.scores[m] = MeanEstimate(precisions);
    if (m != kCandidate) continue;
    // Precision alone rewards a model that is all right or all wrong for each
    // query, which a Brier score does not.
    for (double& p : precisions) p = (p + 1 - (1 - p) * (1 - p)) / 2;
    assessment.merit = MeanEstimate(precisions);
  }
  return assessment;
}

Assessment Referee::BySimilarRank(const Ranking& candidate) const {
  Assessment assessment;
  for (size_t m = 0; m < kContenders; ++m) {
    std::vector<double> scores(anchor_count());
    for (size_t a = 0; a < anchor_count(); ++a) {
      for (const Judged& judged : judged_[a]) {
        const size_t rank = Rankings(candidate)[m]->RankOf(a, judged.result);
        scores[a] += double{kTop} / static_cast<double>(kTop - 1 + rank);
      }
      scores[a] /= static_cast<double>(judged_[a].size());
    }
    assessment.scores[m] = MeanEstimate(scores);
  }
  assessment.merit = assessment.scores[kCandidate];
  return assessment;
}

bool Referee::IsJudged(size_t anchor, uint32_t result) const {
  return std::ranges::count(judged_[anchor], result, &Judged::result) > 0;
}

size_t Referee::RankOf(const Ranking& ranking, size_t anchor,
                       uint32_t result) const {
  const float distance = ranking.DistanceOf(anchor, result);
  const size_t judged =
      std::ranges::count_if(judged_[anchor], [&](Judged other) {
        return ranking.DistanceOf(anchor, other.result) <= distance;
      });
  const size_t unjudged = ranking.RankOf(anchor, result) - judged;
  if (thinly_sampled() && !IsJudged(anchor, result)) return unjudged;
  return judged +
         std::lround(static_cast<double>(unjudged) * rows_represented_);
}

std::vector<uint32_t> Referee::TopResults(const Ranking& ranking,
                                          size_t anchor) const {
  if (!thinly_sampled()) return ranking.Top(anchor, kTop);
  std::vector<uint32_t> top =
      ranking.Top(anchor, kTop + judged_[anchor].size());
  std::erase_if(top, [&](uint32_t result) { return IsJudged(anchor, result); });
  top.resize(std::min(kTop, top.size()));
  return top;
}

std::vector<RankedResults> Referee::RankResults(
    const Ranking& candidate) const {
  const PerContender<const Ranking*> rankings = Rankings(candidate);
  std::vector<RankedResults> ranked(anchor_count());
  for (size_t a = 0; a < anchor_count(); ++a) {
    std::vector<uint32_t> seen;
    const auto position_of = [&](uint32_t result) {
      const size_t position = std::ranges::find(seen, result) - seen.begin();
      if (position == seen.size()) {
        seen.push_back(result);
        const size_t raw = RankOf(raw_, a, result);
        ranked[a].results.push_back(
            {.ranks = {raw, live_ ? RankOf(*live_, a, result) : raw,
                       RankOf(candidate, a, result)},
             .distance = candidate.DistanceOf(a, result),
             .link = links_.Between(anchors_[a], corpus_[result])});
      }
      return position;
    };
    for (const auto& [result, similar] : judged_[a]) {
      const size_t position = position_of(result);
      ranked[a].results[position].similar = similar;
    }
    for (size_t m = 0; m < kContenders; ++m) {
      for (const uint32_t result : TopResults(*rankings[m], a)) {
        ranked[a].top[m].push_back(position_of(result));
      }
    }
  }
  return ranked;
}

Assessment Referee::ByRegression(const Ranking& candidate) const {
  const std::vector<RankedResults> ranked = RankResults(candidate);
  const Relevance relevance =
      EstimateRelevance(ranked, {!live_, judged_near_top_});
  Assessment assessment{.scores = relevance.precision, .auc = relevance.auc};
  // Between challengers the AUC is the steadier guide. It underrates one that
  // stays close to the proposer, which the precision makes up for.
  assessment.merit =
      Blend(assessment.scores[kCandidate], *assessment.auc, 0.75);
  assessment.merit.allowance = 0;
  if (!judged_near_top_ || !judged_both_ways_) return assessment;
  for (size_t a = 0; a < anchor_count(); ++a) {
    const auto& [results, top] = ranked[a];
    if (thinly_sampled()) {
      // The sample's nearest rows are farther than the collection's would be.
      for (const auto& [result, similar] : judged_[a]) {
        assessment.retrieved.push_back(
            {candidate.DistanceOf(a, result), similar ? 1.0 : 0.0});
      }
      continue;
    }
    for (size_t i = 0; i < top[kCandidate].size(); ++i) {
      assessment.retrieved.push_back(
          {results[top[kCandidate][i]].distance, relevance.chances[a][i]});
    }
  }
  return assessment;
}

}  // namespace nearbound::learner
