#include "index/codes/kernels.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "index/codes/kernels.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
//
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace nearbound::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

#if HWY_TARGET == HWY_SCALAR

// A one-lane vector cannot hold a table.
template <Shape kShape, int kPower>
void Score(const Curve& curve, const uint8_t* query, const uint8_t* codes,
           size_t size, const uint32_t* picks, size_t count, uint32_t* scores) {
  for (size_t row = 0; row < count; ++row) {
    const uint8_t* code = codes + picks[row] * size;
    scores[row] = 0;
    for (size_t i = 0; i < size; ++i) {
      int r = std::min(127, std::abs(static_cast<int8_t>(query[i]) -
                                     static_cast<int8_t>(code[i])));
      if (kShape == Shape::kBent) r = std::max(r - curve.coarse[r / 8], 0);
      if (kShape == Shape::kSaturated) {
        r = curve.fine[std::min(r, 15)] +
            curve.coarse[std::min(r >> curve.shift, 15)];
      }
      scores[row] += kPower == 2 ? r * r : r;
    }
  }
}

template <bool kSquares>
void Multiply(const uint8_t* query, const uint8_t* codes, size_t size,
              const uint32_t* picks, size_t count, int32_t* sums) {
  for (size_t row = 0; row < count; ++row) {
    const uint8_t* code = codes + picks[row] * size;
    sums[row] = 0;
    for (size_t i = 0; i < size; ++i) {
      sums[row] += static_cast<int8_t>((kSquares ? code : query)[i]) *
                   static_cast<int8_t>(code[i]);
    }
  }
}

#else

using Bytes = hn::CappedTag<uint8_t, kCodeAlignment>;
using SignedBytes = hn::RebindToSigned<Bytes>;
using Shorts = hn::Repartition<int16_t, Bytes>;
using Sums = hn::Repartition<int32_t, Bytes>;
using ByteVector = hn::Vec<Bytes>;
using SumVector = hn::Vec<Sums>;

// Adds the products of bytes below 128 to `sums`, in any lanes. With kSigned,
// those of `b` may be negative. Highway 1.0 has no byte multiplication, though
// x86 does.
template <bool kSigned = false>
HWY_INLINE SumVector AddProducts(ByteVector a, ByteVector b, SumVector sums) {
#if HWY_TARGET == HWY_AVX3_DL
  // This target requires VNNI, but Highway 1.0 does not enable its intrinsics.
  asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
  return sums;
#else
  const Shorts shorts;
#if HWY_TARGET == HWY_AVX3
  const hn::Vec<Shorts> pairs{_mm512_maddubs_epi16(a.raw, b.raw)};
#elif HWY_TARGET == HWY_AVX2
  const hn::Vec<Shorts> pairs{_mm256_maddubs_epi16(a.raw, b.raw)};
#else
  const auto x = hn::BitCast(shorts, a);
  const auto y = hn::BitCast(shorts, b);
  const auto low = hn::Set(shorts, 0xFF);
  const auto low_y =
      kSigned ? hn::ShiftRight<8>(hn::ShiftLeft<8>(y)) : hn::And(y, low);
  const auto pairs =
      hn::Add(hn::Mul(hn::And(x, low), low_y),
              hn::Mul(hn::ShiftRight<8>(x), hn::ShiftRight<8>(y)));
#endif
  SumVector rest = hn::Zero(Sums());
  sums = hn::ReorderWidenMulAccumulate(Sums(), pairs, hn::Set(shorts, 1), sums,
                                       rest);
  return hn::Add(sums, rest);
#endif
}

template <Shape kShape, int kPower>
HWY_INLINE SumVector AddTerms(ByteVector query, const uint8_t* code,
                              ByteVector fine, ByteVector coarse, int shift,
                              SumVector sums) {
  const Bytes d;
  const auto a = hn::BitCast(SignedBytes(), query);
  const auto b = hn::BitCast(SignedBytes(), hn::LoadU(d, code));
  ByteVector r = hn::BitCast(d, hn::SaturatedSub(hn::Max(a, b), hn::Min(a, b)));
  if constexpr (kShape == Shape::kBent) {
    r = hn::SaturatedSub(r, hn::TableLookupBytes(coarse, hn::ShiftRight<3>(r)));
  } else if constexpr (kShape == Shape::kSaturated) {
    const ByteVector last = hn::Set(d, 15);
    r = hn::Add(hn::TableLookupBytes(fine, hn::Min(r, last)),
                hn::TableLookupBytes(
                    coarse, hn::Min(hn::ShiftRightSame(r, shift), last)));
  }
  return AddProducts(r, kPower == 2 ? r : hn::Set(d, 1), sums);
}

