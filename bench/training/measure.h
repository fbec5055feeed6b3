// Training and scoring as every benchmark does it, on one thread.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bench/training/data.h"
#include "training/gate/evaluate.h"
#include "training/train.h"

namespace nearbound::learner {

struct Found {
  uint32_t row;
  float distance;
};

// For each query, its `k` nearest items by exhaustive search, nearest first.
std::vector<std::vector<Found>> SearchAll(const Model& model,
                                          const Matrix& items,
                                          const Matrix& queries, size_t k);

// Both in percent, on the set's queries.
double PrecisionAt10(const Model& model, const DataSet& set);
double FiveNeighborError(const Model& model, const DataSet& set);

// Each anchor with its ten nearest items under `model`, similar where their
// classes agree.
std::vector<JudgedPair> JudgeResults(const Model& model,
                                     const LabelledRows& items,
                                     std::span<const uint32_t> anchors);

// Model 0 of a Euclidean collection, as both raw and live.
Baselines Untrained(size_t dimension);

TrainingResult TrainWith(const Examples& examples,
                         const TrainingOptions& options);

std::string Describe(const Recipe& recipe);

class Tally {
 public:
  void Add(double value) { values_.push_back(value); }
  double Mean() const;  // NaN without values.
  // The mean and, from two values up, its standard error.
  std::string Format(int decimals) const;

 private:
  std::vector<double> values_;
};

}  // namespace nearbound::learner
