// Element-wise loops that need more than the baseline instruction set offers.
#pragma once

#include <cstddef>
#include <span>

namespace nearbound::learner {

// values[i] = exp(values[i]), for values up to 88.
void Exponentiate(std::span<float> values);

size_t CountAtMost(std::span<const float> values, float limit);

// One tensor under Adam, as arrays of `size` values.
struct AdamArrays {
  size_t size;
  const float* gradient;
  const float* start;
  float* value;
  float* average;
  float* first_moment;
  float* second_moment;
};

// Takes step number `step`, counted from 1, on the gradient plus
// pull * (value − start). `average` follows roughly the last fifth of the
// steps.
void AdamStep(const AdamArrays& arrays, int step, float rate, float pull);

}  // namespace nearbound::learner
