#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "training/supervision.h"

namespace nearbound::learner {

// Wrong judgements draw each of these towards 0.
struct Link {
  float chained = 0;  // 1 if similar pairs chain the two rows together.
  float apart = 0;    // Otherwise 1 if their groups are apart.
  float bulk = 0;     // Unless chained, the log of the smaller group's size.
};

// What chains of judged pairs imply about rows that were never compared.
class Links {
 public:
  Links() = default;
  Links(size_t row_count, const Supervision& supervision);

  // The row that stands for its group; see FindGroups.
  uint32_t group(uint32_t row) const { return groups_[row]; }

  // Whether a dissimilar pair lies between the rows' groups.
  bool Apart(uint32_t a, uint32_t b) const {
    return apart_.contains(Ends(std::minmax(groups_[a], groups_[b])));
  }

  Link Between(uint32_t a, uint32_t b) const;

  // The share of flipped pairs, from 0 to 0.5, that would explain the triangles
  // with just two similar sides. It is rough where triangles are few, and also
  // counts a similarity that is not transitive.
  double error_rate() const { return error_rate_; }

 private:
  using Ends = std::pair<uint32_t, uint32_t>;

  std::vector<uint32_t> groups_;
  std::vector<uint32_t> sizes_;  // By group.
  absl::flat_hash_set<Ends> apart_;
  double error_rate_ = 0;
};

}  // namespace nearbound::learner
