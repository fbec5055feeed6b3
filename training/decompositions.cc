#include "training/decompositions.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>

namespace nearbound::learner {

Eigensystem SymmetricEigensystem(const Matrix& a) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXf> solver(a);
  return {solver.eigenvalues().reverse().cwiseMax(0).transpose(),
          solver.eigenvectors().rowwise().reverse()};
}

Eigensystem GeneralizedEigensystem(const Matrix& a, const Matrix& b) {
  // With b = Uᵀ · U, the problem is an ordinary one in U · v. Eigen's solver
  // for it takes the same steps, but with its own, slower products.
  const Matrix whitening = Eigen::LLT<Matrix>(b).matrixU().solve(
      Matrix::Identity(b.rows(), b.cols()));
  Eigensystem system =
      SymmetricEigensystem(TransposedProduct(whitening, Product(a, whitening)));
  system.vectors = Product(whitening, system.vectors);
  return system;
}

Matrix Solve(const Matrix& a, const Matrix& b) {
  return Eigen::LLT<Matrix>(a).solve(b);
}

Matrix Orthonormalized(const Matrix& tall) {
  const Eigen::HouseholderQR<Eigen::MatrixXf> qr(tall);
  Eigen::MatrixXf basis = Eigen::MatrixXf::Identity(tall.rows(), tall.cols());
  basis.applyOnTheLeft(qr.householderQ());
  return basis;
}

Matrix PolarFactor(const Matrix& tall) {
  // In double precision, as the Gram matrix squares the condition number.
  const Eigen::MatrixXd precise = tall.cast<double>();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> gram(
      precise.transpose() * precise);
  const Eigen::ArrayXd values = gram.eigenvalues();
  const Eigen::VectorXd inverse_roots =
      (values > 1e-12 * values.maxCoeff()).select(values.rsqrt(), 0);
  const Eigen::MatrixXd left =
      precise * (gram.eigenvectors() * inverse_roots.asDiagonal());
  return Product(left.cast<float>(),
                 gram.eigenvectors().transpose().cast<float>());
}

}  // namespace nearbound::learner
