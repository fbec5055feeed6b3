#include "tests/training/scene.h"

#include <algorithm>
#include <string>

#include "base/hash.h"
#include "training/features.h"

namespace nearbound::learner {
namespace {

// The classes lie at the corners of a cube.
Matrix DrawRows(size_t count, size_t dimension, Random& random) {
  Matrix rows = GaussianMatrix(count, dimension, 1, random);
  for (size_t i = 0; i < count; ++i) {
    for (size_t k = 0; k < 3; ++k) {
      rows[i][k] = 0.3F * rows[i][k] + static_cast<float>((i >> k) & 1);
    }
  }
  return rows;
}

std::vector<std::pair<float, uint32_t>> Ranked(const Model& model,
                                               const Matrix& items,
                                               std::span<const float> query) {
  std::vector<const float*> rows;
  rows.reserve(items.rows);
  for (size_t i = 0; i < items.rows; ++i) rows.push_back(items[i].data());
  std::vector<float> distances(rows.size());
  model.distance().ToRows(model.Embed(query), rows, distances.data());
  std::vector<std::pair<float, uint32_t>> ranked;
  for (uint32_t i = 0; i < items.rows; ++i)
    ranked.emplace_back(distances[i], i);
  std::ranges::partial_sort(ranked, ranked.begin() + 11);
  return ranked;
}

}  // namespace

Scene::Scene(size_t items, uint32_t seed, size_t dimension) {
  Random random(seed);
  examples = {.dimension = dimension,
              .vectors = DrawRows(items, dimension, random).values,
              .item_count = items,
              .collection_size = items};
  for (size_t i = 0; i < items; ++i) {
    examples.keys.push_back(StableHash(std::to_string(i), seed));
    classes.push_back(static_cast<int32_t>(i % kClasses));
  }
  queries = DrawRows(200, dimension, random);
  baselines.raw = Model::Untrained(dimension, BaseMetric::kEuclidean);
  baselines.live = baselines.raw;
}

void Scene::JudgeResults(const Model& model, uint32_t first, uint32_t last) {
  const Matrix items = Embed(model, VectorsOf(examples));
  for (uint32_t anchor = first; anchor < last; ++anchor) {
    const auto ranked = Ranked(model, items, VectorsOf(examples)[anchor]);
    for (const auto& [distance, other] : std::span(ranked).first(11)) {
      if (other == anchor) continue;
      examples.pairs.push_back(
          {anchor, other, classes[anchor] == classes[other]});
    }
  }
}

std::vector<std::pair<float, bool>> Scene::Results(const Model& model) const {
  const Matrix items = Embed(model, VectorsOf(examples));
  std::vector<std::pair<float, bool>> results;
  for (size_t i = 0; i < queries.rows; ++i) {
    const auto ranked = Ranked(model, items, queries[i]);
    for (const auto& [distance, item] : std::span(ranked).first(10)) {
      results.emplace_back(distance, classes[item] == i % kClasses);
    }
  }
  return results;
}

double Scene::Precision(const Model& model) const {
  const auto results = Results(model);
  return static_cast<double>(std::ranges::count(
             results, true, &std::pair<float, bool>::second)) /
         static_cast<double>(results.size());
}

TrainingOptions QuickOptions() {
  return PinAll({.output_dimension = 16,
                 .hidden_units = 16,
                 .start = Start::kPlain,
                 .normalize = false,
                 .regularization = 0.02F,
                 .steps = 200,
                 .batch_size = 32},
                0);
}

}  // namespace nearbound::learner
