#include "training/decompositions.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <algorithm>

namespace nearbound::learner {
namespace {

using RowMajor =
    Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::MatrixXf ToEigen(const Matrix& matrix) {
  return RowMajor::Map(matrix.values.data(), matrix.rows, matrix.columns);
}

Matrix FromEigen(const Eigen::MatrixXf& matrix) {
  Matrix out(matrix.rows(), matrix.cols());
  RowMajor::Map(out.values.data(), out.rows, out.columns) = matrix;
  return out;
}

Eigensystem Descending(
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXf>& solver) {
  Eigensystem system{.vectors =
                         FromEigen(solver.eigenvectors().rowwise().reverse())};
  for (Eigen::Index i = solver.eigenvalues().size(); i-- > 0;) {
    system.values.push_back(std::max(solver.eigenvalues()[i], 0.0F));
  }
  return system;
}

}  // namespace

Eigensystem SymmetricEigensystem(const Matrix& a) {
  return Descending(Eigen::SelfAdjointEigenSolver<Eigen::MatrixXf>(ToEigen(a)));
}

Eigensystem GeneralizedEigensystem(const Matrix& a, const Matrix& b) {
  return Descending(Eigen::GeneralizedSelfAdjointEigenSolver<Eigen::MatrixXf>(
      ToEigen(a), ToEigen(b)));
}

Matrix Orthonormalized(const Matrix& tall) {
  const Eigen::HouseholderQR<Eigen::MatrixXf> qr(ToEigen(tall));
  Eigen::MatrixXf basis = Eigen::MatrixXf::Identity(tall.rows, tall.columns);
  basis.applyOnTheLeft(qr.householderQ());
  return FromEigen(basis);
}

}  // namespace nearbound::learner
