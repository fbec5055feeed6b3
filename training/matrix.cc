#include "training/matrix.h"

#include <algorithm>
#include <cmath>

#include "metric/matrix_product.h"

namespace nearbound::learner {
namespace {

// The rows with no gaps between them, which takes a copy only for a view of
// some columns.
const float* Packed(const MatrixView& view, Matrix& copy) {
  return view.outerStride() == view.cols() ? view.data() : (copy = view).data();
}

}  // namespace

void AddProduct(const MatrixView& a, const MatrixView& b, Matrix& out) {
  Matrix a_copy;
  Matrix b_copy;
  AddMatrixProduct(Packed(a, a_copy), Packed(b, b_copy), a.rows(), a.cols(),
                   b.cols(), out.data());
}

void AddTransposedProduct(const MatrixView& a, const MatrixView& b,
                          Matrix& out) {
  // The rows of b are read again for every few columns of a, so they are taken
  // in blocks that stay in cache.
  constexpr Eigen::Index kBlockRows = 64;
  Matrix a_copy;
  Matrix b_copy;
  const float* left = Packed(a, a_copy);
  const float* right = Packed(b, b_copy);
  for (Eigen::Index i = 0; i < a.rows(); i += kBlockRows) {
    nearbound::AddTransposedProduct(
        left + i * a.cols(), right + i * b.cols(), a.cols(),
        std::min(kBlockRows, a.rows() - i), b.cols(), out.data());
  }
}

Matrix Product(const MatrixView& a, const MatrixView& b) {
  Matrix out = Matrix::Zero(a.rows(), b.cols());
  AddProduct(a, b, out);
  return out;
}

Matrix TransposedProduct(const MatrixView& a, const MatrixView& b) {
  Matrix out = Matrix::Zero(a.cols(), b.cols());
  AddTransposedProduct(a, b, out);
  return out;
}

Matrix SecondMoment(const MatrixView& rows) {
  return TransposedProduct(rows, rows) /
         static_cast<float>(std::max<Eigen::Index>(rows.rows(), 1));
}

Matrix Gather(const MatrixView& source, std::span<const uint32_t> rows) {
  Matrix out(rows.size(), source.cols());
  for (size_t i = 0; i < rows.size(); ++i) out.row(i) = source.row(rows[i]);
  return out;
}

Matrix Embed(const Model& model, const MatrixView& rows) {
  Matrix copy;
  Matrix out(rows.rows(), model.output_dimension());
  model.Embed(std::span(Packed(rows, copy), rows.size()), out.data());
  return out;
}

Matrix GaussianMatrix(size_t rows, size_t columns, float deviation,
                      Random& random) {
  Matrix out(rows, columns);
  std::normal_distribution<float> gaussian(0, deviation);
  for (float& value : Values(out)) value = gaussian(random);
  return out;
}

Eigen::VectorXf NormalizeRows(Matrix& rows, float length) {
  Eigen::VectorXf factors(rows.rows());
  for (Eigen::Index i = 0; i < rows.rows(); ++i) {
    const float squares = rows.row(i).squaredNorm();
    factors[i] = std::isnormal(squares) ? length / std::sqrt(squares) : 0;
    rows.row(i) *= factors[i];
  }
  return factors;
}

double TypicalLength(const MatrixView& rows) {
  std::vector<float> lengths;
  for (Eigen::Index i = 0; i < rows.rows(); ++i) {
    const double length = rows.row(i).cast<double>().norm();
    if (length > 0) lengths.push_back(static_cast<float>(length));
  }
  return lengths.empty() ? 1 : Quantile(lengths, 0.5);
}

void LimitLengths(Matrix& rows) {
  const double limit = 4 * TypicalLength(rows);
  for (Eigen::Index i = 0; i < rows.rows(); ++i) {
    const double length = rows.row(i).cast<double>().norm();
    if (length > limit) rows.row(i) *= static_cast<float>(limit / length);
  }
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
