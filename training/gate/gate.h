// Decides whether a model may replace the live one.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "metric/model.h"
#include "training/baselines.h"
#include "training/gate/estimate.h"
#include "training/gate/test_set.h"
#include "training/report.h"
#include "training/supervision.h"

namespace nearbound::learner {

// The candidate's recipe, fitted without some of the anchors that the candidate
// learned from, so that those can testify too.
struct StandIn {
  std::shared_ptr<const Model> model;
  Supervision withheld;
};

// The splits of `split.kept` to fit stand-ins to. None if `split.withheld` is
// evidence enough. They withhold no anchor that the live model may have learned
// from, and none of the ascending `excluded`.
std::vector<Split> StandInSplits(const Examples& examples,
                                 const Baselines& baselines, const Split& split,
                                 std::span<const uint32_t> excluded);

struct Candidate {
  std::shared_ptr<const Model> model;
  std::vector<StandIn> stand_ins;
  // Whether it changes topics that nobody judged, though the user did not ask.
  bool strays = false;
};

// How much the gate searches, which bounds its time and memory.
TestSet::Limits GateLimits(size_t rows);

// Within what is possible for a model that must beat `live`.
Interval GainInterval(const Estimate& gain, const Estimate& live);

// Compares the candidate with the baselines on `held_out`, and each stand-in on
// its own anchors. `known` is all of the supervision. Fills in the report's
// verdict, explanation, measure, scores, gain and count of anchors. Returns the
// candidate's calibration, which may be empty.
absl::StatusOr<Calibration> RunGate(
    const Examples& examples, const Baselines& baselines,
    const Supervision& known, const Supervision& held_out,
    const Candidate& candidate, const Workers& workers, TrainingReport& report);

}  // namespace nearbound::learner
