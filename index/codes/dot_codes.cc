#include "index/codes/dot_codes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "index/codes/kernels.h"

namespace nearbound {
namespace {

// A step keeps a float's exponent and eight bits of its fraction.
constexpr int kDroppedBits = 15;
constexpr float kSmallestStep = 1e-30F;  // Keeps 1 / step finite.
constexpr int kLargestByte = 127;

// The likely error, in deviations of a code whose bytes are all the largest.
constexpr double kDeviations = 2;

constexpr size_t kBlock = 64;  // Codes in one call of a kernel.
constexpr uint32_t kSignBit = 1U << 31;

float LargestDifference(const float* vector, std::span<const float> center) {
  float largest = 0;
#pragma omp simd reduction(max : largest)
  for (size_t i = 0; i < center.size(); ++i) {
    const float difference = std::abs(vector[i] - center[i]);
    largest = difference > largest ? difference : largest;
  }
  return largest;
}

float StepOfMark(uint32_t mark) {
  return std::bit_cast<float>(mark << kDroppedBits);
}

uint32_t ScoreOfFloat(float value) {
  const auto bits = std::bit_cast<int32_t>(value);
  return bits ^ ((bits >> 31) | kSignBit);
}

float ValueOfScore(uint32_t score) {
  return std::bit_cast<float>(score & kSignBit ? score ^ kSignBit : ~score);
}

}  // namespace

void EncodeForDot(const float* vector, std::span<const float> center,
                  std::span<uint8_t> code) {
  // One short of the largest byte, which leaves room to change a lowest bit.
  const float least = std::max(
      LargestDifference(vector, center) / (kLargestByte - 1), kSmallestStep);
  const uint32_t mark = (std::bit_cast<uint32_t>(least) >> kDroppedBits) + 1;
  const float scale = 1 / StepOfMark(mark);
  const size_t h = center.size();
  Quantize(vector, center.data(), scale, h, code.data());
  std::ranges::fill(code.subspan(h), 0);
  for (size_t bit = 0; bit < kMarkedBytes; ++bit) {
    const size_t i = code.size() - kMarkedBytes + bit;
    const float exact = i < h ? (vector[i] - center[i]) * scale : 0;
    const int towards = exact < static_cast<int8_t>(code[i]) ? -1 : 1;
    code[i] += towards * static_cast<int>((code[i] ^ mark >> bit) & 1);
  }
}

float StepOf(std::span<const uint8_t> code) {
  const uint32_t first = 0;
  uint16_t mark = 0;
  ReadMarks(code.data(), code.size(), &first, 1, &mark);
  return StepOfMark(mark);
}

InvertedDistance::InvertedDistance(double square, double lift)
    : lift_(lift),
      length_(std::sqrt(square + lift * lift)),
      inverted_(std::sqrt(lift / length_)) {}

// A squared distance is that of the lengths, plus their product times the
// squared chord between the directions. The map keeps the directions.
uint32_t InvertedDistance::operator()(double between, double square) const {
  const InvertedDistance other(square, lift_);
  const double across = between - std::pow(length_ - other.length_, 2);
  const double chord = std::max(across, 0.0) / (length_ * other.length_);
  return std::bit_cast<uint32_t>(
      static_cast<float>(std::pow(inverted_ - other.inverted_, 2) +
                         inverted_ * other.inverted_ * chord));
}

void ScoreInverted(std::span<const uint8_t> code, const uint8_t* codes,
                   std::span<const uint32_t> picks, double lift,
                   uint32_t* scores) {
  const size_t size = code.size();
  int32_t products[kBlock];
  uint16_t marks[kBlock];
  int32_t squares[kBlock];
  const uint32_t itself = 0;
  SumSquares(code.data(), size, &itself, 1, squares);
  const double step = StepOf(code);
  const double first = step * step * squares[0];
  const InvertedDistance distance(first, lift);
  for (size_t done = 0; done < picks.size(); done += kBlock) {
    const size_t count = std::min(kBlock, picks.size() - done);
    SumProducts(code.data(), codes, size, &picks[done], count, products);
    ReadMarks(codes, size, &picks[done], count, marks);
    SumSquares(codes, size, &picks[done], count, squares);
    for (size_t i = 0; i < count; ++i) {
      const double other = StepOfMark(marks[i]);
      const double second = other * other * squares[i];
      scores[done + i] =
          distance(first + second - 2 * step * other * products[i], second);
    }
  }
}

uint32_t ScoreOfValue(double value) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  // Adding 0 turns −0 into 0.
  return ScoreOfFloat(
      static_cast<float>(std::clamp(value, -kLargest, kLargest)) + 0.0F);
}

