// Written by bench/learning/fit_error.py.
#pragma once

namespace nearbound::learner {

// The deviation of the error in a result's predicted log-odds, for each factor
// of e by which it lies deeper than the first ten. It is the least at which the
// 90% interval covers the true gain in 90% of the benchmark's trainings.
inline constexpr double kErrorPerDepth = 0.30;

}  // namespace nearbound::learner
