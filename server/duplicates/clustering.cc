#include "server/duplicates/clustering.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "base/status.h"

namespace nearbound::duplicates {
namespace {

using Items = absl::InlinedVector<uint32_t, 4>;

// Disjoint sets, each named by one of its items. A union renames the smaller.
class Partition {
 public:
  explicit Partition(size_t items) : set_of_(items), sets_(items) {
    std::iota(set_of_.begin(), set_of_.end(), 0);
    for (const uint32_t item : set_of_) sets_[item].members = {item};
  }

  uint32_t SetOf(uint32_t item) const { return set_of_[item]; }
  const Items& Members(uint32_t set) const { return sets_[set].members; }

  void KeepApart(uint32_t a, uint32_t b) {
    sets_[SetOf(a)].barred.push_back(b);
    sets_[SetOf(b)].barred.push_back(a);
  }

  bool MayJoin(uint32_t a, uint32_t b) const {
    if (sets_[a].barred.size() > sets_[b].barred.size()) std::swap(a, b);
    return std::ranges::none_of(
        sets_[a].barred, [&](uint32_t item) { return SetOf(item) == b; });
  }

  void Join(uint32_t a, uint32_t b) {
    if (Members(a).size() < Members(b).size()) std::swap(a, b);
    const Set absorbed = std::move(sets_[b]);
    sets_[b].members.clear();
    sets_[b].barred.clear();
    for (const uint32_t item : absorbed.members) {
      set_of_[item] = a;
      sets_[a].members.push_back(item);
    }
    for (const uint32_t item : absorbed.barred) sets_[a].barred.push_back(item);
  }

  // As Clusters::members.
  std::vector<std::vector<uint32_t>> List() const {
    std::vector<std::vector<uint32_t>> listed;
    for (const Set& set : sets_) {
      if (set.members.size() < 2) continue;
      std::ranges::sort(
          listed.emplace_back(set.members.begin(), set.members.end()));
    }
    std::ranges::sort(listed);
    return listed;
  }

 private:
  struct Set {
    Items members;
    Items barred;  // The items that may not join it.
  };

  std::vector<uint32_t> set_of_;
  std::vector<Set> sets_;
};

double MeanSimilarity(const Items& a, const Items& b,
                      absl::FunctionRef<float(uint32_t, uint32_t)> similarity) {
  const size_t of_a = std::min(a.size(), kLinkageSample);
  const size_t of_b = std::min(b.size(), kLinkageSample);
  double sum = 0;
  double count = 0;
  for (size_t i = 0; i < of_a; ++i) {
    for (size_t j = 0; j < of_b; ++j) {
      const float each =
          similarity(a[i * a.size() / of_a], b[j * b.size() / of_b]);
      if (std::isnan(each)) continue;
      sum += each;
      ++count;
    }
  }
  return sum / count;
}

void SortBestFirst(std::vector<Match>& matches) {
  for (Match& match : matches) {
    if (match.a > match.b) std::swap(match.a, match.b);
  }
  std::ranges::sort(matches, {}, [](const Match& match) {
    return std::tuple(-match.similarity, match.a, match.b);
  });
}

}  // namespace

absl::StatusOr<Clusters> Cluster(
    size_t items, std::vector<Match> matches,
    std::span<const Constraint> constraints,
    absl::FunctionRef<float(uint32_t, uint32_t)> similarity, float threshold,
    const Workers& workers) {
  Partition partition(items);
  Clusters clusters;
  for (const Constraint& constraint : constraints) {
    if (!constraint.similar) partition.KeepApart(constraint.a, constraint.b);
  }
  for (const Constraint& constraint : constraints) {
    RETURN_IF_ERROR(workers.Check());
    const uint32_t a = partition.SetOf(constraint.a);
    const uint32_t b = partition.SetOf(constraint.b);
    if (!constraint.similar || a == b) continue;
    if (partition.MayJoin(a, b)) {
      partition.Join(a, b);
    } else {
      ++clusters.conflicts;
    }
  }

  SortBestFirst(matches);
  // Many matches can lead from one cluster to another, and one answer will do.
  absl::flat_hash_set<std::pair<uint32_t, uint32_t>> refused;
  for (const Match& match : matches) {
    const uint32_t a = partition.SetOf(match.a);
    const uint32_t b = partition.SetOf(match.b);
    const std::pair<uint32_t, uint32_t> both = std::minmax(a, b);
    if (a == b || refused.contains(both)) continue;
    RETURN_IF_ERROR(workers.Check());
    if (partition.MayJoin(a, b) &&
        MeanSimilarity(partition.Members(a), partition.Members(b),
                       similarity) >= threshold) {
      partition.Join(a, b);
    } else {
      refused.insert(both);
    }
  }
  clusters.members = partition.List();
  return clusters;
}

size_t ClusteringBytes(size_t items, size_t matches, size_t constraints) {
  // A container that grows may hold three times its contents for a moment.
  constexpr size_t kGrowth = 3;
  constexpr size_t kListedBytes = sizeof(std::vector<uint32_t>) / 2;
  return items * (2 * sizeof(Items) + sizeof(uint32_t) +
                  kGrowth * (sizeof(uint32_t) + kListedBytes)) +
         kGrowth * (matches * sizeof(Match) + constraints * sizeof(Constraint));
}

}  // namespace nearbound::duplicates
