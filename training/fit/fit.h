#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "absl/status/status.h"
#include "base/workers.h"
#include "training/fit/all_pairs.h"
#include "training/fit/batches.h"
#include "training/fit/losses.h"
#include "training/fit/network.h"
#include "training/report.h"

namespace nearbound::learner {

// One recipe being trained. The learning rate is constant and the weights are
// averaged, so it may be paused, scored and resumed at any step.
class Fit {
 public:
  // `source` and the start's features must outlive this. `recipe.steps` is not
  // used.
  Fit(const Recipe& recipe, const StartingPoint& start,
      const BatchSource& source, uint64_t seed);

  // Trains until `steps` have been taken in all. Takes none if the source is
  // empty.
  absl::Status RunUntil(int steps, const Workers& workers);

  const Network& network() const { return network_; }
  int steps() const { return static_cast<int>(losses_.size()); }
  std::vector<LossPoint> LossCurve() const;

 private:
  absl::Status FindNeighbors(const Workers& workers);
  absl::Status FindRivals(const Workers& workers);
  void Step();
  const Matrix& ProxiesOf(const MatrixView& anchors);
  void StepProxies();

  Recipe recipe_;
  const BatchSource* source_;
  Random random_;
  Network network_;
  AllPairs all_pairs_;
  LossSettings loss_;
  Mined mined_;
  std::map<uint32_t, Parameter> proxies_;  // By group.
  std::vector<float> losses_;
  // Scratch space, kept to spare allocations.
  Batch batch_;
  Matrix batch_proxies_;
  Matrix slopes_;
  Matrix gradient_;
};

}  // namespace nearbound::learner
