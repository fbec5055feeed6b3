// The factorisations that training needs. They are slow to compile, so they
// share one file.
#pragma once

#include "training/matrix.h"

namespace nearbound::learner {

struct Eigensystem {
  RowVector values;  // Largest first, and never negative.
  Matrix vectors;    // One a column.
};

// Solves a · v = λ v for a positive semidefinite `a`, with |v| = 1.
Eigensystem SymmetricEigensystem(const Matrix& a);

// Solves a · v = λ b · v for a positive definite `b`, with vᵀ · b · v = 1.
Eigensystem GeneralizedEigensystem(const Matrix& a, const Matrix& b);

// Solves a · x = b for a positive definite `a`.
Matrix Solve(const Matrix& a, const Matrix& b);

// Orthonormal columns that span those of `tall`, which has at least as many
// rows as columns.
Matrix Orthonormalized(const Matrix& tall);

// The matrix with orthonormal columns that is nearest to `tall`. Directions in
// which `tall` is zero stay zero.
Matrix PolarFactor(const Matrix& tall);

}  // namespace nearbound::learner
