// Cholesky factors and inverses, computed in place in the lower triangle.
//
// The work is divided into panels, each a single-threaded BLAS call on one of the runner's threads. So Ctrl-C takes
// effect between panels, and no idle BLAS thread spins on a core while kernels are evaluated.
#pragma once

#include "support/lapack.hpp"
#include "support/runner.hpp"

namespace hedgerow::gp {

// A rough cost of BLAS, from which the number of threads is chosen.
inline constexpr double kNanosecondsPerFlop = 0.02;

// Replaces `matrix` = L L' by L. Returns false if it is not positive definite.
bool factorize_cholesky(MatrixView matrix, Runner& runner);

// The same, where the first `n_factorized` rows already contain their rows of L.
bool extend_cholesky(MatrixView matrix, size_t n_factorized, Runner& runner);

// Replaces L by its inverse.
void invert_triangular(MatrixView triangle, Runner& runner);

// Replaces `rhs` by op(L)^-1 rhs.
void solve_triangular(MatrixView triangle, lapack::Transpose transpose, MatrixView rhs, Runner& runner);

// Replaces `rhs` by (L L')^-1 rhs.
void solve_cholesky(MatrixView factor, MatrixView rhs, Runner& runner);

// Returns log det(L L').
double compute_log_determinant(MatrixView factor);

// Replaces L by (L L')^-1.
void invert_from_cholesky(MatrixView factor, Runner& runner);

// result += alpha op(a) op(a)'
void add_gram_matrix(double alpha, MatrixView a, lapack::Transpose transpose, MatrixView result, Runner& runner);

}  // namespace hedgerow::gp
