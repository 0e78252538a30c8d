// The variational bound of Titsias (2009), for given inducing points. Rows are streamed in chunks, and not stored.
//
// Notation: U = L L' is the covariance of the inducing points, K has each point's covariances with them, V = K L'^-1,
// S is the diagonal of inverse nuggets, and B = I + V' S V. C is approximated by V V' + S^-1. The bound adds the
// penalty tr(S (kernel - V V')) to its log determinant.
#pragma once

#include "gp/solvers/solver.hpp"

namespace hedgerow::gp {

class InducingSolver final : public Solver {
 public:
  // `inducing_points` must outlive it.
  InducingSolver(const Kernel& kernel, const Observations& observations, const Points& inducing_points)
      : Solver(kernel, observations),
        inducing_points_(inducing_points),
        factor_(n_inducing(), n_inducing()),
        data_precision_(n_inducing(), n_inducing()),
        precision_factor_(n_inducing(), n_inducing()) {}

  SolverDerivatives differentiate(bool integrate_trend, DerivativeOrder, Runner& runner) override {
    return compute_derivatives(integrate_trend, Matrix(n_points(), 0), runner);
  }
  SolverDerivatives differentiate_with_extra_vectors(MatrixView extra_vectors, Runner& runner) override {
    return compute_derivatives(true, extra_vectors, runner);
  }
  std::unique_ptr<Interpolant> create_interpolant(Matrix targets, Runner& runner) const override;

 private:
  // Relative jitter of U. It is equivalent to noisy inducing values, so the bound remains valid.
  static constexpr double kJitter = 1e-11;

  struct Chunk;
  struct DerivativeInputs;
  struct DerivativeSums;
  struct ChunkWeights;

  size_t n_inducing() const { return inducing_points_.n_rows; }
  bool factorize_covariance(Runner& runner) override;
  GramMatrix compute_gram_matrix(const RightHandSides& right_hand_sides, Runner& runner) override;

  // Calls accumulate(chunk, sum) for each chunk of rows, and returns one partial sum per task. Each starts as
  // create_zero(n_inducing(), n_extra_columns).
  template <class Sum, class Accumulate>
  std::vector<Sum> accumulate_chunks(Sum (*create_zero)(size_t, size_t), size_t n_extra_columns, Runner& runner,
                                     Accumulate&& accumulate) const;
  Matrix compute_weights(MatrixView targets, Runner& runner) const;

  SolverDerivatives compute_derivatives(bool integrate_trend, MatrixView extra_vectors, Runner& runner);
  ChunkWeights compute_chunk_weights(const Chunk& chunk, const DerivativeInputs& inputs) const;
  void add_chunk_derivatives(const Chunk& chunk, const DerivativeInputs& inputs, DerivativeSums& sums) const;
  void add_inducing_derivatives(MatrixView weights, DerivativeSums& sums, Runner& runner) const;
  void compute_information(const DerivativeSums& sums, MatrixView information) const;

  const Points& inducing_points_;
  Matrix factor_;            // L
  Matrix data_precision_;    // B - I
  Matrix precision_factor_;  // the Cholesky factor of B
  double penalty_ = 0;
};

}  // namespace hedgerow::gp
