#include "training/vector_math.h"

#include <cmath>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "training/vector_math.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
//
#include "hwy/contrib/math/math-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace nearbound::learner::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Calls body(tag, i) on whole vectors, then on single lanes, to cover `size`.
template <typename Body>
HWY_INLINE void ForEachVector(size_t size, const Body& body) {
  const hn::ScalableTag<float> full;
  size_t i = 0;
  for (; i + hn::Lanes(full) <= size; i += hn::Lanes(full)) body(full, i);
  for (; i < size; ++i) body(hn::CappedTag<float, 1>(), i);
}

}  // namespace

void ExponentiateKernel(std::span<float> values) {
  ForEachVector(values.size(), [&](auto d, size_t i) HWY_ATTR {
    hn::StoreU(hn::Exp(d, hn::LoadU(d, &values[i])), d, &values[i]);
  });
}

size_t CountAtMostKernel(std::span<const float> values, float limit) {
  size_t count = 0;
  ForEachVector(values.size(), [&](auto d, size_t i) HWY_ATTR {
    count += hn::CountTrue(d, hn::LoadU(d, &values[i]) <= hn::Set(d, limit));
  });
  return count;
}

void AdamKernel(const AdamArrays& arrays, int step, float rate, float pull) {
  constexpr float kFirstDecay = 0.9F;
  constexpr float kSecondDecay = 0.99F;
  // Added to each square: it keeps the divisor positive and the moments normal.
  constexpr float kFloor = 1e-16F;
  const auto unbiased_rate =
      static_cast<float>(rate * std::sqrt(1 - std::pow(kSecondDecay, step)) /
                         (1 - std::pow(kFirstDecay, step)));
  const float averaging = 5.0F / static_cast<float>(step + 4);
  const AdamArrays a = arrays;
  ForEachVector(a.size, [&](auto d, size_t i) HWY_ATTR {
    const auto blend = [&](float* mean, auto sample, float weight) HWY_ATTR {
      const auto old = hn::LoadU(d, mean + i);
      const auto blended = hn::MulAdd(hn::Set(d, weight), sample - old, old);
      hn::StoreU(blended, d, mean + i);
      return blended;
    };
    auto value = hn::LoadU(d, a.value + i);
    const auto gradient =
        hn::MulAdd(hn::Set(d, pull), value - hn::LoadU(d, a.start + i),
                   hn::LoadU(d, a.gradient + i));
    const auto first = blend(a.first_moment, gradient, 1 - kFirstDecay);
    const auto second = blend(
        a.second_moment, hn::MulAdd(gradient, gradient, hn::Set(d, kFloor)),
        1 - kSecondDecay);
    value = hn::NegMulAdd(hn::Set(d, unbiased_rate), first / hn::Sqrt(second),
                          value);
    hn::StoreU(value, d, a.value + i);
    blend(a.average, value, averaging);
  });
}

}  // namespace nearbound::learner::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearbound::learner {

HWY_EXPORT(ExponentiateKernel);
HWY_EXPORT(CountAtMostKernel);
HWY_EXPORT(AdamKernel);

void Exponentiate(std::span<float> values) {
  HWY_DYNAMIC_DISPATCH(ExponentiateKernel)(values);
}

size_t CountAtMost(std::span<const float> values, float limit) {
  return HWY_DYNAMIC_DISPATCH(CountAtMostKernel)(values, limit);
}

void AdamStep(const AdamArrays& arrays, int step, float rate, float pull) {
  HWY_DYNAMIC_DISPATCH(AdamKernel)(arrays, step, rate, pull);
}

}  // namespace nearbound::learner
#endif  // HWY_ONCE
