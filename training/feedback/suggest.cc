// What teaches most is a large group of similar items, since every two members
// make a pair. So suggestions grow groups: most ask whether a new item belongs
// with the nearest judged one, and the rest whether two groups are one.

#include "training/feedback/suggest.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "base/status.h"
#include "training/fit/fit.h"
#include "training/gate/ranking.h"
#include "training/groups.h"
#include "training/select/recipes.h"

namespace nearbound::learner {
namespace {

constexpr double kMergeShare = 0.3;
// New items considered for each one suggested. Choosing harder than this yields
// mostly dissimilar pairs, which teach less.
constexpr double kOversampling = 1.5;
// Hubs are the items that others are paired with. Where too few have been
// judged, random ones make up this many for each suggestion.
constexpr double kHubsPerSuggestion = 0.5;
constexpr size_t kMaxHubs = 5000;

struct Question {
  double priority;  // The greatest is asked first.
  uint32_t anchor;
  uint32_t other;
};

struct Hit {
  uint32_t row;
  float distance;
};

class Suggester {
 public:
  Suggester(const Examples& examples, Ranker ranker, const Workers& workers)
      : examples_(examples),
        ranker_(std::move(ranker)),
        workers_(workers),
        groups_(examples.size(), UsableSupervision(examples)),
        judged_(examples.size()) {
    for (const JudgedPair& pair : examples.pairs) {
      taken_.insert(std::minmax(pair.anchor, pair.other));

      judged_[pair.anchor] = true;
      judged_[pair.other] = true;
    }
  }

  absl::StatusOr<std::vector<RowPair>> Suggest(size_t count,
                                               Random& random) && {
    std::vector<uint32_t> items(examples_.item_count);
    std::iota(items.begin(), items.end(), 0);
    std::ranges::shuffle(items, random);

    // A judgement that names a held-out anchor is lost to training, so no row
    // that could be one becomes a hub.
    std::vector<uint32_t> hubs;
    for (const uint32_t row : items) {
      if (judged_[row] && !WouldBeHeldOut(examples_.keys[row]) &&
          hubs.size() < kMaxHubs) {
        hubs.push_back(row);
      }
    }
    std::vector<uint32_t> unjudged = items;
    std::erase_if(unjudged, [&](uint32_t row) { return judged_[row]; });
    for (; !unjudged.empty() && hubs.size() < kHubsPerSuggestion * count;
         unjudged.pop_back()) {
      if (!WouldBeHeldOut(examples_.keys[unjudged.back()])) {
        hubs.push_back(unjudged.back());
      }
    }
    unjudged.resize(std::min<size_t>(unjudged.size(), kOversampling * count));

    ASSIGN_OR_RETURN(const std::vector<Question> merges, Merges(hubs));
    ASSIGN_OR_RETURN(const std::vector<Question> joins, Joins(unjudged, hubs));
    Ask(merges, static_cast<size_t>(kMergeShare * count));
    Ask(joins, count);
    Ask(merges, count);
    if (asked_.size() < count) {
      items.resize(std::min<size_t>(items.size(), 400));
      ASSIGN_OR_RETURN(const std::vector<Question> rest, AnyPairs(items));
      Ask(rest, count);
    }
    // So that the first part of the list is a fair sample of it.
    std::ranges::shuffle(asked_, random);
    return std::move(asked_);
  }

 private:
  // Whether the answer follows from what is known.
  bool Settled(uint32_t a, uint32_t b) const {
    return groups_.Together(a, b) || groups_.Apart(a, b);
  }

  absl::StatusOr<std::vector<std::vector<Hit>>> Nearest(
      std::span<const uint32_t> rows, std::span<const uint32_t> corpus,
      size_t k) const {
    constexpr size_t kRowsAtOnce = 2000;
    std::vector<std::vector<Hit>> nearest;
    for (size_t first = 0; first < rows.size(); first += kRowsAtOnce) {
      const auto part =
          rows.subspan(first, std::min(kRowsAtOnce, rows.size() - first));
      ASSIGN_OR_RETURN(const Ranking ranking,
                       Ranking::Make(ranker_, part, corpus,
                                     Ranking::Keep::kDistances, workers_));
      for (size_t i = 0; i < part.size(); ++i) {
        std::vector<Hit>& hits = nearest.emplace_back();
        for (const uint32_t j : ranking.Top(i, k)) {
          hits.push_back({corpus[j], ranking.DistanceOf(i, j)});
        }
      }
    }
    return nearest;
  }

