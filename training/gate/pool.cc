#include "training/gate/pool.h"

#include <algorithm>
#include <cmath>

namespace nearbound::learner {

Chances JudgedChances(const std::vector<Pool>& pools) {
  Chances chances(pools.size());
  for (size_t a = 0; a < pools.size(); ++a) {
    for (const Pool::Result& result : pools[a].results) {
      chances[a].push_back(result.chance());
    }
  }
  return chances;
}

QueryScore ScoreQuery(const Pool& pool, const std::vector<double>& chances,
                      size_t contender) {
  auto matches = static_cast<double>(pool.unpooled_matches);
  for (size_t i = 0; i < chances.size(); ++i) {
    matches += chances[i] * pool.results[i].copies;
  }
  const std::vector<uint32_t>& top = pool.top[contender];
  double gain = 0;
  double ideal = 0;
  for (size_t i = 0; i < kTop; ++i) {
    const double discount = 1 / std::log2(i + 2);
    if (i < top.size()) gain += discount * chances[top[i]];
    ideal += discount * std::clamp(matches - static_cast<double>(i), 0.0, 1.0);
  }
  return {std::min(matches, 1.0), std::min(gain / std::max(ideal, 1.0), 1.0),
          top.empty() ? 0 : chances[top[0]]};
}

QueryScore MeanScore(const std::vector<Pool>& pools, const Chances& chances,
                     size_t contender, const AnchorFilter& use) {
  QueryScore sum;
  for (size_t a = 0; a < pools.size(); ++a) {
    if (!use(a)) continue;
    const QueryScore score = ScoreQuery(pools[a], chances[a], contender);
    sum.weight += score.weight;
    sum.ndcg += score.ndcg;
    sum.first_hit += score.first_hit;
  }
  if (sum.weight == 0) return {};
  return {1, sum.ndcg / sum.weight, sum.first_hit / sum.weight};
}

}  // namespace nearbound::learner
