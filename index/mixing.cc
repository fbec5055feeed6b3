#include "index/mixing.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"

namespace nearbound {

KeywordQuery WeighKeywords(const State& state, std::string_view text) {
  std::vector<const Postings*> collection;
  collection.reserve(state.parts.size());
  for (const Part& part : state.parts)
    collection.push_back(&part.segment->postings);
  return {TermsOf(text, state.language), collection};
}

std::vector<Neighbor> MixResults(const State& state,
                                 std::span<const float> embedded,
                                 const KeywordQuery& keywords,
                                 float max_distance,
                                 std::vector<Neighbor> nearest,
                                 std::vector<Neighbor> by_keywords) {
  std::vector<Neighbor> all = std::move(nearest);
  std::ranges::move(by_keywords, std::back_inserter(all));
  const Model& model = *state.model;
  for (const Part& part : state.parts) {
    std::optional<KeywordScorer> scorer;
    for (Neighbor& neighbor : all) {
      const Row row = part.Find(neighbor.id);
      if (row == kAbsent) continue;
      if (!scorer) scorer.emplace(part.segment->postings, keywords);
      neighbor.distance =
          model.distance()(embedded, part.segment->vectors[row]);
      neighbor.match = scorer->MatchOf(row);
      neighbor.score = -MixedDistance(neighbor.distance, neighbor.match,
                                      model.keyword_weight());
    }
  }
  std::ranges::sort(all, RanksBefore);
  all.erase(std::unique(all.begin(), all.end(),
                        [](const Neighbor& a, const Neighbor& b) {
                          return a.id == b.id;
                        }),
            all.end());
  absl::flat_hash_set<std::string> groups;
  std::erase_if(all, [&](const Neighbor& neighbor) {
    return neighbor.distance > max_distance ||
           (!neighbor.group.empty() && !groups.insert(neighbor.group).second);
  });
  return all;
}

}  // namespace nearbound