  // Groups whose members are often each other's nearest hubs, for their size.
  absl::StatusOr<std::vector<Question>> Merges(
      const std::vector<uint32_t>& hubs) const {
    ASSIGN_OR_RETURN(const auto nearest, Nearest(hubs, hubs, 5));
    std::vector<int> sizes(examples_.size());
    for (const uint32_t hub : hubs) ++sizes[groups_.group(hub)];
    float farthest = std::numeric_limits<float>::min();
    for (const std::vector<Hit>& hits : nearest) {
      if (!hits.empty()) farthest = std::max(farthest, hits.back().distance);
    }
    std::map<RowPair, Question> links;
    for (size_t i = 0; i < hubs.size(); ++i) {
      for (const auto& [other, distance] : nearest[i]) {
        if (Settled(hubs[i], other)) continue;
        const RowPair groups = groups_.GroupsOf(hubs[i], other);
        const double far = distance / farthest;
        links.try_emplace(groups, Question{0, hubs[i], other})
            .first->second.priority +=
            (1 - far * far / 2) /
            std::min(sizes[groups.first], sizes[groups.second]);
      }
    }
    std::vector<Question> questions;
    questions.reserve(links.size());
    for (const auto& [groups, question] : links) questions.push_back(question);
    return questions;
  }

  // Each newcomer with its nearest hub; first those with another group close
  // behind.
  absl::StatusOr<std::vector<Question>> Joins(
      const std::vector<uint32_t>& newcomers,
      const std::vector<uint32_t>& hubs) const {
    ASSIGN_OR_RETURN(const auto nearest, Nearest(newcomers, hubs, 30));
    std::vector<Question> questions;
    for (size_t i = 0; i < newcomers.size(); ++i) {
      const std::vector<Hit>& hits = nearest[i];
      if (hits.empty()) continue;
      const auto rival = std::ranges::find_if(hits, [&](const Hit& hit) {
        return !groups_.Together(hit.row, hits.front().row);
      });
      const double doubt = rival == hits.end() || rival->distance == 0
                               ? 0
                               : hits.front().distance / rival->distance;
      questions.push_back({doubt, newcomers[i], hits.front().row});
    }
    return questions;
  }

  // For a collection too small to fill the list otherwise: nearest first.
  absl::StatusOr<std::vector<Question>> AnyPairs(
      const std::vector<uint32_t>& rows) const {
    ASSIGN_OR_RETURN(const auto nearest, Nearest(rows, rows, rows.size()));
    std::vector<Question> questions;
    for (size_t i = 0; i < rows.size(); ++i) {
      for (const auto& [other, distance] : nearest[i]) {
        questions.push_back({-distance, rows[i], other});
      }
    }
    return questions;
  }

  // Adds the most urgent until `count` have been asked in all.
  void Ask(std::vector<Question> questions, size_t count) {
    std::ranges::stable_sort(questions, std::greater(), &Question::priority);
    const auto vectors = VectorsOf(examples_);
    for (const auto& [priority, anchor, other] : questions) {
      if (asked_.size() >= count) return;
      if (vectors.row(anchor) != vectors.row(other) &&
          taken_.insert(std::minmax(anchor, other)).second) {
        asked_.emplace_back(anchor, other);
      }
    }
  }

  const Examples& examples_;
  const Ranker ranker_;
  const Workers& workers_;
  const GroupGraph groups_;
  std::vector<bool> judged_;
  absl::flat_hash_set<RowPair> taken_;
  std::vector<RowPair> asked_;
};

// The default distance, briefly fitted, which is a far better guide than model
// 0.
absl::StatusOr<std::shared_ptr<const Model>> QuickModel(
    const Examples& examples, const Model& raw, uint64_t seed,
    const Workers& workers) {
  const Supervision usable = UsableSupervision(examples);
  const Supervision kept = HoldOut(examples, usable).kept;
  const BatchSource source(examples, kept);
  const Recipe recipe =
      OpeningRecipes(SituationOf(examples, raw, source, {.dot_product = false}))
          .front()
          .recipe;
  Starts starts(examples, usable.rows, raw.parameters().normalize_input, seed);
  ASSIGN_OR_RETURN(const StartingPoint start,
                   starts.For(recipe, source, workers));
  Fit fit(recipe, start, source, seed);
  RETURN_IF_ERROR(fit.RunUntil(100, workers));
  return Model::Create(fit.network().Export());
}

}  // namespace
}  // namespace nearbound::learner

namespace nearbound {

absl::StatusOr<std::vector<Suggestion>> SuggestPairs(const Examples& examples,
                                                     const Baselines& baselines,
                                                     size_t count,
                                                     uint64_t seed,
                                                     const Workers& workers) {
  if (count == 0 || count > kMaxSuggestions) {
    return InvalidArgument("%d suggestions were asked for; ask for 1 to %d",
                           count, kMaxSuggestions);
  }
  std::vector<Suggestion> suggestions;
  if (examples.item_count < 2) return suggestions;

  std::shared_ptr<const Model> guide = baselines.live;
  if (baselines.untrained()) {
    ASSIGN_OR_RETURN(
        guide, learner::QuickModel(examples, *baselines.raw, seed, workers));
  }
  learner::Random random(seed);
  ASSIGN_OR_RETURN(
      const auto pairs,
      learner::Suggester(examples,
                         AsMetric(learner::RankerOf(*guide, examples)), workers)
          .Suggest(count, random));
  const std::vector<float> distances =
      learner::ExactDistances(*baselines.live, examples, pairs);
  for (size_t i = 0; i < pairs.size(); ++i) {
    suggestions.push_back({pairs[i].first, pairs[i].second, distances[i]});
  }
  return suggestions;
}

}  // namespace nearbound
