#include "training/fit/all_pairs.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <type_traits>

#include "training/vector_math.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "training/fit/all_pairs.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
//
#include "hwy/contrib/math/math-inl.h"
#include "hwy/highway.h"

#ifndef NEARBOUND_ALL_PAIRS_SHARED
#define NEARBOUND_ALL_PAIRS_SHARED
namespace nearbound::learner {
namespace {

using Form = AllPairs::Form;

// The kernels take kBlock rows of a at a time against a panel of b, a strip
// kPanel floats wide that stays in the first-level cache.
constexpr size_t kBlock = 4;
constexpr size_t kPanel = 16;

}  // namespace
}  // namespace nearbound::learner
#endif

HWY_BEFORE_NAMESPACE();
namespace nearbound::learner::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, kPanel>;
using Vector = hn::Vec<Floats>;

// R with the sign of the difference.
template <Form kForm>
HWY_INLINE Vector Restrict(Vector x, Vector y) {
  const Floats d;
  const Vector t = x - y;
  const Vector one = hn::Set(d, 1.0F);
  if constexpr (kForm == Form::kRatio) {
    return t * hn::ApproximateReciprocal(x + y);
  } else if constexpr (kForm == Form::kHalfTanh) {
    return hn::CallTanh(d, t * hn::Set(d, 0.5F));
  } else if constexpr (kForm == Form::kSoftSign) {
    return t / (one + hn::Abs(t));
  } else if constexpr (kForm == Form::kArctan) {
    return hn::CallAtan(d, t) * hn::Set(d, 2 / std::numbers::pi_v<float>);
  } else if constexpr (kForm == Form::kIsru) {
    return t / hn::Sqrt(hn::MulAdd(t, t, one));
  } else {
    return t;
  }
}

// R′ / R′(0), given r = Restrict(x, y).
template <Form kForm>
HWY_INLINE Vector RelativeSlope(Vector x, Vector y, Vector r) {
  const Vector one = hn::Set(Floats(), 1.0F);
  if constexpr (kForm == Form::kRatio || kForm == Form::kHalfTanh) {
    return hn::NegMulAdd(r, r, one);
  } else if constexpr (kForm == Form::kSoftSign) {
    return (one - hn::Abs(r)) * (one - hn::Abs(r));
  } else if constexpr (kForm == Form::kArctan) {
    return one / hn::MulAdd(x - y, x - y, one);
  } else if constexpr (kForm == Form::kIsru) {
    const Vector inverse = one / hn::MulAdd(x - y, x - y, one);
    return inverse * hn::Sqrt(inverse);
  } else {
    return one;
  }
}

// `panel` holds kPanel rows of b, transposed. The lanes run across those rows,
// so no sum crosses lanes and a short embedding wastes none.
template <Form kForm, bool kSquared>
void ForwardAs(const Matrix& a, const Matrix& panel, size_t first,
               Matrix& out) {
  const Floats d;
  const size_t width = panel.rows();
  const size_t stride = a.cols();
  const float* values = panel.data();
  const Vector mean = hn::Set(d, 1.0F / static_cast<float>(width));
  for (size_t i = 0; i < a.rows(); i += kBlock) {
    const float* block = Row(a, i).data();
    for (size_t lane = 0; lane < kPanel; lane += hn::Lanes(d)) {
      Vector sums[kBlock];
#pragma GCC unroll 4
      for (Vector& sum : sums) sum = hn::Zero(d);
      for (size_t k = 0; k < width; ++k) {
        const Vector y = hn::LoadU(d, values + k * kPanel + lane);
#pragma GCC unroll 4
        for (size_t n = 0; n < kBlock; ++n) {
          const Vector r =
              Restrict<kForm>(hn::Set(d, block[n * stride + k]), y);
          sums[n] = kSquared ? hn::MulAdd(r, r, sums[n]) : sums[n] + hn::Abs(r);
        }
      }
#pragma GCC unroll 4
      for (size_t n = 0; n < kBlock; ++n) {
        const Vector pooled = sums[n] * mean;
        hn::StoreU(kSquared ? hn::Sqrt(pooled) : pooled, d,
                   &out(i + n, first + lane));
      }
    }
  }
}

