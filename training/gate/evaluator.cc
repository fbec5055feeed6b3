#include "training/gate/evaluator.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "training/gate/prediction_error.h"
#include "training/gate/relevance.h"

namespace nearbound::learner {
namespace {

// A judged result's vote on another falls with this power of their distance,
// and is 1 where they are as far apart as the other is from the query.
constexpr int kVotePower = 8;
constexpr float kMaxVote = 1000;
// Clicks with less evidence leave a pair out of a report's curves.
constexpr float kTellingEvidence = 1;

bool Everyone(size_t /*anchor*/) { return true; }

// `chances` gives those that the accepted queries alone would lead to.
template <typename ChancesOf>
void SetScores(const std::vector<Pool>& pools, const Chances& whole,
               const ChancesOf& chances, Assessment& assessment) {
  PerContender<Estimate>& first_hits = assessment.first_hits.emplace();
  for (size_t m = 0; m < kContenders; ++m) {
    const QueryScore mean = MeanScore(pools, whole, m, Everyone);
    assessment.scores[m].value = mean.ndcg;
    first_hits[m].value = mean.first_hit;
  }
  for (const AnchorFilter& fold : Folds(pools.size())) {
    const Chances& part = chances(fold);
    for (size_t m = 0; m < kContenders; ++m) {
      const QueryScore mean = MeanScore(pools, part, m, fold);
      assessment.scores[m].replicates.push_back(mean.ndcg);
      first_hits[m].replicates.push_back(mean.first_hit);
    }
  }
}

Assessment WithChances(const std::vector<Pool>& pools, const Chances& chances) {
  Assessment assessment;
  SetScores(
      pools, chances,
      [&](const AnchorFilter&) -> const Chances& { return chances; },
      assessment);
  return assessment;
}

Assessment BySimilarRank(const std::vector<Pool>& pools) {
  Assessment assessment;
  for (size_t m = 0; m < kContenders; ++m) {
    std::vector<double> scores;
    for (const Pool& pool : pools) {
      double sum = 0;
      double count = 0;
      for (const Pool::Result& result : pool.results) {
        if (!result.similar.value_or(false)) continue;
        sum += kTop / (kTop - 1 + double{result.ranks[m]});
        ++count;
      }
      if (count > 0) scores.push_back(sum / count);
    }
    assessment.scores[m] = MeanEstimate(scores);
  }
  return assessment;
}

// `chances`, with each prediction lowered by the deviation of its error. That
// grows with the result's depth, as the kinder of two models ranks it, unless a
// chain of judgements reaches it.
Chances Doubted(const std::vector<Pool>& pools, Chances chances, Contender one,
                Contender other) {
  for (size_t a = 0; a < pools.size(); ++a) {
    for (size_t i = 0; const Pool::Result& result : pools[a].results) {
      double& chance = chances[a][i++];
      if (result.observed() || result.chained || result.parted) continue;
      const double rank = std::min(result.ranks[one], result.ranks[other]);
      const double depth = std::max(rank / kTop, 1.0);
      chance /= chance + (1 - chance) * std::pow(depth, kErrorPerDepth);
    }
  }
  return chances;
}

// Predictions err together, so more queries would not shrink this.
double PredictionError(const std::vector<Pool>& pools, const Chances& chances) {
  const auto gain = [&](const Chances& with) {
    return MeanScore(pools, with, kCandidate, Everyone).ndcg -
           MeanScore(pools, with, kLive, Everyone).ndcg;
  };
  return std::abs(gain(chances) - gain(Doubted(pools, chances, kRaw, kLive)));
}

// A shown result counts as a match and as a mismatch, in the shares that its
// clicks alone give it. If distances said nothing, this would be 0.5 whatever
// the positions.
std::optional<Estimate> JudgedAuc(const std::vector<Pool>& pools) {
  struct Entry {
    float distance;
    size_t anchor;
    double match;
  };
  double matches = 0;
  double mismatches = 0;
  for (const Pool& pool : pools) {
    for (const Pool::Result& result : pool.results) {
      matches += result.chance();
      mismatches += result.observed() - result.chance();
    }
  }
  if (matches == 0 || mismatches == 0) return std::nullopt;
  std::vector<Entry> entries;
  for (size_t a = 0; a < pools.size(); ++a) {
    for (const Pool::Result& result : pools[a].results) {
      if (!result.observed()) continue;
      entries.push_back(
          {pools[a].Relative(result, kCandidate), a,
           matches / (matches + mismatches * std::exp(-result.evidence()))});
    }
  }
  std::ranges::sort(entries, {}, &Entry::distance);
  return Jackknife(pools.size(), [&](const AnchorFilter& use) {
    double nearer = 0;  // Matches so far.
    double others = 0;
    double area = 0;
    for (auto next = entries.begin(); next != entries.end();) {
      double tied_matches = 0;
      double tied_others = 0;
      const float distance = next->distance;
      const auto tied = next;
      next = std::find_if(tied + 1, entries.end(), [&](const auto& entry) {
        return entry.distance != distance;
      });
      for (const auto& entry : std::span(tied, next)) {
        if (!use(entry.anchor)) continue;
        tied_matches += entry.match;
        tied_others += 1 - entry.match;
      }
      area += tied_others * (nearer + tied_matches / 2);
      nearer += tied_matches;
      others += tied_others;
    }
    return nearer * others > 0 ? area / (nearer * others) : 0.5;
  });
}

// Clicks tell which results are likelier to match, but hardly how likely: few
// matches that are always clicked look like many that seldom are.
bool HasOnlyClicks(const Pool& pool) {
  return std::ranges::none_of(pool.results, [](const Pool::Result& result) {
    return result.similar.has_value();
  });
}

std::vector<Retrieved> CandidateResults(const std::vector<Pool>& pools,
                                        const Chances& chances) {
  // A confident prediction far down the ranking is the kind that misleads, so
  // each is doubted as far as it is confident.
  const Chances doubted = Doubted(pools, chances, kCandidate, kCandidate);
  std::vector<Retrieved> queries;
  for (size_t a = 0; a < pools.size(); ++a) {
    if (HasOnlyClicks(pools[a])) continue;
    Retrieved& query = queries.emplace_back();
    query.neighborhood = pools[a].neighborhood;
    for (const uint32_t i : pools[a].top[kCandidate]) {
      query.distances.push_back(pools[a].results[i].distances[kCandidate]);
      query.chances.push_back(
          std::lerp(chances[a][i], doubted[a][i], chances[a][i]));
    }
  }
  return queries;
}

}  // namespace

absl::StatusOr<Evaluator> Evaluator::Make(const Examples& examples,
                                          const Baselines& baselines,
                                          const Supervision& withheld,
                                          const Supervision& known,
                                          const TestSet::Limits& limits,
                                          const Workers& workers) {
  Evaluator evaluator;
  TestSet& set = evaluator.set_ =
      TestSet::Of(examples, *baselines.raw, withheld, known, limits);
  if (set.anchors.empty()) return evaluator;

  const auto rank = [&](const Model& model) {
    auto ranking =
        Ranking::Make(RankerOf(model, examples), set.anchors, set.corpus,
                      Ranking::Keep::kDistances, workers);
    for (size_t a = 0; ranking.ok() && a < set.anchors.size(); ++a) {
      set.FilterResults(a, a, *ranking);
    }
    return ranking;
  };
  ASSIGN_OR_RETURN(evaluator.raw_, rank(*baselines.raw));
  std::vector<const Ranking*> rankings = {&evaluator.raw_};
  if (!baselines.untrained()) {
    ASSIGN_OR_RETURN(Ranking live, rank(*baselines.live));
    rankings.push_back(&evaluator.live_.emplace(std::move(live)));
  }
  for (size_t a = 0; a < set.anchors.size(); ++a) {
    const auto add = [&](uint32_t result, bool similar) {
      evaluator.known_pairs_.push_back(
          {set.anchors[a], set.corpus[result], similar});
    };
    if (set.labelled()) {
      for (const uint32_t result : evaluator.raw_.Top(a, kTop)) {
        add(result, set.Answer(a, result).value_or(false));
      }
      continue;
    }
    for (const auto& [result, similar, clicks] : set.judged[a]) {
      if (!clicks || (similar ? 1 : -1) * clicks->evidence > kTellingEvidence) {
        add(result, similar);
      }
    }
  }

  const Judging& judging = evaluator.judging_ =
      InterpretJudgements(rankings, set);
  if (evaluator.predicts()) {
    evaluator.chains_ = Chains(examples.size(), known, set.anchors);
  }
  evaluator.query_count_ = set.anchors.size();
  if (judging.matches_from_search) {
    evaluator.measure_ = Measure::kEstimatedNdcg;
  } else {
    if (judging.matches_far) evaluator.measure_ = Measure::kSimilarRank;
    evaluator.query_count_ -= std::ranges::count(set.match_counts, 0);
  }
  return evaluator;
}

// What the anchor's other judged results say about this one.
void Evaluator::AddVotes(size_t anchor, uint32_t result,
                         const Ranking& candidate, size_t place,
                         Pool::Result& pooled) const {
  const GroupGraph& groups = chains_.For(anchor);
  const float gap = candidate.GapFromAnchor(place, result);
  for (const auto& [other, similar, clicks] : set_.judged[anchor]) {
    if (other == result) continue;
    const float ratio = gap / candidate.GapBetween(result, other);
    // Not a number, and so the most, if all three are one vector.
    const float vote = std::min<float>(kMaxVote, std::pow(ratio, kVotePower));
    pooled.votes += vote;
    pooled.similar_votes += vote * (clicks ? clicks->chance : similar);
    // A result that was merely not looked at starts no chain.
    if (clicks && similar != (clicks->evidence > 0)) continue;
    const uint32_t a = set_.corpus[result];
    const uint32_t b = set_.corpus[other];
    pooled.chained |= similar && groups.Together(a, b);
    pooled.parted |= similar ? groups.Apart(a, b) : groups.Together(a, b);
  }
}

// `place` is the anchor's in `candidate`.
Pool Evaluator::PoolOf(size_t anchor, const Ranking& candidate,
                       size_t place) const {
  const PerContender<std::pair<const Ranking*, size_t>> rankings = {
      {{&raw_, anchor},
       {live_ ? &*live_ : &raw_, anchor},
       {&candidate, place}}};
  Pool pool{.unpooled_matches = set_.match_counts[anchor]};
  absl::flat_hash_map<uint32_t, uint32_t> positions;
  const auto add = [&](uint32_t result) {
    const auto [entry, added] = positions.emplace(result, pool.results.size());
    if (!added) return entry->second;
    Pool::Result& pooled = pool.results.emplace_back();
    pooled.similar = set_.Answer(anchor, result);
    if (const auto* judged = set_.Find(anchor, result)) {
      pooled.clicks = judged->clicks;
    }
    if (!pooled.observed()) pooled.copies = set_.copies;
    pool.unpooled_matches -= pooled.similar.value_or(false);
    for (size_t m = 0; m < kContenders; ++m) {
      const auto [ranking, row] = rankings[m];
      pooled.distances[m] = ranking->DistanceOf(row, result);
      if (m == kLive && !live_) {
        pooled.ranks[m] = pooled.ranks[kRaw];
      } else if (predicts() || (!set_.labelled() && pooled.similar)) {
        pooled.ranks[m] = set_.RankInCollection(*ranking, row, anchor, result);
      }
    }
    if (predicts()) AddVotes(anchor, result, candidate, place, pooled);
    return entry->second;
  };

  if (!set_.labelled()) {
    for (const auto& judged : set_.judged[anchor]) add(judged.result);
  }
  for (size_t m = 0; m < kContenders; ++m) {
    const auto [ranking, row] = rankings[m];
    pool.units[m] = ranking->UnitOf(row);
    float depth = 0;
    for (const uint32_t result : ranking->Top(row, kPoolDepth)) {
      if (depth >= kPoolDepth) break;
      const uint32_t position = add(result);
      depth += pool.results[position].copies;
      pool.top[m].resize(std::min<size_t>(kPoolDepth, std::lround(depth)),
                         position);
    }
  }
  return pool;
}

absl::StatusOr<std::vector<Pool>> Evaluator::PoolResults(
    std::span<const Ranker> candidates, std::span<const size_t> choices,
    const Workers& workers) const {
  std::vector<Pool> pools(set_.anchors.size());
  for (size_t c = 0; c < candidates.size(); ++c) {
    std::vector<size_t> own;
    std::vector<uint32_t> rows;
    for (size_t a = 0; a < pools.size(); ++a) {
      if (!choices.empty() && choices[a] != c) continue;
      own.push_back(a);
      rows.push_back(set_.anchors[a]);
    }
    if (own.empty()) continue;
    ASSIGN_OR_RETURN(Ranking ranking,
                     Ranking::Make(candidates[c], rows, set_.corpus,
                                   Ranking::Keep::kEmbeddings, workers));
    RETURN_IF_ERROR(
        workers.ParallelFor(own.size(), 1, [&](size_t i, size_t, int) {
          const Neighborhood unfiltered = ranking.NeighborhoodOf(i);
          set_.FilterResults(own[i], i, ranking);
          pools[own[i]] = PoolOf(own[i], ranking, i);
          pools[own[i]].neighborhood = unfiltered;
        }));
  }
  return pools;
}

absl::StatusOr<Assessment> Evaluator::Assess(const Ranker& candidate,
                                             const Workers& workers) const {
  return Assess({&candidate, 1}, {}, workers);
}

absl::StatusOr<Assessment> Evaluator::Assess(std::span<const Ranker> candidates,
                                             std::span<const size_t> choices,
                                             const Workers& workers) const {
  ASSIGN_OR_RETURN(const std::vector<Pool> pools,
                   PoolResults(candidates, choices, workers));
  Chances chances = JudgedChances(pools);
  Assessment assessment;
  if (measure_ == Measure::kNdcg) assessment = WithChances(pools, chances);
  if (measure_ == Measure::kSimilarRank) assessment = BySimilarRank(pools);
  if (predicts()) {
    const RelevanceModel model(pools, !live_);
    chances = model.Predict();
    if (measure_ == Measure::kEstimatedNdcg) {
      SetScores(
          pools, chances,
          [&](const AnchorFilter& fold) { return model.Predict(fold); },
          assessment);
      assessment.scores[kCandidate].allowance = PredictionError(pools, chances);
      assessment.auc = JudgedAuc(pools);
    }
  }
  if (judging_.of_results) {
    assessment.retrieved = CandidateResults(pools, chances);
  }
  return assessment;
}

absl::StatusOr<Estimate> Evaluator::Merit(const Ranker& candidate,
                                          const Workers& workers) const {
  ASSIGN_OR_RETURN(const std::vector<Pool> pools,
                   PoolResults({&candidate, 1}, {}, workers));
  if (measure_ == Measure::kSimilarRank) {
    return BySimilarRank(pools).scores[kCandidate];
  }
  const bool estimated = measure_ == Measure::kEstimatedNdcg;
  const Chances chances =
      estimated
          ? Doubted(pools, RelevanceModel(pools, !live_).Predict(), kRaw, kLive)
          : JudgedChances(pools);
  if (set_.labelled()) {
    // The score alone rewards a model that is all right or all wrong for each
    // query, which a Brier score does not.
    std::vector<double> merits;
    for (size_t a = 0; a < pools.size(); ++a) {
      const QueryScore score = ScoreQuery(pools[a], chances[a], kCandidate);
      const double miss = 1 - score.ndcg;
      if (score.weight > 0) merits.push_back(1 - (miss + miss * miss) / 2);
    }
    return MeanEstimate(merits);
  }
  // Each candidate changes the predictions, and with them every model's score.
  // Only its gain compares with another's.
  const Chances judged = JudgedChances(pools);
  const Estimate score = Jackknife(pools.size(), [&](const AnchorFilter& use) {
    return MeanScore(pools, judged, kLive, use).ndcg +
           MeanScore(pools, chances, kCandidate, use).ndcg -
           MeanScore(pools, chances, kLive, use).ndcg;
  });
  // Between challengers the AUC is the steadier guide. It underrates one that
  // stays close to the model that found the pairs, which the score makes up
  // for.
  const std::optional<Estimate> auc =
      estimated && !judging_.few_matches ? JudgedAuc(pools) : std::nullopt;
  return auc ? Blend(score, *auc, 0.75) : score;
}

}  // namespace nearbound::learner
