#include "metric/distance.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "metric/distance.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
//
#include "hwy/contrib/math/math-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace nearbound::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

// tanh(t) for t >= 0, several times as fast as hn::Tanh. The coefficients are a
// minimax fit with a relative error of 2e-8, below a float's own; from 9 on,
// tanh rounds to 1.
HWY_INLINE Vector TanhOfMagnitude(Vector t) {
  const Floats d;
  const Vector x = hn::Min(t, hn::Set(d, 9.0F));
  const Vector u = x * x;
  const auto quartic = [&](float c1, float c2, float c3, float c4) HWY_ATTR {
    Vector sum = hn::MulAdd(hn::Set(d, c4), u, hn::Set(d, c3));
    sum = hn::MulAdd(sum, u, hn::Set(d, c2));
    sum = hn::MulAdd(sum, u, hn::Set(d, c1));
    return hn::MulAdd(sum, u, hn::Set(d, 1.0F));
  };
  return x *
         quartic(0.133839799F, 3.4989957e-3F, 2.06612567e-5F, 1.34198145e-8F) /
         quartic(0.467173014F, 2.58902049e-2F, 3.29103777e-4F, 7.8047262e-7F);
}

// R(t) / B for t >= 0.
template <Restriction kRestriction>
HWY_INLINE Vector Restrict(Vector t, float omega) {
  const Floats d;
  const Vector one = hn::Set(d, 1.0F);
  if constexpr (kRestriction == Restriction::kSigmoid) {
    return TanhOfMagnitude(t * hn::Set(d, 0.5F));
  } else if constexpr (kRestriction == Restriction::kTanh) {
    return TanhOfMagnitude(t);
  } else if constexpr (kRestriction == Restriction::kSoftSign) {
    return t / (one + t);
  } else if constexpr (kRestriction == Restriction::kArctan) {
    return hn::Atan(d, t) * hn::Set(d, 2 / std::numbers::pi_v<float>);
  } else if constexpr (kRestriction == Restriction::kIsru) {
    return t / hn::Sqrt(hn::MulAdd(t, t, hn::Set(d, 1 / omega)));
  } else {
    return t;
  }
}

template <Restriction kRestriction>
void SumTermsAs(const Distance& distance, std::span<const float> query,
                std::span<const float* const> rows, float* sums) {
  const Floats d;
  const size_t lanes = hn::Lanes(d);
  const size_t whole = query.size() / lanes * lanes;
  const bool squared = distance.p == 2;
  const float omega = distance.omega;
  const auto add = [&](Vector difference, Vector sum) HWY_ATTR {
    const Vector r = Restrict<kRestriction>(hn::Abs(difference), omega);
    return squared ? hn::MulAdd(r, r, sum) : sum + r;
  };
  HWY_ALIGN float tail[hn::MaxLanes(d)] = {};
  for (size_t r = 0; r < rows.size(); ++r) {
    const float* const row = rows[r];
    const float* const next = rows[std::min(r + 1, rows.size() - 1)];
    Vector sum = hn::Zero(d);
    for (size_t i = 0; i < whole; i += lanes) {
      __builtin_prefetch(next + i);
      sum = add(hn::LoadU(d, &query[i]) - hn::LoadU(d, row + i), sum);
    }
    if (whole < query.size()) {
      for (size_t i = whole; i < query.size(); ++i) {
        tail[i - whole] = query[i] - row[i];
      }
      sum = add(hn::Load(d, tail), sum);
    }
    *sums++ = hn::GetLane(hn::SumOfLanes(d, sum));
  }
}

void SumProducts(std::span<const float> query,
                 std::span<const float* const> rows, float* sums) {
  const Floats d;
  const size_t lanes = hn::Lanes(d);
  const size_t whole = query.size() / lanes * lanes;
  for (size_t r = 0; r < rows.size(); ++r) {
    const float* const row = rows[r];
    const float* const next = rows[std::min(r + 1, rows.size() - 1)];
    Vector sum = hn::Zero(d);
    for (size_t i = 0; i < whole; i += lanes) {
      __builtin_prefetch(next + i);
      sum = hn::MulAdd(hn::LoadU(d, &query[i]), hn::LoadU(d, row + i), sum);
    }
    float total = hn::GetLane(hn::SumOfLanes(d, sum));
    for (size_t i = whole; i < query.size(); ++i) total += query[i] * row[i];
    *sums++ = total;
  }
}

}  // namespace

void SumTerms(const Distance& distance, std::span<const float> query,
              std::span<const float* const> rows, float* sums) {
  if (distance.is_dot()) return SumProducts(query, rows, sums);
  using enum Restriction;
  switch (distance.restriction) {
    case kNone:
      return SumTermsAs<kNone>(distance, query, rows, sums);
    case kSigmoid:
      return SumTermsAs<kSigmoid>(distance, query, rows, sums);
    case kSoftSign:
      return SumTermsAs<kSoftSign>(distance, query, rows, sums);
    case kArctan:
      return SumTermsAs<kArctan>(distance, query, rows, sums);
    case kTanh:
      return SumTermsAs<kTanh>(distance, query, rows, sums);
    case kIsru:
      return SumTermsAs<kIsru>(distance, query, rows, sums);
  }
}

}  // namespace nearbound::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearbound {

HWY_EXPORT(SumTerms);

double Distance::Term(double difference) const {
  const double t = std::abs(difference);
  double r = t;
  switch (restriction) {
    case Restriction::kNone:
      break;
    case Restriction::kSigmoid:
      r = std::tanh(t / 2);
      break;
    case Restriction::kSoftSign:
      r = t / (1 + t);
      break;
    case Restriction::kArctan:
      r = std::atan(t) * 2 / std::numbers::pi;
      break;
    case Restriction::kTanh:
      r = std::tanh(t);
      break;
    case Restriction::kIsru:
      r = t / std::sqrt(1.0 / omega + t * t);
      break;
  }
  return p == 2 ? r * r : r;
}

double Distance::Pool(double sum, size_t h) const {
  if (is_dot()) return 0 - sum;  // Never −0.
  if (pooling == Pooling::kCosine) return sum / 2;
  if (pooling == Pooling::kMean) sum /= static_cast<double>(h);
  // Rounding in saturated terms must not carry the distance past its bound.
  if (restriction != Restriction::kNone) sum = std::min(sum, 1.0);
  return p == 2 ? std::sqrt(sum) : sum;
}

float Distance::operator()(std::span<const float> a,
                           std::span<const float> b) const {
  const float* row = b.data();
  float result = 0;
  ToRows(a, {&row, 1}, &result);
  return result;
}

void Distance::ToRows(std::span<const float> query,
                      std::span<const float* const> rows, float* out) const {
  HWY_DYNAMIC_DISPATCH(SumTerms)(*this, query, rows, out);
  for (size_t i = 0; i < rows.size(); ++i) {
    out[i] = static_cast<float>(Pool(out[i], query.size()));
  }
}

}  // namespace nearbound
#endif  // HWY_ONCE
