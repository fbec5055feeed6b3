#include "training/feedback/disagreement.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nearbound {
namespace {

double Discount(size_t rank) { return 1 / std::log2(rank + 2); }

// How much more each result of `ours` is worth there than in `theirs`, or 0.
std::vector<double> Advantages(RankedIds ours, RankedIds theirs) {
  std::vector<double> advantages;
  for (size_t rank = 0; rank < ours.size(); ++rank) {
    const size_t other = std::ranges::find(theirs, ours[rank]) - theirs.begin();
    advantages.push_back(std::max(
        0.0, Discount(rank) - (other < theirs.size() ? Discount(other) : 0)));
  }
  return advantages;
}

}  // namespace

std::vector<Drafted> Interleave(RankedIds live, RankedIds candidate, size_t k,
                                std::mt19937_64& random) {
  std::vector<Drafted> drafted;
  const auto skip_drafted = [&](RankedIds& ranking) {
    while (!ranking.empty() &&
           std::ranges::count(drafted, ranking[0], &Drafted::id) > 0) {
      ranking = ranking.subspan(1);
    }
  };
  while (drafted.size() < k) {
    skip_drafted(live);
    skip_drafted(candidate);
    if (live.empty() && candidate.empty()) break;
    if (live.empty() || candidate.empty() || live[0] == candidate[0]) {
      drafted.push_back({live.empty() ? candidate[0] : live[0], 0});
      continue;
    }
    drafted.push_back({live[0], -1});
    drafted.push_back({candidate[0], 1});
    if (random() % 2 == 0) std::swap(drafted.back(), drafted.rbegin()[1]);
  }
  drafted.resize(std::min(k, drafted.size()));
  return drafted;
}

std::optional<Disagreement> DrawDisagreement(RankedIds live,
                                             RankedIds candidate,
                                             std::mt19937_64& random) {
  if (live.size() != candidate.size()) return std::nullopt;
  const std::vector<double> of_live = Advantages(live, candidate);
  const std::vector<double> of_candidate = Advantages(candidate, live);
  double most = 0;
  for (size_t rank = 0; rank < live.size(); ++rank) most += Discount(rank);
  // The two sides' advantages have one sum.
  if (std::uniform_real_distribution(0.0, most)(random) >=
      std::reduce(of_live.begin(), of_live.end())) {
    return std::nullopt;
  }
  const auto draw = [&](const std::vector<double>& weights) {
    return std::discrete_distribution<size_t>(weights.begin(),
                                              weights.end())(random);
  };
  return Disagreement{live[draw(of_live)], candidate[draw(of_candidate)]};
}

}  // namespace nearbound
