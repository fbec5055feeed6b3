#include "training/clicks/interpret.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/status.h"
#include "training/clicks/click_model.h"
#include "training/clicks/favorites.h"
#include "training/clicks/skipped.h"
#include "training/gate/ranking.h"

namespace nearbound::learner {
namespace {

// A click says less than this only on an item that is clicked for any query.
constexpr float kMinEvidence = 0.5F;
// A skipped result is learned from as dissimilar below this chance of a match.
constexpr float kMaxMismatchChance = 0.2F;

// The searches, as the click model takes them.
struct Log {
  void Add(const Examples& examples, const ClickedSearch& search) {
    const auto vectors = VectorsOf(examples);
    uint8_t since_click = 0;
    uint32_t last_clicked = 0;
    for (size_t rank = 0; rank < search.shown.size(); ++rank) {
      const auto [row, clicked] = search.shown[rank];
      if (row != ClickedSearch::kGone &&
          vectors.row(row) != vectors.row(search.query)) {
        const auto [place, added] =
            places.try_emplace({search.query, row}, pairs.size());
        if (added) {
          pairs.push_back(place->first);
          first_versions.push_back(search.model_version);
        }
        int64_t& version = first_versions[place->second];
        version = std::min(version, search.model_version);
        impressions.push_back(
            {place->second,
             static_cast<uint8_t>(std::min<size_t>(rank, UINT8_MAX)),
             since_click, clicked, last_clicked});
        if (clicked) {
          last_clicked = place->second;
          since_click = 1;
          continue;
        }
      }
      since_click += since_click > 0;
    }
  }

  ShownPair Shown(size_t pair, const Belief& belief) const {
    return {pairs[pair].first,
            pairs[pair].second,
            belief,
            {JudgementSource::kClicks, first_versions[pair]}};
  }

