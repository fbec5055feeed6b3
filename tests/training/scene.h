#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "training/matrix.h"
#include "training/train.h"

namespace nearbound::learner {

// Items whose class shows in the first few columns. The others hold noise,
// which misleads the Euclidean distance and which only supervision can expose.
struct Scene {
  explicit Scene(size_t items, uint32_t seed = 1, size_t dimension = 12);

  // Judges the ten results, under `model`, of each anchor in [first, last).
  void JudgeResults(const Model& model, uint32_t first, uint32_t last);

  // Each unseen query's ten results, as their distances and whether they match.
  std::vector<std::pair<float, bool>> Results(const Model& model) const;
  double Precision(const Model& model) const;

  absl::StatusOr<TrainingResult> Train(const TrainingOptions& options = {},
                                       const Workers& workers = {}) const {
    return nearbound::Train(examples, baselines, options, workers, {});
  }

  Examples examples;
  std::vector<int32_t> classes;
  Matrix queries;  // Row i has class i % kClasses, as item i does.
  Baselines baselines;

  static constexpr int kClasses = 8;
};

// Options that leave nothing to search for.
TrainingOptions QuickOptions();

}  // namespace nearbound::learner