// `panel` holds kPanel coordinates, from `first`, of every row of b. Here the
// lanes run across coordinates, for the same reason.
template <Form kForm, bool kSquared>
void BackwardAs(const Matrix& a, const Matrix& panel, size_t first,
                const Matrix& weights, Matrix& a_gradient,
                Matrix& panel_gradient) {
  const Floats d;
  const size_t count = panel.rows();
  const size_t stride = weights.cols();
  for (size_t i = 0; i < a.rows(); i += kBlock) {
    const float* block_weights = Row(weights, i).data();
    for (size_t lane = 0; lane < kPanel; lane += hn::Lanes(d)) {
      Vector x[kBlock];
      Vector x_gradient[kBlock];
#pragma GCC unroll 4
      for (size_t n = 0; n < kBlock; ++n) {
        x[n] = hn::LoadU(d, &a(i + n, first + lane));
        x_gradient[n] = hn::Zero(d);
      }
      const float* ys = panel.data() + lane;
      float* y_gradients = panel_gradient.data() + lane;
      for (size_t j = 0; j < count; ++j) {
        const Vector y = hn::LoadU(d, ys + j * kPanel);
        Vector y_gradient = hn::LoadU(d, y_gradients + j * kPanel);
#pragma GCC unroll 4
        for (size_t n = 0; n < kBlock; ++n) {
          const Vector r = Restrict<kForm>(x[n], y);
          const Vector outer =
              kSquared ? r
                       : hn::IfThenZeroElse(r == hn::Zero(d),
                                            hn::CopySign(hn::Set(d, 1.0F), r));
          const Vector term = hn::Set(d, block_weights[n * stride + j]) *
                              outer * RelativeSlope<kForm>(x[n], y, r);
          x_gradient[n] += term;
          y_gradient -= term;
        }
        hn::StoreU(y_gradient, d, y_gradients + j * kPanel);
      }
#pragma GCC unroll 4
      for (size_t n = 0; n < kBlock; ++n) {
        hn::StoreU(x_gradient[n], d, &a_gradient(i + n, first + lane));
      }
    }
  }
}

// Calls kernel(form, squared) with both as compile-time constants.
template <typename Kernel>
void Specialize(Form form, int p, const Kernel& kernel) {
  const auto as = [&]<Form kForm>() HWY_ATTR {
    const std::integral_constant<Form, kForm> constant;
    p == 2 ? kernel(constant, std::true_type())
           : kernel(constant, std::false_type());
  };
  switch (form) {
    case Form::kLinear:
      return as.template operator()<Form::kLinear>();
    case Form::kRatio:
      return as.template operator()<Form::kRatio>();
    case Form::kHalfTanh:
      return as.template operator()<Form::kHalfTanh>();
    case Form::kSoftSign:
      return as.template operator()<Form::kSoftSign>();
    case Form::kArctan:
      return as.template operator()<Form::kArctan>();
    case Form::kIsru:
      return as.template operator()<Form::kIsru>();
  }
}

}  // namespace

void ForwardPanel(Form form, int p, const Matrix& a, const Matrix& panel,
                  size_t first, Matrix& out) {
  Specialize(form, p, [&](auto constant, auto squared) HWY_ATTR {
    ForwardAs<constant(), squared()>(a, panel, first, out);
  });
}

void BackwardPanel(Form form, int p, const Matrix& a, const Matrix& panel,
                   size_t first, const Matrix& weights, Matrix& a_gradient,
                   Matrix& panel_gradient) {
  Specialize(form, p, [&](auto constant, auto squared) HWY_ATTR {
    BackwardAs<constant(), squared()>(a, panel, first, weights, a_gradient,
                                      panel_gradient);
  });
}

}  // namespace nearbound::learner::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearbound::learner {

HWY_EXPORT(ForwardPanel);
HWY_EXPORT(BackwardPanel);

