#include "training/groups.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <tuple>

#include "absl/container/flat_hash_map.h"

namespace nearbound::learner {
namespace {

// Greedy additive edge contraction, a heuristic for correlation clustering.
class Contraction {
 public:
  Contraction(size_t row_count, const Supervision& supervision, bool wary)
      : wary_(wary),
        parents_(row_count),
        sizes_(row_count, 1),
        is_class_(row_count),
        votes_(row_count) {
    std::iota(parents_.begin(), parents_.end(), 0);
    absl::flat_hash_map<int32_t, uint32_t> classes;
    for (const auto& [row, label] : supervision.labelled) {
      parents_[row] = classes.try_emplace(label, row).first->second;
      is_class_[parents_[row]] = true;
    }
    for (const JudgedPair& pair : supervision.pairs) {
      Vote(Find(pair.anchor), Find(pair.other), pair.similar ? 1 : -1);
    }
  }

  std::vector<uint32_t> Run() && {
    while (!queue_.empty()) {
      const auto [votes, smallness, a, b] = queue_.top();
      queue_.pop();
      const auto current = votes_[a].find(b);
      if (current == votes_[a].end() || current->second != votes ||
          (is_class_[a] && is_class_[b]) || votes < VotesNeeded(a, b)) {
        continue;
      }
      if (smallness == Smallness(a, b)) {
        Merge(a, b);
      } else {
        queue_.emplace(votes, Smallness(a, b), a, b);
      }
    }
    for (uint32_t row = 0; row < parents_.size(); ++row) {
      parents_[row] = Find(row);
    }
    return std::move(parents_);
  }

 private:
  uint32_t Find(uint32_t row) {
    while (parents_[row] != row) row = parents_[row] = parents_[parents_[row]];
    return row;
  }

  // Among equal votes, small groups join first: by the time two large ones
  // meet, the pairs that speak against them have been counted.
  int Smallness(uint32_t a, uint32_t b) const {
    return -std::min(sizes_[a], sizes_[b]);
  }

  // Two large groups of one class would have many pairs between them, so a lone
  // one is likely a mistake, and a costly one.
  int VotesNeeded(uint32_t a, uint32_t b) const {
    return wary_ ? 1 + static_cast<int>(std::sqrt(-Smallness(a, b) / 5)) : 1;
  }

  void Vote(uint32_t a, uint32_t b, int votes) {
    if (a == b) return;
    const int total = votes_[b][a] = votes_[a][b] += votes;
    if (total > 0) queue_.emplace(total, Smallness(a, b), a, b);
  }

  void Merge(uint32_t a, uint32_t b) {
    if (votes_[a].size() < votes_[b].size()) std::swap(a, b);
    parents_[b] = a;
    sizes_[a] += sizes_[b];
    is_class_[a] = is_class_[a] || is_class_[b];
    for (const auto& [other, votes] : std::exchange(votes_[b], {})) {
      votes_[other].erase(b);
      Vote(a, other, votes);
    }
  }

  bool wary_;
  std::vector<uint32_t> parents_;
  std::vector<int> sizes_;
  std::vector<bool> is_class_;
  // Between groups: similar pairs less dissimilar ones.
  std::vector<absl::flat_hash_map<uint32_t, int>> votes_;
  // Entries go stale as groups merge, and are checked when they come up.
  std::priority_queue<std::tuple<int, int, uint32_t, uint32_t>> queue_;
};

}  // namespace

std::vector<uint32_t> FindGroups(size_t row_count,
                                 const Supervision& supervision) {
  std::vector<uint32_t> groups =
      Contraction(row_count, supervision, false).Run();
  // Only pairs on a cycle can contradict others, so a few betray many mistakes.
  if (CountContradictions(groups, supervision) * 300 <=
      supervision.pairs.size()) {
    return groups;
  }
  return Contraction(row_count, supervision, true).Run();
}

GroupGraph::GroupGraph(size_t row_count, const Supervision& supervision)
    : groups_(FindGroups(row_count, supervision)) {
  for (const JudgedPair& pair : supervision.pairs) {
    if (!pair.similar) apart_.insert(GroupsOf(pair.anchor, pair.other));
  }
}

size_t CountContradictions(const std::vector<uint32_t>& groups,
                           const Supervision& supervision) {
  return std::ranges::count_if(supervision.pairs, [&](const JudgedPair& pair) {
    return pair.similar != (groups[pair.anchor] == groups[pair.other]);
  });
}

}  // namespace nearbound::learner
