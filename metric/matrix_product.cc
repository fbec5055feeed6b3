#include "metric/matrix_product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "metric/matrix_product.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
//
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace nearbound::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The left factor, whose element (i, k) is at values[i * row + k * inner].
struct Strided {
  const float* values;
  size_t row;
  size_t inner;

  Strided From(size_t first) const {
    return {values + first * row, row, inner};
  }
};

// One block of kRows × kVectors outputs, kept in registers throughout.
template <size_t kRows, size_t kVectors, typename Tag>
HWY_INLINE void AddTile(Tag d, Strided a, const float* b, size_t inner,
                        size_t columns, float* out) {
  const size_t lanes = hn::Lanes(d);
  hn::Vec<Tag> sums[kRows * kVectors];
#pragma GCC unroll 32
  for (size_t i = 0; i < kRows * kVectors; ++i) {
    sums[i] = hn::LoadU(d, out + i / kVectors * columns + i % kVectors * lanes);
  }
  for (size_t k = 0; k < inner; ++k, a.values += a.inner, b += columns) {
#pragma GCC unroll 32
    for (size_t i = 0; i < kRows * kVectors; ++i) {
      sums[i] = hn::MulAdd(hn::Set(d, a.values[i / kVectors * a.row]),
                           hn::LoadU(d, b + i % kVectors * lanes), sums[i]);
    }
  }
#pragma GCC unroll 32
  for (size_t i = 0; i < kRows * kVectors; ++i) {
    hn::StoreU(sums[i], d, out + i / kVectors * columns + i % kVectors * lanes);
  }
}

// kRows whole rows, in tiles of narrowing width.
template <size_t kRows, size_t kWidest>
void AddRows(Strided a, const float* b, size_t inner, size_t columns,
             float* out) {
  const hn::ScalableTag<float> full;
  const hn::CappedTag<float, 4> four;
  const hn::CappedTag<float, 1> one;
  const size_t lanes = hn::Lanes(full);
  size_t j = 0;
  for (; j + kWidest * lanes <= columns; j += kWidest * lanes) {
    AddTile<kRows, kWidest>(full, a, b + j, inner, columns, out + j);
  }
  for (; j + lanes <= columns; j += lanes) {
    AddTile<kRows, 1>(full, a, b + j, inner, columns, out + j);
  }
  for (; j + hn::Lanes(four) <= columns; j += hn::Lanes(four)) {
    AddTile<kRows, 1>(four, a, b + j, inner, columns, out + j);
  }
  for (; j < columns; ++j) {
    AddTile<kRows, 1>(one, a, b + j, inner, columns, out + j);
  }
}

}  // namespace

void AddProduct(const float* left, bool transposed, const float* b, size_t rows,
                size_t inner, size_t columns, float* out) {
  const Strided a =
      transposed ? Strided{left, 1, rows} : Strided{left, inner, 1};
  // Sized to the register file: 32 vectors with AVX-512, otherwise 16.
  constexpr size_t kRows = 6;
  constexpr size_t kWidest = HWY_MAX_BYTES >= 64 ? 4 : 2;
  size_t i = 0;
  for (; i + kRows <= rows; i += kRows) {
    AddRows<kRows, kWidest>(a.From(i), b, inner, columns, out + i * columns);
  }
  for (; i < rows; ++i) {
    AddRows<1, 8>(a.From(i), b, inner, columns, out + i * columns);
  }
}

}  // namespace nearbound::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearbound {

HWY_EXPORT(AddProduct);

void AddMatrixProduct(const float* a, const float* b, size_t rows, size_t inner,
                      size_t columns, float* out) {
  HWY_DYNAMIC_DISPATCH(AddProduct)(a, false, b, rows, inner, columns, out);
}

void AddTransposedProduct(const float* a, const float* b, size_t rows,
                          size_t inner, size_t columns, float* out) {
  HWY_DYNAMIC_DISPATCH(AddProduct)(a, true, b, rows, inner, columns, out);
}

}  // namespace nearbound
#endif  // HWY_ONCE
