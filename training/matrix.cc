#include "training/matrix.h"

#include <algorithm>
#include <cmath>

#include "metric/matrix_product.h"

namespace nearbound::learner {

void AddProduct(MatrixView a, MatrixView b, Matrix& out) {
  AddMatrixProduct(a.values, b.values, a.rows, a.columns, b.columns,
                   out.values.data());
}

void AddTransposedProduct(MatrixView a, MatrixView b, Matrix& out) {
  // The rows of b are read again for every few columns of a, so they are taken
  // in blocks that stay in cache.
  constexpr size_t kBlockRows = 64;
  for (size_t i = 0; i < a.rows; i += kBlockRows) {
    nearbound::AddTransposedProduct(a[i].data(), b[i].data(), a.columns,
                                    std::min(kBlockRows, a.rows - i), b.columns,
                                    out.values.data());
  }
}

Matrix Product(MatrixView a, MatrixView b) {
  Matrix out(a.rows, b.columns);
  AddProduct(a, b, out);
  return out;
}

Matrix TransposedProduct(MatrixView a, MatrixView b) {
  Matrix out(a.columns, b.columns);
  AddTransposedProduct(a, b, out);
  return out;
}

Matrix Transposed(MatrixView matrix) {
  Matrix out(matrix.columns, matrix.rows);
  for (size_t i = 0; i < matrix.rows; ++i) {
    for (size_t j = 0; j < matrix.columns; ++j) out[j][i] = matrix[i][j];
  }
  return out;
}

Matrix Gather(MatrixView source, std::span<const uint32_t> rows) {
  Matrix out(0, source.columns);
  out.rows = rows.size();
  out.values.reserve(out.rows * out.columns);
  for (const uint32_t row : rows) {
    out.values.insert(out.values.end(), source[row].begin(), source[row].end());
  }
  return out;
}

Matrix GaussianMatrix(size_t rows, size_t columns, float deviation,
                      Random& random) {
  Matrix out(rows, columns);
  std::normal_distribution<float> gaussian(0, deviation);
  for (float& value : out.values) value = gaussian(random);
  return out;
}

float Dot(std::span<const float> a, std::span<const float> b) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
  return sum;
}

void Scale(std::span<float> values, float factor) {
#pragma omp simd
  for (size_t i = 0; i < values.size(); ++i) values[i] *= factor;
}

void AddScaled(std::span<float> values, float factor,
               std::span<const float> addend) {
#pragma omp simd
  for (size_t i = 0; i < values.size(); ++i) values[i] += factor * addend[i];
}

float Normalize(std::span<float> values, float length) {
  const float squares = Dot(values, values);
  const float factor = std::isnormal(squares) ? length / std::sqrt(squares) : 0;
  Scale(values, factor);
  return factor;
}

double TypicalLength(MatrixView matrix) {
  std::vector<float> lengths;
  for (size_t i = 0; i < matrix.rows; ++i) {
    double squares = 0;
    for (const double value : matrix[i]) squares += value * value;
    if (squares > 0) lengths.push_back(static_cast<float>(std::sqrt(squares)));
  }
  return lengths.empty() ? 1 : Quantile(lengths, 0.5);
}

float Quantile(std::span<float> values, double share) {
  const auto place = values.begin() + std::lround(share * (values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

std::vector<uint32_t> SampleOf(std::vector<uint32_t> rows, size_t count,
                               Random& random) {
  std::ranges::shuffle(rows, random);
  rows.resize(std::min(count, rows.size()));
  return rows;
}

}  // namespace nearbound::learner