  std::vector<Impression> impressions;
  std::vector<RowPair> pairs;  // Each query and result once.
  std::vector<int64_t> first_versions;
  absl::flat_hash_map<RowPair, uint32_t> places;
};

// Under each baseline: how near a result is, with its keywords, and how much
// nearer than its query's median result and than the nearest other one.
absl::StatusOr<Eigen::MatrixXd> FeaturesOf(const Examples& examples,
                                           const Baselines& baselines,
                                           std::span<const RowPair> pairs,
                                           const Workers& workers) {
  constexpr size_t kSignals = 3;
  constexpr size_t kBlock = 2000;
  std::vector<const Model*> models = {baselines.raw.get()};
  if (!baselines.untrained()) models.push_back(baselines.live.get());
  std::map<uint32_t, std::vector<size_t>> by_query;
  for (size_t p = 0; p < pairs.size(); ++p) {
    by_query[pairs[p].first].push_back(p);
  }
  Eigen::MatrixXd features(pairs.size(), kSignals * models.size());
  std::vector<float> distances(pairs.size());
  const std::vector<float> matches = KeywordMatches(examples, pairs);
  for (size_t m = 0; m < models.size(); ++m) {
    RETURN_IF_ERROR(workers.ParallelFor(
        pairs.size(), kBlock, [&](size_t begin, size_t end, int) {
          std::ranges::copy(ExactDistances(*models[m], examples,
                                           pairs.subspan(begin, end - begin)),
                            distances.begin() + begin);
        }));
    for (size_t p = 0; p < pairs.size(); ++p)
      distances[p] =
          MixedDistance(distances[p], matches[p], models[m]->keyword_weight());
    for (auto& [query, own] : by_query) {
      std::ranges::stable_sort(own, {}, [&](size_t p) { return distances[p]; });
      const float median = distances[own[own.size() / 2]];
      for (const size_t p : own) {
        const size_t rival = p == own[0] && own.size() > 1 ? own[1] : own[0];
        features.block<1, kSignals>(p, kSignals * m) << -distances[p],
            median - distances[p], distances[rival] - distances[p];
      }
    }
  }
  return features;
}

// A pair is learned from only if its own clicks agree with the conclusion.
// Otherwise the learner would be taught the baselines' opinions.
std::optional<bool> Conclusion(const Belief& belief) {
  if (belief.evidence > kMinEvidence && belief.chance > 0.5F) return true;
  if (belief.evidence < 0 && belief.chance < kMaxMismatchChance) return false;
  return std::nullopt;
}

void AddBeliefs(const Log& log, std::span<const Belief> beliefs,
                Supervision& supervision) {
  absl::flat_hash_set<RowPair> judged;
  for (const JudgedPair& pair : supervision.pairs) {
    judged.insert(std::minmax(pair.anchor, pair.other));
  }
  absl::flat_hash_set<RowPair> concluded;
  for (size_t p = 0; p < log.pairs.size(); ++p) {
    const auto [query, result] = log.pairs[p];
    const RowPair ends = std::minmax(query, result);
    if (judged.contains(ends)) continue;
    supervision.shown.push_back(log.Shown(p, beliefs[p]));
    const std::optional<bool> similar = Conclusion(beliefs[p]);
    if (similar && concluded.insert(ends).second) {
      supervision.pairs.push_back(
          {query, result, *similar, supervision.shown.back().provenance});
    }
  }
}

absl::StatusOr<ClickFit> Fit(const Examples& examples,
                             const Baselines& baselines, const Log& log,
                             const Workers& workers) {
  std::vector<uint32_t> queries(log.pairs.size());
  std::vector<uint32_t> items(log.pairs.size());
  for (size_t p = 0; p < log.pairs.size(); ++p)
    std::tie(queries[p], items[p]) = log.pairs[p];
  ASSIGN_OR_RETURN(const Eigen::MatrixXd features,
                   FeaturesOf(examples, baselines, log.pairs, workers));
  return FitClickModel(log.impressions, queries, items, features, workers);
}

// Fits take the pairs at their word. Scores must not, or they would favour the
// model that put the clicked results where people look.
absl::Status ScoreAsClicks(const Examples& examples, const Baselines& baselines,
                           Supervision& supervision, const Workers& workers) {
  ASSIGN_OR_RETURN(
      const std::vector<ClickedSearch> searches,
      SearchesBehindMatches(examples, baselines, supervision, workers));
  Log log;
  for (const ClickedSearch& search : searches) log.Add(examples, search);
  if (log.impressions.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const ClickFit fit, Fit(examples, baselines, log, workers));
  for (size_t p = 0; p < log.pairs.size(); ++p) {
    supervision.shown.push_back(log.Shown(p, fit.beliefs[p]));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Interpretation> Interpret(const Examples& examples,
                                         const Baselines& baselines,
                                         const Workers& workers) {
  Interpretation result{UsableSupervision(examples)};
  Supervision& supervision = result.supervision;
  TrainingCounts& counts = result.counts;
  counts.skipped_judgements = examples.pairs.size() + examples.triplets.size() -
                              supervision.judgement_count();
  ASSIGN_OR_RETURN(const std::vector<ClickedSearch> rebuilt,
                   RebuildSearches(examples, baselines, supervision, workers));
  counts.stray_clicks = RemoveFavorites(examples, *baselines.live, supervision);

  Log log;
  for (const auto* searches : {&examples.searches, &rebuilt}) {
    for (const ClickedSearch& search : *searches) log.Add(examples, search);
    counts.searches += searches->size();
  }
  counts.clicks =
      std::ranges::count(log.impressions, true, &Impression::clicked);
  if (counts.clicks == 0) {
    RETURN_IF_ERROR(ScoreAsClicks(examples, baselines, supervision, workers));
    return result;
  }
  ASSIGN_OR_RETURN(const ClickFit fit, Fit(examples, baselines, log, workers));
  counts.stray_clicks += std::lround(fit.stray_clicks);
  AddBeliefs(log, fit.beliefs, supervision);
  return result;
}

}  // namespace nearbound::learner
