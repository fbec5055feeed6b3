// The learner's matrices, which are Eigen's, and what it often does with them.
#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "metric/model.h"
#include "training/examples.h"

namespace nearbound::learner {

using Random = std::mt19937_64;

using Matrix =
    Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using RowVector = Eigen::RowVectorXf;
// As a parameter, takes a matrix or some of its rows without a copy.
using MatrixView = Eigen::Ref<const Matrix>;

inline Eigen::Map<const Matrix> VectorsOf(const Examples& examples) {
  return Matrix::Map(examples.vectors.data(), examples.size(),
                     examples.dimension);
}

// One row, or all of the values, for the kernels and the standard algorithms.
template <typename Rows>
auto Row(Rows&& matrix, size_t row) {
  return std::span(matrix.data() + row * matrix.outerStride(), matrix.cols());
}
template <typename Dense>
auto Values(Dense&& matrix) {
  return std::span(matrix.data(), matrix.size());
}

inline std::vector<float> ToVector(const Matrix& matrix) {
  return {matrix.data(), matrix.data() + matrix.size()};
}

// out += a · b and out += aᵀ · b. Eigen's own products use the instructions
// that every x86 CPU has, so the large ones go through the model's kernel,
// which picks the widest at run time.
void AddProduct(const MatrixView& a, const MatrixView& b, Matrix& out);
void AddTransposedProduct(const MatrixView& a, const MatrixView& b,
                          Matrix& out);

Matrix Product(const MatrixView& a, const MatrixView& b);
Matrix TransposedProduct(const MatrixView& a, const MatrixView& b);

// The mean of xᵀ · x over the rows x; zero if there are none.
Matrix SecondMoment(const MatrixView& rows);

// The listed rows of `source`, in that order.
Matrix Gather(const MatrixView& source, std::span<const uint32_t> rows);

Matrix Embed(const Model& model, const MatrixView& rows);

Matrix GaussianMatrix(size_t rows, size_t columns, float deviation,
                      Random& random);

// Scales each row to `length`, and returns the factors: 0 for a zero row.
Eigen::VectorXf NormalizeRows(Matrix& rows, float length);

// The median length of the rows that are not zero, or 1 if all are.
double TypicalLength(const MatrixView& rows);

// Shortens the rows that are several times the typical length, so that none
// dominates a covariance.
void LimitLengths(Matrix& rows);

// The value that `share` of `values`, which must not be empty, lie below.
// Reorders them.
float Quantile(std::span<float> values, double share);

// At most `count` of `rows`, in random order.
std::vector<uint32_t> SampleOf(std::vector<uint32_t> rows, size_t count,
                               Random& random);

}  // namespace nearbound::learner
