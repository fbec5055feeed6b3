#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "training/supervision.h"

namespace nearbound::learner {

// For each of `row_count` rows, one row that stands for its group: its class,
// or the rows that similar pairs chain it to.
//
// Two groups merge only while more pairs between them are similar than
// dissimilar, the clearest cases first, and two classes never do. Otherwise a
// few wrong labels would chain everything into one.
std::vector<uint32_t> FindGroups(size_t row_count,
                                 const Supervision& supervision);

// Those groups, and which of them a dissimilar pair lies between.
class GroupGraph {
 public:
  GroupGraph(size_t row_count, const Supervision& supervision);

  uint32_t group(uint32_t row) const { return groups_[row]; }
  RowPair GroupsOf(uint32_t a, uint32_t b) const {
    return std::minmax(groups_[a], groups_[b]);
  }
  bool Together(uint32_t a, uint32_t b) const {
    return groups_[a] == groups_[b];
  }
  bool Apart(uint32_t a, uint32_t b) const {
    return !Together(a, b) && apart_.contains(GroupsOf(a, b));
  }

 private:
  std::vector<uint32_t> groups_;
  absl::flat_hash_set<RowPair> apart_;
};

// The pairs that are similar across groups or dissimilar within one.
size_t CountContradictions(const std::vector<uint32_t>& groups,
                           const Supervision& supervision);

}  // namespace nearbound::learner
