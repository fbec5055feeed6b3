// What other queries' judgements imply about a query's unjudged results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "training/groups.h"
#include "training/supervision.h"

namespace nearbound::learner {

// Groups of similar rows, which never rest on the judgements of the anchor that
// they are asked about. So those judgements can show how far to trust them.
class Chains {
 public:
  Chains() = default;
  Chains(size_t row_count, const Supervision& known,
         std::span<const uint32_t> anchors);

  // For anchors[anchor].
  const GroupGraph& For(size_t anchor) const {
    return folds_[anchor % folds_.size()];
  }

 private:
  std::vector<GroupGraph> folds_;
};

}  // namespace nearbound::learner
