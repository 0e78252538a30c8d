// The exact solver for any kernel. It stores one n x n matrix, and accesses only its lower triangle.
#pragma once

#include "gp/solvers/solver.hpp"

namespace hedgerow::gp {

class DenseSolver final : public Solver {
 public:
  DenseSolver(const Kernel& kernel, const Observations& observations)
      : Solver(kernel, observations), matrix_(n_points(), n_points(), Matrix::UninitializedPadding{}) {}

  SolverDerivatives differentiate(bool integrate_trend, DerivativeOrder order, Runner& runner) override {
    return compute_derivatives(integrate_trend, order, Matrix(n_points(), 0), runner);
  }
  SolverDerivatives differentiate_with_extra_vectors(MatrixView extra_vectors, Runner& runner) override {
    return compute_derivatives(true, DerivativeOrder::kCurvature, extra_vectors, runner);
  }
  std::unique_ptr<Interpolant> create_interpolant(Matrix targets, Runner& runner) const override;

  // Copies the factor of a solver that has the same covariance in the first rows. The next `factorize` then takes
  // O(n^2) time for each additional row.
  void reuse_factorization(const DenseSolver& previous);

 private:
  // For the derivative D in each hyperparameter.
  struct Contractions {
    Matrix products;             // D alpha
    std::vector<double> traces;  // tr(matrix_ D)
  };

  bool factorize_covariance(Runner& runner) override;
  GramMatrix compute_gram_matrix(const RightHandSides& right_hand_sides, Runner& runner) override;
  SolverDerivatives compute_derivatives(bool integrate_trend, DerivativeOrder order, MatrixView extra_vectors,
                                        Runner& runner);
  Contractions contract_off_diagonal(const double* alpha, Runner& runner) const;
  void add_diagonal_contractions(const double* alpha, Contractions& contractions) const;

  Matrix matrix_;  // L, where L L' = C. Differentiation replaces it by C^-1, or by P.
  size_t n_reused_rows_ = 0;
};

}  // namespace hedgerow::gp