// Adds up a vector's 128-bit blocks.
template <typename Tag>
HWY_INLINE auto FoldBlocks(Tag, hn::Vec<Tag> sums) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return sums;
  } else {
    const hn::Half<Tag> half;
    return FoldBlocks(
        half, hn::Add(hn::LowerHalf(half, sums), hn::UpperHalf(half, sums)));
  }
}

HWY_INLINE SumVector AddInterleaved(SumVector a, SumVector b) {
  return hn::Add(hn::InterleaveLower(Sums(), a, b),
                 hn::InterleaveUpper(Sums(), a, b));
}

// Totals `add(part of the query, the same part of a code, sums)` for each pick.
template <typename Add>
HWY_INLINE void SumOverCodes(const uint8_t* query, const uint8_t* codes,
                             size_t size, const uint32_t* picks, size_t count,
                             uint32_t* scores, const Add& add) {
  const Bytes d;
  size_t row = 0;
  // Four rows share the query's loads and one sum across lanes.
  for (; row + 4 <= count; row += 4) {
    const uint8_t* code0 = codes + picks[row] * size;
    const uint8_t* code1 = codes + picks[row + 1] * size;
    const uint8_t* code2 = codes + picks[row + 2] * size;
    const uint8_t* code3 = codes + picks[row + 3] * size;
    SumVector sum0 = hn::Zero(Sums());
    SumVector sum1 = sum0;
    SumVector sum2 = sum0;
    SumVector sum3 = sum0;
    const auto add_part = [&](size_t i) HWY_ATTR
        __attribute__((always_inline)) {
      const ByteVector part = hn::LoadU(d, query + i);
      sum0 = add(part, code0 + i, sum0);
      sum1 = add(part, code1 + i, sum1);
      sum2 = add(part, code2 + i, sum2);
      sum3 = add(part, code3 + i, sum3);
    };
    if (size <= kPrefetchedBytes) {
      for (size_t i = 0; i < size; i += hn::Lanes(d)) add_part(i);
    } else {
      // The next four are fetched at the pace at which these are read.
      const uint8_t* next[4];
      for (size_t j = 0; j < 4; ++j) {
        next[j] = codes + picks[std::min(row + 4 + j, count - 1)] * size;
      }
      for (size_t line = 0; line < size; line += kCodeAlignment) {
#pragma GCC unroll 4
        for (const uint8_t* code : next) __builtin_prefetch(code + line);
#pragma GCC unroll 4
        for (size_t i = 0; i < kCodeAlignment; i += hn::Lanes(d)) {
          add_part(line + i);
        }
      }
    }
    const SumVector sums =
        AddInterleaved(AddInterleaved(sum0, sum2), AddInterleaved(sum1, sum3));
    const hn::Full128<uint32_t> four;
    hn::StoreU(hn::BitCast(four, FoldBlocks(Sums(), sums)), four, scores + row);
  }
  for (; row < count; ++row) {
    const uint8_t* code = codes + picks[row] * size;
    SumVector sums = hn::Zero(Sums());
    for (size_t i = 0; i < size; i += hn::Lanes(d)) {
      sums = add(hn::LoadU(d, query + i), code + i, sums);
    }
    scores[row] = hn::GetLane(
        hn::SumOfLanes(hn::Full128<int32_t>(), FoldBlocks(Sums(), sums)));
  }
}

template <Shape kShape, int kPower>
void Score(const Curve& curve, const uint8_t* query, const uint8_t* codes,
           size_t size, const uint32_t* picks, size_t count, uint32_t* scores) {
  const Bytes d;
  const ByteVector fine = hn::LoadDup128(d, curve.fine.data());
  const ByteVector coarse = hn::LoadDup128(d, curve.coarse.data());
  const int shift = curve.shift;
  const auto add = [&](ByteVector part, const uint8_t* code,
                       SumVector sums) HWY_ATTR {
    return AddTerms<kShape, kPower>(part, code, fine, coarse, shift, sums);
  };
  SumOverCodes(query, codes, size, picks, count, scores, add);
}

template <bool kSquares>
void Multiply(const uint8_t* query, const uint8_t* codes, size_t size,
              const uint32_t* picks, size_t count, int32_t* sums) {
  const auto add = [](ByteVector part, const uint8_t* code,
                      SumVector total) HWY_ATTR {
    const Bytes d;
    const auto b = hn::BitCast(SignedBytes(), hn::LoadU(d, code));
    const auto a = kSquares ? b : hn::BitCast(SignedBytes(), part);
    const ByteVector magnitude = hn::BitCast(d, hn::Abs(a));
    if constexpr (kSquares) return AddProducts(magnitude, magnitude, total);
    // One factor must be unsigned, so the other takes its sign.
    const auto sign = hn::BroadcastSignBit(a);
    return AddProducts<true>(
        magnitude, hn::BitCast(d, hn::Sub(hn::Xor(b, sign), sign)), total);
  };
  SumOverCodes(query, codes, size, picks, count,
               reinterpret_cast<uint32_t*>(sums), add);
}

