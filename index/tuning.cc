#include "index/tuning.h"

#include <algorithm>
#include <cmath>

namespace nearbound {
namespace {

// The sample is small and users' queries are not stored rows, so the walk aims
// at this fraction of the misses that the target allows.
constexpr double kCaution = 0.8;

// Misses fall roughly as a power of the width, so both are interpolated as
// logarithms. The floor stands for misses too rare for the sample to show.
double LogMisses(double recall) { return std::log(std::max(1 - recall, 2e-4)); }

std::optional<double> WidthAtDepth(const std::vector<Tuning::Step>& steps,
                                   size_t depth, double recall) {
  const double goal = std::log((1 - recall) * kCaution);
  for (size_t i = 0; i < steps.size(); ++i) {
    const double misses = LogMisses(steps[i].recall[depth]);
    if (misses > goal) continue;
    if (i == 0) return steps[0].width;
    const double before = LogMisses(steps[i - 1].recall[depth]);
    return steps[i - 1].width * std::pow(steps[i].width / steps[i - 1].width,
                                         (before - goal) / (before - misses));
  }
  return std::nullopt;
}

template <typename Field>
double Interpolate(const std::vector<Tuning::Step>& steps, double width,
                   Field field) {
  const auto above =
      std::ranges::lower_bound(steps, width, {}, &Tuning::Step::width);
  if (above == steps.begin()) return field(steps.front());
  if (above == steps.end()) return field(steps.back());
  const auto below = above - 1;
  return std::lerp(
      double{field(*below)}, double{field(*above)},
      std::log(width / below->width) / std::log(above->width / below->width));
}

}  // namespace

std::optional<size_t> Tuning::WidthFor(double k, double recall) const {
  const size_t low = k <= kDepths[1] ? 0 : 1;
  const std::optional<double> wide = WidthAtDepth(steps, low + 1, recall);
  if (!wide) return std::nullopt;
  const double narrow = WidthAtDepth(steps, low, recall).value_or(*wide);
  const double position = std::log(k / kDepths[low]) /
                          std::log(double{1} * kDepths[low + 1] / kDepths[low]);
  // Past the deepest measurement, growing in proportion errs on the safe side.
  const double width = position > 1
                           ? *wide * k / kDepths.back()
                           : narrow * std::pow(*wide / narrow, position);
  return std::ceil(std::max(width, k + 1));
}

double Tuning::RecallAt(size_t width) const {
  return 1 - std::exp(Interpolate(steps, width, [](const Step& step) {
           return LogMisses(step.recall[1]);
         }));
}

double Tuning::ScoredAt(size_t width) const {
  return Interpolate(steps, width,
                     [](const Step& step) { return step.scored; }) *
         std::max(1.0F, width / steps.back().width);
}

}  // namespace nearbound
