#include "training/gate/evaluate.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"

namespace nearbound {
namespace {

constexpr size_t kRocPoints = 100;
constexpr size_t kHistogramBins = 40;

// The commonest class, or among those the nearest; negative if there is none.
int32_t Vote(std::span<const int32_t> neighbors) {
  absl::flat_hash_map<int32_t, size_t> votes;
  for (const int32_t label : neighbors) ++votes[label];
  int32_t winner = -1;
  for (const int32_t label : neighbors) {
    if (label >= 0 && (winner < 0 || votes[label] > votes[winner])) {
      winner = label;
    }
  }
  return winner;
}

size_t CountSimilar(std::span<const ScoredPair> pairs) {
  return std::ranges::count(pairs, true, &ScoredPair::similar);
}

DistanceHistogram Histogram(std::span<const ScoredPair> sorted) {
  if (sorted.empty()) return {};
  const float start = std::min(sorted.front().distance, 0.0F);
  const float width = (sorted.back().distance - start) / kHistogramBins;
  DistanceHistogram histogram{width > 0 ? width : 1.0F / kHistogramBins,
                              std::vector<int32_t>(kHistogramBins),
                              std::vector<int32_t>(kHistogramBins), start};
  for (const auto& [distance, similar] : sorted) {
    const size_t bin =
        std::min(static_cast<size_t>((distance - start) / histogram.bin_width),
                 kHistogramBins - 1);
    ++(similar ? histogram.similar : histogram.dissimilar)[bin];
  }
  return histogram;
}

}  // namespace

ModelScore DescribePairs(std::span<const ScoredPair> pairs) {
  std::vector<ScoredPair> sorted(pairs.begin(), pairs.end());
  std::ranges::sort(sorted, {}, &ScoredPair::distance);
  ModelScore score{.histogram = Histogram(sorted)};
  const auto similar = static_cast<double>(CountSimilar(pairs));
  const double dissimilar = static_cast<double>(pairs.size()) - similar;
  if (similar == 0 || dissimilar == 0) return score;

  score.roc.push_back({0, 0});
  double area = 0;
  double hits = 0;
  double false_hits = 0;
  for (auto begin = sorted.begin(); begin != sorted.end();) {
    const auto end = std::ranges::upper_bound(
        begin, sorted.end(), begin->distance, {}, &ScoredPair::distance);
    const auto tied_hits = static_cast<double>(CountSimilar({begin, end}));
    const double tied_false_hits = static_cast<double>(end - begin) - tied_hits;
    area += tied_false_hits * (hits + tied_hits / 2);
    hits += tied_hits;
    false_hits += tied_false_hits;
    begin = end;
    // The curve is 2 long, measured along the axes.
    const RocPoint point{static_cast<float>(false_hits / dissimilar),
                         static_cast<float>(hits / similar)};
    const RocPoint last = score.roc.back();
    if (end == sorted.end() ||
        point.false_positive_rate + point.true_positive_rate >=
            last.false_positive_rate + last.true_positive_rate +
                2.0F / kRocPoints) {
      score.roc.push_back(point);
    }
  }
  score.auc = area / (similar * dissimilar);
  return score;
}

Evaluation Evaluate(std::span<const LabelledResults> queries, size_t k,
                    std::span<const ScoredPair> pairs) {
  Evaluation evaluation{.k = k, .query_count = queries.size()};
  evaluation.similar_pair_count = CountSimilar(pairs);
  evaluation.dissimilar_pair_count =
      pairs.size() - evaluation.similar_pair_count;
  evaluation.auc = DescribePairs(pairs).auc;
  if (queries.empty()) return evaluation;

  double matches = 0;
  double answered = 0;
  double correct = 0;
  for (const auto& [label, neighbors] : queries) {
    if (label < 0) continue;
    const auto top = std::span(neighbors).first(std::min(k, neighbors.size()));
    const auto count = static_cast<double>(std::ranges::count(top, label));
    matches += count;
    answered += count > 0;
    correct += Vote(top) == label;
  }
  const auto total = static_cast<double>(queries.size());
  evaluation.precision_at_k = matches / (total * static_cast<double>(k));
  evaluation.recall_at_k = answered / total;
  evaluation.knn_error = 1 - correct / total;
  return evaluation;
}

}  // namespace nearbound
