// Recognises clicks that were sent as judgements.
//
// The usual way to turn clicks into pairs or triplets prefers each clicked
// result to those that were skipped above it (Joachims, 2002). Taken at their
// word, such judgements say that the model which found them ranks backwards.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "training/baselines.h"
#include "training/examples.h"
#include "training/supervision.h"

namespace nearbound::learner {

// If nearly every query's judgements are its first results down to a similar
// one, takes them out of `supervision` and returns the searches that they came
// from. Only the baselines' searches can be repeated, so of another model's the
// clicks stay as similar pairs and the skips are dropped. Otherwise it changes
// nothing and returns none.
absl::StatusOr<std::vector<ClickedSearch>> RebuildSearches(
    const Examples& examples, const Baselines& baselines,
    Supervision& supervision, const Workers& workers);

// If the judgements are similar pairs alone, and nearly all of them are on the
// first pages of a baseline's results, as clicks are, returns those searches.
// Otherwise it returns none.
absl::StatusOr<std::vector<ClickedSearch>> SearchesBehindMatches(
    const Examples& examples, const Baselines& baselines,
    const Supervision& supervision, const Workers& workers);

}  // namespace nearbound::learner
