// Codes for the dot product.
//
// The longest vectors are the likeliest results, so none may be clamped: a code
// is (vector - center) / step with a step of its own. The step lies in the
// lowest bits of the last 16 bytes, so it takes no room and no further fetch.
// The center adds the same to each product with a query.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace nearbound {

// Fills `code`, whose size is a multiple of kCodeAlignment.
void EncodeForDot(const float* vector, std::span<const float> center,
                  std::span<uint8_t> code);

// What a byte of `code` stands for.
float StepOf(std::span<const uint8_t> code);

// The dot product is no metric, and a graph of the greatest products leaves
// most nodes out. So nodes are linked by their distance on a sphere of this
// `radius` around the center, onto which they are projected stereographically.
// That draws the long vectors together, which are those that a search visits.
// It is an inversion, as in Möbius graphs, but stays finite at the center.
//
// Returns the bits of a float that is in proportion to its square, given the
// squares of the distance between two vectors and of theirs from the center.
uint32_t ScoreOnSphere(double between, double first, double second,
                       double radius);

// ScoreOnSphere from `code` to those at the positions `picks` of `codes`.
void ScoreCodesOnSphere(std::span<const uint8_t> code, const uint8_t* codes,
                        std::span<const uint32_t> picks, double radius,
                        uint32_t* scores);

// Scores rise with the values, of either sign.
uint32_t ScoreOfValue(double value);

// A query in bytes. Its scores do not depend on its length.
class DotQuery {
 public:
  // Keeps its memory from one query to the next.
  void Set(std::span<const float> vector, std::span<const float> center,
           size_t code_size);

  // Each code gets the benefit of its own rounding error: of the likely one, or
  // if `safe` of the greatest.
  void Score(const uint8_t* codes, std::span<const uint32_t> picks, bool safe,
             uint32_t* scores) const;

  // A vector within `distance` seldom scores above this, and never if `safe`.
  uint32_t Limit(float distance) const;

  // `score`, moved by so many times the likely error of `code`'s.
  uint32_t Moved(uint32_t score, double errors, const uint8_t* code) const;

 private:
  std::vector<uint8_t> code_;
  std::vector<float> origin_;
  double step_ = 1;
  double offset_ = 0;  // The product with the center, and its error.
  // In the product of two codes.
  float likely_error_ = 0;
  float greatest_error_ = 0;
};

}  // namespace nearbound
