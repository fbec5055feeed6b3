#include "tests/training/scene.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

#include "base/hash.h"

namespace nearbound::learner {
namespace {

// The classes lie at the corners of a cube.
Matrix DrawRows(size_t count, size_t dimension, Random& random) {
  Matrix rows = GaussianMatrix(count, dimension, 1, random);
  for (size_t i = 0; i < count; ++i) {
    for (size_t k = 0; k < 3; ++k) {
      rows(i, k) = 0.3F * rows(i, k) + static_cast<float>((i >> k) & 1);
    }
  }
  return rows;
}

std::vector<std::pair<float, uint32_t>> Ranked(const Model& model,
                                               const Matrix& items,
                                               std::span<const float> query,
                                               size_t k) {
  std::vector<const float*> rows;
  rows.reserve(items.rows());
  for (size_t i = 0; i < items.rows(); ++i)
    rows.push_back(Row(items, i).data());
  std::vector<float> distances(rows.size());
  model.distance().ToRows(model.Embed(query), rows, distances.data());
  std::vector<std::pair<float, uint32_t>> ranked;
  ranked.reserve(items.rows());
  for (uint32_t i = 0; i < items.rows(); ++i)
    ranked.emplace_back(distances[i], i);
  std::ranges::partial_sort(ranked, ranked.begin() + k);
  ranked.resize(k);
  return ranked;
}

}  // namespace

Scene::Scene(size_t items, uint32_t seed, size_t dimension) {
  Random random(seed);
  examples = {.dimension = dimension,
              .vectors = ToVector(DrawRows(items, dimension, random)),
              .item_count = items,
              .collection_size = items};
  for (size_t i = 0; i < items; ++i) {
    examples.keys.push_back(StableHash(std::to_string(i), seed));
    classes.push_back(static_cast<int32_t>(i % kClasses));
  }
  queries = DrawRows(200, dimension, random);
  for (int32_t i = 0; i < queries.rows(); ++i)
    query_classes.push_back(i % kClasses);
  baselines.raw = Model::Untrained(dimension, BaseMetric::kEuclidean);
  baselines.live = baselines.raw;
}

Scene Scene::OfMatches(size_t items, size_t dimension, float noise,
                       float nuisance, uint32_t seed) {
  Scene scene(items, seed, dimension);
  Random random(seed);
  const Matrix originals = GaussianMatrix(items / 2, dimension, 1, random);
  const Matrix directions = GaussianMatrix(4, dimension, nuisance / 2, random);
  const auto copies = [&]() -> Matrix {
    return originals + GaussianMatrix(items / 2, dimension, noise, random) +
           Product(GaussianMatrix(items / 2, 4, 1, random), directions);
  };
  Matrix rows(items, dimension);
  rows << copies(), copies();
  scene.examples.vectors = ToVector(rows);
  for (size_t i = 0; i < items; ++i) scene.classes[i] = i % (items / 2);
  // The queries are third copies of the last originals, which tests never
  // judge.
  scene.queries = copies().bottomRows(scene.queries.rows());
  std::iota(scene.query_classes.begin(), scene.query_classes.end(),
            items / 2 - scene.query_classes.size());
  return scene;
}

void Scene::AddMatches(uint32_t count) {
  const uint32_t half = examples.item_count / 2;
  for (uint32_t i = 0; i < count; ++i)
    examples.pairs.push_back({i, i + half, true});
}

void Scene::JudgeResults(const Model& model, uint32_t first, uint32_t last) {
  const Matrix items = Embed(model, VectorsOf(examples));
  for (uint32_t anchor = first; anchor < last; ++anchor) {
    for (const auto& [distance, other] :
         Ranked(model, items, Row(VectorsOf(examples), anchor), 11)) {
      if (other == anchor) continue;
      examples.pairs.push_back({anchor,
                                other,
                                classes[anchor] == classes[other],
                                {.proposed_by = baselines.live_version}});
    }
  }
}

std::vector<Scene::Results> Scene::Search(const Model& model, size_t k) const {
  const Matrix items =
      Embed(model, VectorsOf(examples).topRows(examples.item_count));
  std::vector<Results> found(queries.rows());
  for (size_t i = 0; i < found.size(); ++i) {
    for (const auto& [distance, item] :
         Ranked(model, items, Row(queries, i), k)) {
      found[i].distances.push_back(distance);
      found[i].matches.push_back(classes[item] == query_classes[i]);
    }
  }
  return found;
}

double Scene::Precision(const Model& model) const {
  double matches = 0;
  for (const Results& results : Search(model, 10)) {
    matches += static_cast<double>(std::ranges::count(results.matches, true));
  }
  return matches / static_cast<double>(10 * queries.rows());
}

double Scene::Ndcg(const Model& model) const {
  double sum = 0;
  for (size_t query = 0; const Results& results : Search(model, 10)) {
    const size_t matches = std::ranges::count(classes, query_classes[query++]);
    double gain = 0;
    double ideal = 0;
    for (size_t i = 0; i < 10; ++i) {
      gain += results.matches[i] / std::log2(i + 2);
      ideal += (i < matches) / std::log2(i + 2);
    }
    sum += gain / ideal;
  }
  return sum / static_cast<double>(queries.rows());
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
