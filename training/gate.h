// Decides whether a model may replace the live one.
#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "metric/model.h"
#include "training/baselines.h"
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
// evidence enough, or if the live model is trained, as it may have learned from
// the same anchors.
std::vector<Split> StandInSplits(const Examples& examples,
                                 const Baselines& baselines,
                                 const Split& split);

struct Candidate {
  std::shared_ptr<const Model> model;
  std::vector<StandIn> stand_ins;
  bool automatic = false;  // Whether the learner chose every setting.
};

// Compares the candidate with the baselines on `held_out`, and each stand-in on
// its own anchors. Fills in the report's verdict, explanation, measure, scores,
// gain and count of anchors. Returns the candidate's calibration, which may be
// empty.
absl::StatusOr<Calibration> RunGate(const Examples& examples,
                                    const Baselines& baselines,
                                    const Supervision& held_out,
                                    const Candidate& candidate,
                                    const Workers& workers,
                                    TrainingReport& report);

}  // namespace nearbound::learner
