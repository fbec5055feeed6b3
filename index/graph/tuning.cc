#include "index/graph/tuning.h"

#include <algorithm>
#include <cmath>

namespace nearbound {
namespace {

// The sample is small and users' queries are not stored rows, so the walk aims
// at this fraction of the misses that the target allows.
constexpr double kCaution = 0.8;

// The floor stands for misses too rare for the sample to show.
double Misses(const Tuning::Step& step) {
  return std::max(1.0 - step.recall, 2e-4);
}

// Effort, cost and misses are roughly powers of one another.
Tuning::Step Between(const Tuning::Step& a, const Tuning::Step& b,
                     double position) {
  const auto blend = [&](double from, double to) -> float {
    return from * std::pow(to / from, position);
  };
  return {std::max(1.0F, blend(a.effort, b.effort)), blend(a.scored, b.scored),
          1 - blend(Misses(a), Misses(b))};
}

std::optional<Tuning::Step> Climb(const std::vector<Tuning::Step>& ladder,
                                  double recall) {
  const double goal = (1 - recall) * kCaution;
  for (size_t i = 0; i < ladder.size(); ++i) {
    if (Misses(ladder[i]) > goal) continue;
    if (i == 0) return ladder[0];
    const double before = Misses(ladder[i - 1]);
    return Between(
        ladder[i - 1], ladder[i],
        std::log(before / goal) / std::log(before / Misses(ladder[i])));
  }
  return std::nullopt;
}

}  // namespace

std::optional<Tuning::Step> Tuning::Plan(double depth, double recall) const {
  if (depth <= kDepths[0]) return Climb(ladders[0], recall);
  std::optional<Step> deep = Climb(ladders[1], recall);
  if (!deep) return std::nullopt;
  if (depth >= kDepths[1]) {
    // At one effort recall rises with depth, and cost a little more slowly.
    deep->scored *= std::pow(depth / kDepths[1], 0.8);
    return deep;
  }
  const std::optional<Step> shallow = Climb(ladders[0], recall);
  if (!shallow) return std::nullopt;
  return Between(
      *shallow, *deep,
      std::log(depth / kDepths[0]) / std::log(1.0 * kDepths[1] / kDepths[0]));
}

}  // namespace nearbound
