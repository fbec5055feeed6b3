#include "training/suggest.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "base/status.h"
#include "training/features.h"
#include "training/neighbors.h"
#include "training/ranking.h"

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
  constexpr size_t kPoolRows = 12'000;
  constexpr size_t kDepth = 30;
  absl::flat_hash_set<std::pair<uint32_t, uint32_t>> taken;
  for (const JudgedPair& pair : examples.pairs) {
    taken.insert(std::minmax(pair.anchor, pair.other));
  }
  Random random(seed);
  std::vector<uint32_t> pool(examples.item_count);
  std::iota(pool.begin(), pool.end(), 0);
  pool = SampleOf(std::move(pool), kPoolRows, random);
  const Matrix embedded = RankerOf(*baselines.live, examples).embed(pool);
  ASSIGN_OR_RETURN(
      auto nearest,
      NearestRows(embedded, std::min(count, pool.size()), kDepth, workers));
  for (std::vector<uint32_t>& others : nearest)
    std::ranges::shuffle(others, random);
  std::vector<Suggestion> suggestions;
  for (size_t turn = 0; turn < kDepth; ++turn) {
    for (size_t i = 0; i < nearest.size() && suggestions.size() < count; ++i) {
      if (turn >= nearest[i].size()) continue;
      const uint32_t j = nearest[i][turn];
      if (!taken.insert(std::minmax(pool[i], pool[j])).second) continue;
      suggestions.push_back(
          {pool[i], pool[j],
           baselines.live->distance()(embedded[i], embedded[j])});
    }
  }
  return suggestions;
}

}  // namespace nearbound
