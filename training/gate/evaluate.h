// Measures of a model's quality, from distances and search results that the
// caller supplies.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "training/report.h"

namespace nearbound {

struct ScoredPair {
  float distance;
  bool similar;
};

// A query's class and those of its results, nearest first. A negative class
// marks a result without one, which matches nothing and has no vote.
struct LabelledResults {
  int32_t label;
  std::vector<int32_t> neighbors;
};

// proto/nearbound/v1/training.proto defines the measures.
struct Evaluation {
  size_t k = 0;
  size_t query_count = 0;
  std::optional<double> precision_at_k;
  std::optional<double> recall_at_k;
  std::optional<double> knn_error;
  size_t similar_pair_count = 0;
  size_t dissimilar_pair_count = 0;
  std::optional<double> auc;
};

// Scores the first `k` results of each query, and the pairs. Either may be
// empty, which leaves its measures unset. With queries, `k` must be positive.
Evaluation Evaluate(std::span<const LabelledResults> queries, size_t k,
                    std::span<const ScoredPair> pairs);

// The AUC, ROC curve and histogram of `pairs`; `score` is left unset.
ModelScore DescribePairs(std::span<const ScoredPair> pairs);

}  // namespace nearbound
