// Mixes keywords with the distance.
#pragma once

#include <string_view>
#include <vector>

#include "index/shard.h"
#include "index/state.h"
#include "index/text/bm25.h"

namespace nearbound {

KeywordQuery WeighKeywords(const State& state, std::string_view text);

// Joins the `nearest` items and the best `by_keywords`, scores each of them in
// both ways, and returns them best first, with one item of each group.
std::vector<Neighbor> MixResults(const State& state,
                                 std::span<const float> embedded,
                                 const KeywordQuery& keywords,
                                 float max_distance,
                                 std::vector<Neighbor> nearest,
                                 std::vector<Neighbor> by_keywords);

}  // namespace nearbound
