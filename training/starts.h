#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "training/examples.h"
#include "training/features.h"
#include "training/options.h"

namespace nearbound::learner {

// Where a fit begins.
struct StartingPoint {
  const Features* features = nullptr;
  // Features × outputs, scaled so that an output's deviation is about 1.
  Matrix weights;
};

// Makes starting points from the vectors alone, without any supervision, and
// keeps them for the recipes that share one. Not thread-safe.
class Starts {
 public:
  // `examples` must outlive this. `rows`, which must not be empty, are those
  // that it may learn from.
  Starts(const Examples& examples, std::vector<uint32_t> rows,
         bool normalize_input, uint64_t seed);

  // The result lives as long as this object, and does not depend on what was
  // asked for before.
  absl::StatusOr<const StartingPoint*> For(const Recipe& recipe,
                                           const Workers& workers);

 private:
  absl::StatusOr<const Features*> FeaturesFor(const FeatureSettings& settings,
                                              const Workers& workers);

  const Examples& examples_;
  std::vector<uint32_t> sample_;
  bool normalize_input_;
  uint64_t seed_;
  std::map<std::pair<bool, bool>, Features> features_;
  std::map<std::tuple<Start, bool, int>, StartingPoint> points_;
};

}  // namespace nearbound::learner
