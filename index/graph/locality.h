#pragma once

#include <span>

#include "absl/status/status.h"
#include "base/workers.h"
#include "index/codes/space.h"

namespace nearbound {

// Reorders `nodes` so that those near each other in space tend to be near in
// the list. Work done in that order finds its codes in the cache.
absl::Status SortByLocality(const Space& space, std::span<Node> nodes,
                            const Workers& workers);

}  // namespace nearbound
