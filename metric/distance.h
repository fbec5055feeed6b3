#pragma once

#include <cstddef>
#include <span>

namespace nearbound {

// R, applied to the difference in each coordinate. All but kNone are
// increasing, concave, zero at zero and bounded.
enum class Restriction { kNone, kSigmoid, kSoftSign, kArctan, kTanh, kIsru };

// How the sum of the coordinates' terms becomes the reported distance.
enum class Pooling {
  kMean,       // (sum / h)^(1/p): the boundary-restricted metric.
  kEuclidean,  // sqrt(sum): model 0 of a Euclidean collection.
  kCosine,     // sum / 2, which is 1 - cosine on unit vectors.
  kDot,        // −sum, of the products a[i] · b[i] instead of the terms.
};

// The distance between two embedded vectors of h coordinates:
//
//   Pool(sum of Term(|a[i] - b[i]|), h),   Term(t) = (R(t) / B)^p.
//
// B is R's bound, so a restricted distance lies in [0, 1]. Term and Pool both
// increase, so an index may rank by the sum.
//
// The negative dot product is the exception, and no metric: it has either sign,
// and a vector need not be nearest to itself.
struct Distance {
  Restriction restriction = Restriction::kSigmoid;
  int p = 2;        // 1 or 2.
  float omega = 1;  // The ISRU's ω; positive.
  Pooling pooling = Pooling::kMean;

  bool is_dot() const { return pooling == Pooling::kDot; }

  // The definition, in double precision: for tables, bounds and tests.
  double Term(double difference) const;
  double Pool(double sum, size_t h) const;

  // The exact distance, in SIMD floats. The result is the same with the
  // arguments swapped. Unless is_dot(), equal vectors give 0.
  float operator()(std::span<const float> a, std::span<const float> b) const;

  // out[i] = (*this)(query, rows[i]), where each row has query.size() values.
  void ToRows(std::span<const float> query, std::span<const float* const> rows,
              float* out) const;

  bool operator==(const Distance&) const = default;
};

}  // namespace nearbound
