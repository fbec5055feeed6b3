#include "training/clicks/favorites.h"

#include <algorithm>
#include <map>
#include <set>

#include "training/gate/evaluate.h"
#include "training/gate/ranking.h"

namespace nearbound::learner {
namespace {

// A suspect has this many queries, and this many times the mean.
constexpr size_t kMinQueries = 8;
constexpr size_t kMinTimesTheMean = 4;
// Of matches against the same items with random queries, by distance.
constexpr double kMinUsualAuc = 0.9;
constexpr double kMaxFavoriteAuc = 0.8;
constexpr size_t kComparisons = 200;

// The chance that one of `matches` is nearer than its item is to any query.
double Nearness(const Examples& examples, const Model& model,
                std::span<const RowPair> matches,
                std::span<const uint32_t> queries) {
  Random random(0);
  std::vector<RowPair> pairs;
  for (size_t i = 0; i < kComparisons; ++i) {
    const RowPair match = matches[i * matches.size() / kComparisons];
    pairs.push_back(match);
    pairs.emplace_back(queries[random() % queries.size()], match.second);
  }
  std::vector<ScoredPair> scored;
  for (const float distance : ExactDistances(model, examples, pairs)) {
    scored.push_back({distance, scored.size() % 2 == 0});
  }
  return DescribePairs(scored).auc.value_or(0.5);
}

}  // namespace

size_t RemoveFavorites(const Examples& examples, const Model& live,
                       Supervision& supervision) {
  std::set<RowPair> distinct;
  for (const JudgedPair& pair : supervision.pairs) {
    if (pair.similar) distinct.emplace(pair.anchor, pair.other);
  }
  for (const JudgedTriplet& triplet : supervision.triplets) {
    distinct.emplace(triplet.anchor, triplet.nearer);
  }
  std::map<uint32_t, std::vector<RowPair>> by_item;
  for (const RowPair& match : distinct) by_item[match.second].push_back(match);

  const std::vector<uint32_t> queries = Anchors(supervision);
  std::set<uint32_t> favorites;
  std::vector<RowPair> others;
  for (const auto& [item, matches] : by_item) {
    if (matches.size() >= kMinQueries &&
        matches.size() * by_item.size() >= kMinTimesTheMean * distinct.size() &&
        Nearness(examples, live, matches, queries) < kMaxFavoriteAuc) {
      favorites.insert(item);
    } else {
      others.insert(others.end(), matches.begin(), matches.end());
    }
  }
  if (favorites.empty() ||
      Nearness(examples, live, others, queries) < kMinUsualAuc) {
    return 0;
  }
  return std::erase_if(supervision.pairs,
                       [&](const JudgedPair& pair) {
                         return pair.similar && favorites.contains(pair.other);
                       }) +
         std::erase_if(supervision.triplets, [&](const JudgedTriplet& triplet) {
           return favorites.contains(triplet.nearer);
         });
}

}  // namespace nearbound::learner
