#include "bench/training/measure.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_format.h"
#include "training/fit/all_pairs.h"
#include "training/neighbors.h"

namespace nearbound::learner {
namespace {

Evaluation EvaluateOn(const Model& model, const DataSet& set, size_t k) {
  const auto found =
      SearchAll(model, set.items.vectors, set.queries.vectors, k);
  std::vector<LabelledResults> results;
  for (size_t i = 0; i < found.size(); ++i) {
    results.push_back({set.queries.labels[i]});
    for (const Found& item : found[i]) {
      results.back().neighbors.push_back(set.items.labels[item.row]);
    }
  }
  return Evaluate(results, k, {});
}

}  // namespace

std::vector<std::vector<Found>> SearchAll(const Model& model,
                                          const Matrix& items,
                                          const Matrix& queries, size_t k) {
  constexpr size_t kTile = 240;
  const Matrix corpus = Embed(model, items);
  const Matrix embedded = Embed(model, queries);
  // The fast kernel is good to a few digits, so it only draws up a shortlist.
  std::vector<Least> shortlists(queries.rows(), Least(k + 5));
  AllPairs kernel(model.distance());
  for (size_t first = 0; first < corpus.rows(); first += kTile) {
    const Matrix& distances = kernel.Forward(
        embedded, corpus.middleRows(
                      first, std::min<size_t>(kTile, corpus.rows() - first)));
    for (size_t i = 0; i < queries.rows(); ++i) {
      shortlists[i].Offer(Row(distances, i), first);
    }
  }
  std::vector<std::vector<Found>> found(queries.rows());
  for (size_t i = 0; i < queries.rows(); ++i) {
    for (const uint32_t row : shortlists[i].Indices()) {
      found[i].push_back(
          {row, model.distance()(Row(embedded, i), Row(corpus, row))});
    }
    std::ranges::stable_sort(found[i], {}, &Found::distance);
    found[i].resize(std::min(k, found[i].size()));
  }
  return found;
}

double PrecisionAt10(const Model& model, const DataSet& set) {
  return 100 * EvaluateOn(model, set, 10).precision_at_k.value_or(NAN);
}

double FiveNeighborError(const Model& model, const DataSet& set) {
  return 100 * EvaluateOn(model, set, 5).knn_error.value_or(NAN);
}

std::vector<JudgedPair> JudgeResults(const Model& model,
                                     const LabelledRows& items,
                                     std::span<const uint32_t> anchors) {
  auto found =
      SearchAll(model, items.vectors, Gather(items.vectors, anchors), 11);
  std::vector<JudgedPair> pairs;
  for (size_t i = 0; i < anchors.size(); ++i) {
    std::erase_if(found[i], [&](Found item) { return item.row == anchors[i]; });
    for (const Found& item : std::span(found[i]).first(10)) {
      pairs.push_back({anchors[i], item.row,
                       items.labels[anchors[i]] == items.labels[item.row]});
    }
  }
  return pairs;
}

Baselines Untrained(size_t dimension) {
  const auto raw = Model::Untrained(dimension, BaseMetric::kEuclidean);
  return {raw, raw};
}

TrainingResult TrainWith(const Examples& examples,
                         const TrainingOptions& options) {
  return Checked(
      Train(examples, Untrained(examples.dimension), options, {}, {}));
}

std::string Describe(const Recipe& recipe) {
  constexpr const char* kStarts[] = {"whitened", "plain", "coordinates",
                                     "neighbors", "pairs"};
  constexpr const char* kHeads[] = {"diagonal", "linear", "residual"};
  constexpr const char* kLosses[] = {"contrastive", "triplet", "n-pair",
                                     "proxy-anchor", "neighborhood"};
  return absl::StrFormat(
      "%s%s start, %s head, %s, lambda %.2g, neighbors %g, noise %g, sharpness "
      "%g, %d steps",
      recipe.scale_columns ? "scaled " : "",
      kStarts[static_cast<int>(recipe.start)],
      kHeads[static_cast<int>(recipe.head)],
      kLosses[static_cast<int>(recipe.loss)], recipe.regularization,
      recipe.neighbor_share, recipe.input_noise, recipe.sharpness,
      recipe.steps);
}

double Tally::Mean() const {
  return std::accumulate(values_.begin(), values_.end(), 0.0) /
         static_cast<double>(values_.size());
}

std::string Tally::Format(int decimals) const {
  const double mean = Mean();
  const auto count = static_cast<double>(values_.size());
  if (count < 2) return absl::StrFormat("%.*f", decimals, mean);
  double squares = 0;
  for (const double value : values_) squares += (value - mean) * (value - mean);
  return absl::StrFormat("%.*f ± %.*f", decimals, mean, decimals,
                         std::sqrt(squares / (count - 1) / count));
}

}  // namespace nearbound::learner
