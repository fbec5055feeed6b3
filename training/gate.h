// Decides whether a model may replace the live one.
#pragma once

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "metric/model.h"
#include "training/baselines.h"
#include "training/report.h"
#include "training/supervision.h"

namespace nearbound::learner {

// Compares `candidate` with the baselines on `held_out`, and fills in the
// report's verdict, explanation, measure, scores, gain and count of anchors.
// Returns the candidate's calibration, which may be empty.
absl::StatusOr<Calibration> RunGate(const Examples& examples,
                                    const Baselines& baselines,
                                    const Supervision& held_out,
                                    const Model& candidate,
                                    const Workers& workers,
                                    TrainingReport& report);

}  // namespace nearbound::learner
