// Chooses the settings that the user left open.
#pragma once

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "training/baselines.h"
#include "training/fit/starts.h"
#include "training/report.h"
#include "training/select/recipes.h"

namespace nearbound::learner {

struct Selection {
  Recipe recipe;
  std::vector<Trial> trials;  // Best first.
  // The anchors that favoured the recipe, and so cannot vouch for it. None if
  // the default stood.
  std::vector<uint32_t> decided_by;
};

// Fits recipes to part of `whole`'s supervision and scores them on the rest:
// first each start briefly, then changes to the best, then its width and
// length. A change must win by more than chance would give it, so with little
// to go on the result is the default. `progress` is told the share done, on the
// calling thread.
absl::StatusOr<Selection> SelectRecipe(
    const Examples& examples, const Baselines& baselines,
    const BatchSource& whole, const Situation& situation, Starts& starts,
    const Workers& workers, const std::function<void(double)>& progress);

}  // namespace nearbound::learner
