// The chance that two stored items match, seen from both of their sides.
//
// A model's calibration knows only the query's surroundings. Two items that are
// each other's clear nearest are far likelier to match than two of which one
// has a better partner, however near they are.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "metric/calibration.h"

namespace nearbound {

// What two items look like in a collection. The ends' order does not matter.
struct SurroundedPair {
  float distance;
  const Neighborhood* a;
  const Neighborhood* b;

  // Whether a search for one end finds the other among its first results.
  bool near() const { return a->Contains(distance) || b->Contains(distance); }
  bool copies() const { return a->IsCopy(distance); }
};

class PairRegression {
 public:
  // It takes this many similar pairs, and as many dissimilar ones.
  static constexpr size_t kMinOfEachKind = 25;

  struct Example {
    SurroundedPair pair;
    bool similar;
  };

  // Learns from the near pairs alone: one that no search finds says nothing
  // about those that it does. Empty if they are too few.
  static std::optional<PairRegression> Fit(std::span<const Example> examples);

  size_t example_count() const { return example_count_; }

  // 1 for copies. Never rises with the distance.
  float Probability(const SurroundedPair& pair) const;

 private:
  PairRegression(std::vector<double> weights, size_t example_count)
      : weights_(std::move(weights)), example_count_(example_count) {}

  std::vector<double> weights_;
  size_t example_count_;
};

}  // namespace nearbound
