// The SIMD loops over byte codes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace nearbound {

// Codes are padded with zeros to a multiple of the widest vector.
inline constexpr size_t kCodeAlignment = 64;

// How much of a code to prefetch before scoring it. A kernel fetches longer
// codes ahead by itself.
inline constexpr size_t kPrefetchedBytes = 256;

// How a kernel turns d = min(|a - b|, 127), the difference of two signed bytes,
// into r, which stands for the restricted difference. A vector instruction can
// look up only 16 entries, so each regime of R has a shape of its own.
enum class Shape : uint8_t {
  kStraight,   // r = d.
  kBent,       // r = max(d - coarse[d / 8], 0): R is still nearly linear.
  kSaturated,  // r = fine[min(d, 15)] + coarse[min(d >> shift, 15)].
};

// r must not exceed 127.
struct Curve {
  alignas(16) std::array<uint8_t, 16> fine = {};
  alignas(16) std::array<uint8_t, 16> coarse = {};
  int shift = 3;
};

// scores[i] = the sum of r^p between `query` and the code at
// codes + picks[i] * size. `size` is a multiple of kCodeAlignment.
using ScoreKernel = void (*)(const Curve& curve, const uint8_t* query,
                             const uint8_t* codes, size_t size,
                             const uint32_t* picks, size_t count,
                             uint32_t* scores);

// The kernel for this CPU.
ScoreKernel ChooseScoreKernel(Shape shape, int p);

// sums[i] = the dot product of `query` and the code that a ScoreKernel would
// take, as signed bytes. None may be -128.
void SumProducts(const uint8_t* query, const uint8_t* codes, size_t size,
                 const uint32_t* picks, size_t count, int32_t* sums);

// The same of each code with itself.
void SumSquares(const uint8_t* codes, size_t size, const uint32_t* picks,
                size_t count, int32_t* sums);

// bits[i] gathers the lowest bit of each of the last kMarkedBytes of a code.
// The first of those gives bit 0.
inline constexpr size_t kMarkedBytes = 16;
void ReadMarks(const uint8_t* codes, size_t size, const uint32_t* picks,
               size_t count, uint16_t* bits);

// code[i] = (values[i] - center[i]) * scale, rounded and clamped to a signed
// byte. Returns the largest magnitude before clamping.
float Quantize(const float* values, const float* center, float scale,
               size_t count, uint8_t* code);

}  // namespace nearbound