namespace {

// Up to here, the sum of two exponentials and its reciprocal are normal floats.
constexpr float kMaxExponent = 80;

size_t RoundUp(size_t size, size_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

void CopyScaled(const MatrixView& source, float scale, size_t row_multiple,
                Matrix& out) {
  out.setZero(RoundUp(source.rows(), row_multiple),
              RoundUp(source.cols(), kPanel));
  out.topLeftCorner(source.rows(), source.cols()) = scale * source;
}

bool CanExponentiate(const Matrix& matrix) {
  return CountAtMost(Values(matrix), -kMaxExponent) == 0 &&
         CountAtMost(Values(matrix), kMaxExponent) == matrix.size();
}

float SlopeAtZero(Form form) {
  if (form == Form::kRatio || form == Form::kHalfTanh) return 0.5F;
  return form == Form::kArctan ? 2 / std::numbers::pi_v<float> : 1;
}

}  // namespace

void AllPairs::Prepare(const MatrixView& a, const MatrixView& b) {
  switch (distance_.restriction) {
    case Restriction::kNone:
      form_ = Form::kLinear;
      break;
    case Restriction::kTanh:
      input_scale_ = 2;
      [[fallthrough]];
    case Restriction::kSigmoid:
      form_ = Form::kHalfTanh;
      break;
    case Restriction::kSoftSign:
      form_ = Form::kSoftSign;
      break;
    case Restriction::kArctan:
      form_ = Form::kArctan;
      break;
    case Restriction::kIsru:
      form_ = Form::kIsru;
      input_scale_ = std::sqrt(distance_.omega);
      break;
  }
  width_ = a.cols();
  CopyScaled(a, input_scale_, kBlock, a_);
  CopyScaled(b, input_scale_, kPanel, b_);
  if (form_ == Form::kHalfTanh && CanExponentiate(a_) && CanExponentiate(b_)) {
    form_ = Form::kRatio;
    Exponentiate(Values(a_));
    Exponentiate(Values(b_));
  }
}

const Matrix& AllPairs::Forward(const MatrixView& a, const MatrixView& b) {
  if (distance_.is_dot()) {
    a_ = a;
    b_ = b;
    panel_ = -b.transpose();
    return distances_ = Product(a, panel_);
  }
  Prepare(a, b);
  padded_.resize(a_.rows(), b_.rows());
  for (Eigen::Index first = 0; first < b_.rows(); first += kPanel) {
    panel_ = b_.block(first, 0, kPanel, width_).transpose();
    HWY_DYNAMIC_DISPATCH(ForwardPanel)
    (form_, distance_.p, a_, panel_, first, padded_);
  }
  distances_ = padded_.topLeftCorner(a.rows(), b.rows());
  return distances_;
}

void AllPairs::Backward(const Matrix& slopes, Matrix& gradient) {
  if (distance_.is_dot()) {
    gradient.resize(a_.rows() + b_.rows(), a_.cols());
    gradient << -Product(slopes, b_), -TransposedProduct(slopes, a_);
    return;
  }
  // With every constant factor folded into the pairs' weights, a coordinate's
  // derivative is weight · (r for p = 2, or its sign) · RelativeSlope.
  const float factor =
      SlopeAtZero(form_) * input_scale_ / static_cast<float>(width_);
  const size_t a_rows = slopes.rows();
  const size_t b_rows = slopes.cols();
  padded_.setZero(a_.rows(), b_rows);
  padded_.topRows(a_rows) = factor * slopes;
  if (distance_.p == 2) {
    // The root has no derivative at 0, where every r is 0 too.
    padded_.topRows(a_rows).array() /= distances_.array() + 1e-12F;
  }

  gradient.resize(a_rows + b_rows, width_);
  a_gradient_.resize(a_.rows(), a_.cols());
  for (size_t first = 0; first < width_; first += kPanel) {
    panel_ = b_.block<Eigen::Dynamic, kPanel>(0, first, b_rows, kPanel);
    panel_gradient_.setZero(b_rows, kPanel);
    HWY_DYNAMIC_DISPATCH(BackwardPanel)
    (form_, distance_.p, a_, panel_, first, padded_, a_gradient_,
     panel_gradient_);
    const size_t columns = std::min(kPanel, width_ - first);
    gradient.block(a_rows, first, b_rows, columns) =
        panel_gradient_.leftCols(columns);
  }
  gradient.topRows(a_rows) = a_gradient_.topLeftCorner(a_rows, width_);
}

}  // namespace nearbound::learner
#endif  // HWY_ONCE
