#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

namespace nearbound {

// What walks of several widths achieved on one graph, and what follows from it
// for any k and recall target.
struct Tuning {
  static constexpr std::array<size_t, 3> kDepths = {1, 10, 100};

  // Scoring a node in a walk takes about as long as this many in a scan.
  static constexpr double kWalkCost = 3;

  struct Step {
    float width;
    float scored;  // Nodes per walk.
    std::array<float, kDepths.size()> recall;
  };

  // The width that finds this share of the k nearest, if a measured one does.
  std::optional<size_t> WidthFor(double k, double recall) const;

  // The recall@10 measured at this width.
  double RecallAt(size_t width) const;

  // How many nodes a walk of this width scores.
  double ScoredAt(size_t width) const;

  std::vector<Step> steps;  // By rising width; never empty in a graph.
};

}  // namespace nearbound
