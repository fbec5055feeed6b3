#include "index/codes/codec.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "index/codes/dot_codes.h"

namespace nearbound {
namespace {

constexpr int kLargestDifference = 127;

// In steps: beyond the end of the range by far more than rounding moves a
// value.
constexpr float kFarOutside = 136;

// Covers the rounding of the float distance, with a wide margin.
constexpr double kFloatError = 1e-4;

double Root(double value, int p) { return p == 2 ? std::sqrt(value) : value; }

}  // namespace

void WideDistances(const Distance& distance, std::span<const float> query,
                   const uint8_t* codes, std::span<const uint32_t> picks,
                   uint32_t* bits) {
  std::array<const float*, 32> rows;
  std::array<float, rows.size()> distances;
  for (size_t done = 0; done < picks.size(); done += rows.size()) {
    const size_t count = std::min(rows.size(), picks.size() - done);
    for (size_t i = 0; i < count; ++i) {
      rows[i] = reinterpret_cast<const float*>(codes) +
                picks[done + i] * query.size();
    }
    distance.ToRows(query, {rows.data(), count}, distances.data());
    std::memcpy(bits + done, distances.data(), count * sizeof(float));
  }
}

Codec::Codec(const Distance& distance, CodecParameters parameters)
    : distance_(distance), parameters_(std::move(parameters)) {
  const size_t h = parameters_.center.size();
  if (wide()) {
    code_size_ = h * sizeof(float);
    return;
  }
  code_size_ = (h + kCodeAlignment - 1) / kCodeAlignment * kCodeAlignment;
  if (distance.is_dot()) return;
  nearest_kernel_ = ChooseScoreKernel(parameters_.shape, distance.p);
  // A straight line may estimate a restriction, but lies above it.
  down_kernel_ = parameters_.shape == Shape::kStraight &&
                         distance.restriction != Restriction::kNone
                     ? ChooseScoreKernel(Shape::kBent, distance.p)
                     : nearest_kernel_;
  unit_ = parameters_.shape == Shape::kSaturated
              ? Restricted(kLargestDifference) / kLargestDifference
              : Restricted(1);
  // Rounding both vectors widens a difference by at most a step, clamping only
  // narrows it, and R(a + b) <= R(a) + R(b).
  slack_ = Root(h, distance.p) * Restricted(1.001);
  // Rounding moves a difference by a variance of 1/6 steps squared. That adds
  // to its square, and gives a length a deviation of 0.41 steps, or for p = 1
  // of as much in each coordinate.
  rounding_noise_ = Restricted(1) * (distance.p == 2 ? 1 : std::sqrt(h));
  rounding_bias_ = distance.p == 2 ? std::pow(Restricted(1), 2) * h / 6 : 0;
  nearest_ = MakeCurve(Rounding::kNearest);
  down_ = MakeCurve(Rounding::kDown);
}

double Codec::Restricted(double steps) const {
  return Root(distance_.Term(steps * parameters_.step), distance_.p) / unit_;
}

Curve Codec::MakeCurve(Rounding rounding) const {
  const bool down = rounding == Rounding::kDown;
  const auto byte = [](double value) {
    return static_cast<uint8_t>(std::clamp<double>(value, 0, 127));
  };
  const auto round = [&](double r) { return byte(down ? r : r + 0.5); };
  Curve curve{.shift = parameters_.shift};
  for (int i = 0; i < 16; ++i) {
    if (parameters_.shape != Shape::kSaturated) {
      // The shortfall of a concave R is largest at the end of a segment.
      const double d = 8 * i + (down ? 7 : 3.5);
      const double shortfall = d - Restricted(d);
      curve.coarse[i] = byte(down ? std::ceil(shortfall) : shortfall + 0.5);
    } else {
      curve.fine[i] = round(Restricted(i));
      const int first = i << curve.shift;
      if (first < 16) continue;
      const double d = first + (down ? 0 : ((1 << curve.shift) - 1) / 2.0);
      curve.coarse[i] = round(Restricted(d)) - round(Restricted(15));
    }
  }
  return curve;
}

bool Codec::Encode(const float* vector, uint8_t* code) const {
  if (wide()) {
    std::memcpy(code, vector, code_size_);
    return true;
  }
  if (distance_.is_dot()) {
    EncodeForDot(vector, parameters_.center, {code, code_size_});
    return true;
  }
  const size_t h = parameters_.center.size();
  std::fill(code + h, code + code_size_, 0);
  return Quantize(vector, parameters_.center.data(), 1 / parameters_.step, h,
                  code) < kFarOutside;
}

void Codec::ScoreWithoutKernel(const uint8_t* query, const uint8_t* codes,
                               std::span<const uint32_t> picks,
                               uint32_t* scores) const {
  if (!wide()) {
    return ScoreInverted({query, code_size_}, codes, picks, parameters_.lift,
                         scores);
  }
  const std::span<const float> center = parameters_.center;
  const std::span vector(reinterpret_cast<const float*>(query), center.size());
  // The bits of non-negative floats are in the order of their values.
  if (!distance_.is_dot()) {
    return WideDistances(distance_, vector, codes, picks, scores);
  }
  const auto square = [](std::span<const float> a, const float* b) {
    const double length = kEuclideanDistance(a, {b, a.size()});
    return length * length;
  };
  const InvertedDistance distance(square(center, vector.data()),
                                  parameters_.lift);
  for (const uint32_t pick : picks) {
    const auto* other =
        reinterpret_cast<const float*>(codes + pick * code_size_);
    *scores++ = distance(square(vector, other), square(center, other));
  }
}

double Codec::LengthOfScore(uint32_t score) const {
  return wide() ? std::bit_cast<float>(score) : Root(score, distance_.p);
}

double Codec::LengthOfDistance(float distance) const {
  if (wide()) return distance;
  const double h = parameters_.center.size();
  double sum = distance_.p == 2 ? double{distance} * distance : distance;
  if (distance_.pooling == Pooling::kMean) sum *= h;
  if (distance_.pooling == Pooling::kCosine) sum = 2.0 * distance;
  // The float distance loses terms that underflow.
  return Root(sum + h * std::numeric_limits<float>::min(), distance_.p) / unit_;
}

uint32_t Codec::ScoreOfLength(double length) const {
  if (!(length > 0)) return 0;
  if (wide()) return std::bit_cast<uint32_t>(static_cast<float>(length));
  return static_cast<uint32_t>(
      std::min<double>(distance_.p == 2 ? length * length : length,
                       std::numeric_limits<uint32_t>::max()));
}

uint32_t Codec::LikelyLimit(float distance) const {
  double length = LengthOfDistance(distance);
  if (rounding_bias_ > 0) length = std::sqrt(length * length + rounding_bias_);
  return ScoreOfLength(length +
                       std::max<double>(parameters_.noise, rounding_noise_));
}

uint32_t Codec::SafeLimit(float distance) const {
  return ScoreOfLength(LengthOfDistance(distance) * (1 + kFloatError) + slack_);
}

}  // namespace nearbound
