#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "training/baselines.h"
#include "training/examples.h"

namespace nearbound {

inline constexpr size_t kMaxSuggestions = 10'000;

// Two stored items, as rows of Examples, and their distance under the live
// model.
struct Suggestion {
  uint32_t anchor;
  uint32_t other;
  float distance;
};

// The `count` pairs most worth judging next, or fewer if the items offer no
// more. None has been judged and none repeats. Needs no supervision.
//
// InvalidArgument: `count` is 0 or above kMaxSuggestions.
absl::StatusOr<std::vector<Suggestion>> SuggestPairs(const Examples& examples,
                                                     const Baselines& baselines,
                                                     size_t count,
                                                     uint64_t seed,
                                                     const Workers& workers);

}  // namespace nearbound