#endif  // HWY_TARGET == HWY_SCALAR

template <Shape kShape>
ScoreKernel WithPower(int p) {
  return p == 2 ? Score<kShape, 2> : Score<kShape, 1>;
}

// Quantizes as many whole vectors of `Tag` as fit in [i, count).
template <typename Tag>
HWY_INLINE float QuantizeFrom(Tag d, size_t& i, const float* values,
                              const float* center, float scale, size_t count,
                              uint8_t* code) {
  const hn::Rebind<int8_t, Tag> bytes;
  auto largest = hn::Zero(d);
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    const auto steps =
        hn::Mul(hn::Sub(hn::LoadU(d, values + i), hn::LoadU(d, center + i)),
                hn::Set(d, scale));
    largest = hn::Max(largest, hn::Abs(steps));
    const auto clamped = hn::Clamp(steps, hn::Set(d, -128), hn::Set(d, 127));
    hn::StoreU(hn::DemoteTo(bytes, hn::NearestInt(clamped)), bytes,
               reinterpret_cast<int8_t*>(code + i));
  }
  return hn::GetLane(hn::MaxOfLanes(d, largest));
}

}  // namespace

ScoreKernel KernelFor(Shape shape, int p) {
  if (shape == Shape::kStraight) return WithPower<Shape::kStraight>(p);
  if (shape == Shape::kBent) return WithPower<Shape::kBent>(p);
  return WithPower<Shape::kSaturated>(p);
}

void Products(const uint8_t* query, const uint8_t* codes, size_t size,
              const uint32_t* picks, size_t count, int32_t* sums) {
  Multiply<false>(query, codes, size, picks, count, sums);
}

void Squares(const uint8_t* codes, size_t size, const uint32_t* picks,
             size_t count, int32_t* sums) {
  Multiply<true>(codes, codes, size, picks, count, sums);
}

void Marks(const uint8_t* codes, size_t size, const uint32_t* picks,
           size_t count, uint16_t* bits) {
  const hn::CappedTag<uint8_t, kMarkedBytes> d;
  for (size_t row = 0; row < count; ++row) {
    const uint8_t* marked = codes + picks[row] * size + size - kMarkedBytes;
    uint32_t all = 0;
    for (size_t i = 0; i < kMarkedBytes; i += hn::Lanes(d)) {
      uint8_t some[8] = {};
      hn::StoreMaskBits(d, hn::TestBit(hn::LoadU(d, marked + i), hn::Set(d, 1)),
                        some);
      all |= (some[0] | some[1] << 8) << i;
    }
    bits[row] = all;
  }
}

float QuantizeAll(const float* values, const float* center, float scale,
                  size_t count, uint8_t* code) {
  size_t i = 0;
  const float largest = QuantizeFrom(hn::ScalableTag<float>(), i, values,
                                     center, scale, count, code);
  return std::max(largest, QuantizeFrom(hn::CappedTag<float, 1>(), i, values,
                                        center, scale, count, code));
}

}  // namespace nearbound::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearbound {

HWY_EXPORT(KernelFor);
HWY_EXPORT(Products);
HWY_EXPORT(Squares);
HWY_EXPORT(Marks);
HWY_EXPORT(QuantizeAll);

ScoreKernel ChooseScoreKernel(Shape shape, int p) {
  return HWY_DYNAMIC_DISPATCH(KernelFor)(shape, p);
}

void SumProducts(const uint8_t* query, const uint8_t* codes, size_t size,
                 const uint32_t* picks, size_t count, int32_t* sums) {
  HWY_DYNAMIC_DISPATCH(Products)(query, codes, size, picks, count, sums);
}

void SumSquares(const uint8_t* codes, size_t size, const uint32_t* picks,
                size_t count, int32_t* sums) {
  HWY_DYNAMIC_DISPATCH(Squares)(codes, size, picks, count, sums);
}

void ReadMarks(const uint8_t* codes, size_t size, const uint32_t* picks,
               size_t count, uint16_t* bits) {
  HWY_DYNAMIC_DISPATCH(Marks)(codes, size, picks, count, bits);
}

float Quantize(const float* values, const float* center, float scale,
               size_t count, uint8_t* code) {
  return HWY_DYNAMIC_DISPATCH(QuantizeAll)(values, center, scale, count, code);
}

}  // namespace nearbound
#endif  // HWY_ONCE