// In steps, the query is its code plus e, and a vector its code b plus f. So
// the codes' product lacks e · b + query · f.
void DotQuery::Set(std::span<const float> vector, std::span<const float> center,
                   size_t code_size) {
  const size_t h = vector.size();
  origin_.resize(h);
  code_.assign(code_size, 0);
  const float scale =
      1 / std::max(LargestDifference(vector.data(), origin_) / kLargestByte,
                   kSmallestStep);
  Quantize(vector.data(), origin_.data(), scale, h, code_.data());
  step_ = 1 / double{scale};

  const auto* const bytes = reinterpret_cast<const int8_t*>(code_.data());
  float query_sum = 0;
  float query_squares = 0;
  float error_sum = 0;
  float error_squares = 0;
  float with_center = 0;
  float center_terms = 0;
#pragma omp simd reduction(+ : query_sum, query_squares, error_sum, \
                               error_squares, with_center, center_terms)
  for (size_t i = 0; i < h; ++i) {
    const float steps = vector[i] * scale;
    const float error = steps - static_cast<float>(bytes[i]);
    query_sum += std::abs(steps);
    query_squares += steps * steps;
    error_sum += std::abs(error);
    error_squares += error * error;
    with_center += steps * center[i];
    center_terms += std::abs(steps * center[i]);
  }
  // f is at most a half, but 1 in the bytes that hold the step.
  double rounding = query_sum / 2;
  for (size_t i = code_size - kMarkedBytes; i < h; ++i) {
    rounding += std::abs(vector[i] * scale) / 2;
    query_squares += 3 * bytes[i] * bytes[i];
  }

  // The share of its terms' magnitudes by which a float sum can be off, both
  // here and in the exact distance. That also loses terms that underflow.
  const double float_error = (h + 16.0) * std::numeric_limits<float>::epsilon();
  const double underflow = h * double{std::numeric_limits<float>::min()};
  offset_ = with_center + float_error * center_terms + underflow / step_;
  const double of_floats = float_error * kLargestByte * query_sum;
  greatest_error_ = static_cast<float>(
      (rounding + kLargestByte * error_sum) * (1 + float_error) + of_floats);
  likely_error_ = static_cast<float>(
      kDeviations * std::sqrt(query_squares / 12 +
                              kLargestByte * kLargestByte * error_squares));
}

void DotQuery::Score(const uint8_t* codes, std::span<const uint32_t> picks,
                     bool safe, uint32_t* scores) const {
  const size_t size = code_.size();
  const float error = safe ? greatest_error_ : likely_error_;
  int32_t products[kBlock];
  uint16_t marks[kBlock];
  for (size_t done = 0; done < picks.size(); done += kBlock) {
    const size_t count = std::min(kBlock, picks.size() - done);
    SumProducts(code_.data(), codes, size, &picks[done], count, products);
    ReadMarks(codes, size, &picks[done], count, marks);
#pragma omp simd
    for (size_t i = 0; i < count; ++i) {
      const float step = StepOfMark(marks[i]);
      scores[done + i] =
          ScoreOfFloat(-step * (static_cast<float>(products[i]) + error));
    }
  }
}

uint32_t DotQuery::Limit(float distance) const {
  return ScoreOfValue(distance / step_ + offset_);
}

uint32_t DotQuery::Moved(uint32_t score, double errors,
                         const uint8_t* code) const {
  return ScoreOfValue(ValueOfScore(score) +
                      errors * likely_error_ * StepOf({code, code_.size()}));
}

}  // namespace nearbound
