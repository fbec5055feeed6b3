#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

namespace nearbound {

// What walks of rising effort achieved on one graph, and what follows from it
// for any depth and recall target.
struct Tuning {
  // A walk for fewer than ten nodes saves little and strays easily.
  static constexpr std::array<size_t, 2> kDepths = {10, 100};

  static constexpr float kMaxEffort = 1024;

  struct Step {
    float effort;
    float scored;  // Nodes per walk.
    float recall;

    // In codes scanned. A walk waits for memory, and the more so for its beam
    // as that grows with the effort.
    double CostOf(double nodes) const { return nodes * (3 + effort / 128); }
  };

  // What to expect of the least effort that finds this share of the `depth`
  // nearest nodes, if a measured one does.
  std::optional<Step> Plan(double depth, double recall) const;

  // For each of kDepths, by rising effort.
  std::array<std::vector<Step>, kDepths.size()> ladders;
};

}  // namespace nearbound
