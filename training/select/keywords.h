// Learns how much keywords count beside the distance.
#pragma once

#include <span>
#include <vector>

#include "training/gate/gate.h"
#include "training/supervision.h"

namespace nearbound::learner {

// Whether any anchor is searched for with keywords.
bool HasKeywordQueries(const Examples& examples,
                       const Supervision& supervision);

// Gives the candidate and its stand-ins their weights of keywords. A model is
// surer of what it has learned than it should be, so the weights go by
// `witnesses`: fits of the same recipe, each with the anchors that it never
// saw. If those are the stand-ins, none's weight depends on its own anchors.
// Without any, keywords get the say that they have under the live model.
absl::Status WeighKeywords(const Examples& examples, const Baselines& baselines,
                           const Supervision& known,
                           std::span<const StandIn> witnesses,
                           Candidate& candidate, const Workers& workers);

}  // namespace nearbound::learner
