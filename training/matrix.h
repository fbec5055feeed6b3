// Dense row-major matrices of floats.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

namespace nearbound::learner {

using Random = std::mt19937_64;

// Rows that someone else owns.
struct MatrixView {
  const float* values = nullptr;
  size_t rows = 0;
  size_t columns = 0;

  std::span<const float> operator[](size_t row) const {
    return {values + row * columns, columns};
  }
  std::span<const float> flat() const { return {values, rows * columns}; }
  MatrixView Rows(size_t begin, size_t end) const {
    return {values + begin * columns, end - begin, columns};
  }
};

struct Matrix {
  Matrix() = default;
  Matrix(size_t row_count, size_t column_count) {
    Reset(row_count, column_count);
  }

  // Gives it a new shape, filled with zeros, in the memory it already has.
  void Reset(size_t row_count, size_t column_count) {
    rows = row_count;
    columns = column_count;
    values.assign(rows * columns, 0);
  }

  std::span<float> operator[](size_t row) {
    return {values.data() + row * columns, columns};
  }
  std::span<const float> operator[](size_t row) const { return view()[row]; }

  MatrixView view() const { return {values.data(), rows, columns}; }
  // NOLINTNEXTLINE(google-explicit-constructor): as a string to its view.
  operator MatrixView() const { return view(); }

  size_t rows = 0;
  size_t columns = 0;
  std::vector<float> values;
};

// out += a · b and out += aᵀ · b, where `out` has the product's shape.
void AddProduct(MatrixView a, MatrixView b, Matrix& out);
void AddTransposedProduct(MatrixView a, MatrixView b, Matrix& out);

Matrix Product(MatrixView a, MatrixView b);
Matrix TransposedProduct(MatrixView a, MatrixView b);
Matrix Transposed(MatrixView matrix);

// The listed rows of `source`, in that order.
Matrix Gather(MatrixView source, std::span<const uint32_t> rows);

Matrix GaussianMatrix(size_t rows, size_t columns, float deviation,
                      Random& random);

float Dot(std::span<const float> a, std::span<const float> b);
void Scale(std::span<float> values, float factor);
// values += factor * addend.
void AddScaled(std::span<float> values, float factor,
               std::span<const float> addend);

// Scales `values` to `length`, and returns the factor: 0 for a zero vector.
float Normalize(std::span<float> values, float length);

// The median length of the rows that are not zero, or 1 if all are.
double TypicalLength(MatrixView matrix);

// The value that `share` of `values`, which must not be empty, lie below.
// Reorders them.
float Quantile(std::span<float> values, double share);

// At most `count` of `rows`, in random order.
std::vector<uint32_t> SampleOf(std::vector<uint32_t> rows, size_t count,
                               Random& random);

}  // namespace nearbound::learner
