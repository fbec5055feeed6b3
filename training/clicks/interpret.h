// Turns judgements, labels and clicks into one supervision.
#pragma once

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "training/baselines.h"
#include "training/examples.h"
#include "training/report.h"
#include "training/supervision.h"

namespace nearbound::learner {

struct Interpretation {
  Supervision supervision;
  // Only those of skipped judgements, searches, clicks and stray clicks.
  TrainingCounts counts;
};

// UsableSupervision, with what the searches show, whether they were logged or
// sent as judgements. Each shown result gets a belief, and those that leave
// little doubt become pairs as well. A judgement overrules the clicks on its
// pair.
absl::StatusOr<Interpretation> Interpret(const Examples& examples,
                                         const Baselines& baselines,
                                         const Workers& workers);

}  // namespace nearbound::learner
