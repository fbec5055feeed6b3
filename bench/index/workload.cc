#include "bench/index/workload.h"

#include <algorithm>
#include <cmath>
#include <iostream>

#include "faiss/VectorTransform.h"

namespace nearbound {

std::shared_ptr<const Model> PcaModel(const Matrix& items, float deviation) {
  const size_t d = items.columns;
  const size_t h = std::min<size_t>(128, d);
  const size_t sample = std::min<size_t>(items.rows(), 20000);
  faiss::PCAMatrix pca(d, h, 0, /*random_rotation=*/true);
  pca.train(sample, items.values.data());
  ModelParameters parameters{.input_dimension = d, .center = pca.mean};
  for (size_t i = 0; i < d * h; ++i)
    parameters.weights.push_back(pca.A[i % h * d + i / h]);
  double squares = 0;
  for (const float value :
       Checked(Model::Create(parameters))->Embed(items.slice(0, sample))) {
    squares += value * value;
  }
  for (float& weight : parameters.weights)
    weight *= deviation / std::sqrt(squares / (sample * h));
  return Checked(Model::Create(parameters));
}

Matrix Embed(const Model& model, const Matrix& raw) {
  return {model.output_dimension(), model.Embed(raw.values)};
}

Changes Upserts(const Matrix& items, size_t first, size_t count) {
  count = std::min(count, items.rows() - first);
  const std::span<const float> vectors = items.slice(first, count);
  Changes changes{.vectors = {vectors.begin(), vectors.end()}};
  for (size_t i = 0; i < count; ++i)
    changes.ids.push_back(std::to_string(first + i));
  return changes;
}

std::unique_ptr<Index> Load(const Matrix& items,
                            std::shared_ptr<const Model> model,
                            const Workers& workers) {
  constexpr size_t kBatch = 4096;
  auto index = std::make_unique<Index>(std::move(model));
  for (size_t first = 0; first < items.rows(); first += kBatch) {
    Check(index->Apply(Upserts(items, first, kBatch), workers));
  }
  return index;
}

void Settle(Index& index, const Workers& workers, Index::Pace pace) {
  while (index.NeedsMaintenance(pace)) Check(index.Maintain(workers, pace));
}

Answers SearchEach(const Snapshot& snapshot, const Matrix& queries,
                   const SearchOptions& options) {
  Answers answers;
  for (size_t i = 0; i < queries.rows(); ++i) {
    const Query query{queries.row(i)};
    answers.push_back(
        std::move(Checked(snapshot.Search({&query, 1}, options, {}))[0]));
  }
  return answers;
}

double Recall(const Answers& found, const Answers& truth) {
  size_t good = 0;
  size_t total = 0;
  for (size_t i = 0; i < truth.size(); ++i) {
    total += truth[i].size();
    for (const Neighbor& neighbor : found[i])
      good += neighbor.distance <= truth[i].back().distance;
  }
  return static_cast<double>(good) / total;
}

double RecallOf(const Snapshot& snapshot, const Matrix& queries,
                SearchOptions options) {
  const Answers found = SearchEach(snapshot, queries, options);
  options.exact = true;
  return Recall(found, SearchEach(snapshot, queries, options));
}

}  // namespace nearbound
