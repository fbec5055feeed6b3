// Ways to put two models' results for one query before a person, so that
// neither is favoured. Each ranking is ids, nearest first.
#pragma once

#include <cstddef>
#include <optional>
#include <random>
#include <span>
#include <string_view>
#include <vector>

namespace nearbound {

using RankedIds = std::span<const std::string_view>;

struct Drafted {
  std::string_view id;
  int credit;  // For a click: above 0 to the candidate, below 0 to the live
               // model.
};

// Up to `k` results by team draft (Radlinski, Kurup and Joachims, 2008). In
// each round both models pick their best result that is left, and a coin orders
// the two. A result that both would pick is credited to neither.
std::vector<Drafted> Interleave(RankedIds live, RankedIds candidate, size_t k,
                                std::mt19937_64& random);

// A result that each model ranks higher than the other does.
struct Disagreement {
  std::string_view of_live;
  std::string_view of_candidate;
};

// Draws each result, and whether the query is asked about at all, in proportion
// to what the result's move is worth in DCG. So the candidate's is the likelier
// to be similar exactly if the candidate has the higher DCG.
std::optional<Disagreement> DrawDisagreement(RankedIds live,
                                             RankedIds candidate,
                                             std::mt19937_64& random);

}  // namespace nearbound
