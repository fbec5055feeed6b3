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

  // Items in pairs, i and i + items / 2, that are copies of one point of full
  // rank. Each has `noise` in every direction, and `nuisance` in a few.
  static Scene OfMatches(size_t items, size_t dimension, float noise,
                         float nuisance, uint32_t seed = 1);

  // Of such a scene: judges the first pairs similar.
  void AddMatches(uint32_t count);

  // Judges the ten results, under `model`, of each anchor in [first, last).
  void JudgeResults(const Model& model, uint32_t first, uint32_t last);

  struct Results {
    std::vector<float> distances;
    std::vector<bool> matches;
  };

  // Of the unseen queries.
  std::vector<Results> Search(const Model& model, size_t k) const;
  double Precision(const Model& model) const;
  double Ndcg(const Model& model) const;

  absl::StatusOr<TrainingResult> Train(const TrainingOptions& options = {},
                                       const Workers& workers = {}) const {
    return nearbound::Train(examples, baselines, options, workers, {});
  }

  Examples examples;
  std::vector<int32_t> classes;
  Matrix queries;
  std::vector<int32_t> query_classes;
  Baselines baselines;

  static constexpr int kClasses = 8;
};

// Options that leave nothing to search for.
TrainingOptions QuickOptions();

}  // namespace nearbound::learner
