#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "training/examples.h"
#include "training/fit/batches.h"
#include "training/fit/features.h"
#include "training/options.h"

namespace nearbound::learner {

// A head of up to kNarrowOutputs outputs sees the leading kNarrowFeatures
// principal components, and a wider one up to kWideFeatures. These bound the
// cost of a step.
inline constexpr size_t kNarrowOutputs = 128;
inline constexpr size_t kNarrowFeatures = 320;
inline constexpr size_t kWideFeatures = 1024;

// Where a fit begins.
struct StartingPoint {
  const Features* features = nullptr;
  // Features × outputs, scaled so that an output's deviation is about 1. One
  // row for a diagonal head.
  Matrix weights;
  // Of the starts that whiten differences: the variance along each direction
  // that they could keep, in the order in which they keep them.
  RowVector variances;
};

// Makes starting points in closed form, and keeps what several of them share.
// Thread-safe.
class Starts {
 public:
  // `examples` must outlive this. `rows`, which must not be empty, are those
  // whose vectors it may learn from.
  Starts(const Examples& examples, std::vector<uint32_t> rows,
         bool normalize_input, uint64_t seed);

  // The result is valid as long as this object, and does not depend on what was
  // asked for before. Only Start::kPairs looks at `source`.
  absl::StatusOr<StartingPoint> For(const Recipe& recipe,
                                    const BatchSource& source,
                                    const Workers& workers);

 private:
  // Features, and their statistics over the sample.
  struct Basis {
    Features features;
    Matrix sample;
    Matrix covariance;
    std::map<size_t, Matrix> neighbor_scatters;  // By number of directions.
  };

  absl::StatusOr<Basis*> BasisFor(const Recipe& recipe, const Workers& workers);
  absl::StatusOr<const Matrix*> NeighborScatter(Basis& basis, size_t directions,
                                                const Workers& workers);
  absl::StatusOr<Matrix> NoiseFor(const Recipe& recipe, Basis& basis,
                                  const BatchSource& source,
                                  const Workers& workers);
  const Matrix& Rotation(size_t directions, size_t outputs);

  const Examples& examples_;
  std::vector<uint32_t> sample_;
  bool normalize_input_;
  uint64_t seed_;
  std::mutex mutex_;  // Guards the maps, whose entries never change or move.
  // By scaling, centering and components.
  std::map<std::tuple<bool, bool, size_t>, Basis> bases_;
  std::map<std::pair<size_t, size_t>, Matrix> rotations_;
};

}  // namespace nearbound::learner
