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

// The metric by which nodes are linked. The dot product is none, and a graph of
// the greatest products strands most nodes. In a Euclidean graph, the long
// vectors that a search visits lie far apart and link only inwards.
//
// So this is the Euclidean distance between points p / |p|^1.5, where p is the
// vector less the center, with `lift` as a further coordinate that keeps it
// from zero. That draws the long vectors together. A full inversion, p / |p|^2,
// makes them everyone's nearest neighbours in many dimensions.
class InvertedDistance {
 public:
  // From a vector at this squared distance from the center.
  InvertedDistance(double square, double lift);

  // The bits of a float in proportion to the squared distance to another, given
  // its squared distances from the first and from the center.
  uint32_t operator()(double between, double square) const;

 private:
  double lift_;
  double length_;    // |p|
  double inverted_;  // The length of its image, at most 1.
};

// InvertedDistance from `code` to those at the positions `picks` of `codes`.
void ScoreInverted(std::span<const uint8_t> code, const uint8_t* codes,
                   std::span<const uint32_t> picks, double lift,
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
