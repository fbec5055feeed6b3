#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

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

// The pairs that are similar across groups or dissimilar within one.
size_t CountContradictions(const std::vector<uint32_t>& groups,
                           const Supervision& supervision);

}  // namespace nearbound::learner
