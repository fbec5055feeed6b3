// The matrix factorisations that training needs, which keeps Eigen in one file.
#pragma once

#include <vector>

#include "training/matrix.h"

namespace nearbound::learner {

struct Eigensystem {
  std::vector<float> values;  // Largest first, and never negative.
  Matrix vectors;             // One a column.
};

// Solves a · v = λ v for a positive semidefinite `a`, with |v| = 1.
Eigensystem SymmetricEigensystem(const Matrix& a);

// Solves a · v = λ b · v for a positive definite `b`, with vᵀ · b · v = 1.
Eigensystem GeneralizedEigensystem(const Matrix& a, const Matrix& b);

// Orthonormal columns that span those of `tall`, which has at least as many
// rows as columns.
Matrix Orthonormalized(const Matrix& tall);

}  // namespace nearbound::learner
