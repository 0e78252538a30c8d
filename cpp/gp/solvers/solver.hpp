// Exact or approximate linear algebra with C = kernel matrix + diagonal nuggets. This base class estimates the trend.
//
// Notation: F is the trend basis, r is the residual of y from the generalized least-squares trend, alpha = C^-1 r, and
// P = C^-1 - C^-1 F (F' C^-1 F)^-1 F' C^-1. D is the derivative of C in the logarithm of a hyperparameter.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "gp/kernels/evaluator.hpp"
#include "gp/observations.hpp"
#include "gp/optimization/objective.hpp"
#include "gp/solvers/interpolant.hpp"

namespace hedgerow::gp {

struct CovarianceParameters {
  std::vector<double> kernel_parameters;
  double noise_variance = 0;  // of each row
  double jitter = 0;          // the kernel's diagonal is multiplied by 1 + jitter
};

struct Factorization {
  double quadratic_form;         // r' alpha
  double log_determinant;        // of C, plus any penalty that is invariant to the overall scale
  double trend_log_determinant;  // of F' C^-1 F
};

// Each has an entry per kernel parameter, and then one for the noise. The square matrices are required only for
// DerivativeOrder::kCurvature.
struct SolverDerivatives {
  std::vector<double> traces;             // tr(C^-1 D), or tr(P D) if the trend is integrated out
  std::vector<double> quadratic_forms;    // alpha' D alpha
  std::vector<double> information;        // alpha' D_i P D_j alpha, or an approximation
  std::vector<double> penalty_curvature;  // empty if there is no penalty
};

using RightHandSides = std::vector<const double*>;  // columns with an entry per observation

RightHandSides get_column_pointers(MatrixView matrix);

struct GramMatrix {
  double log_determinant;  // of C; not finite if C is not positive definite
  Matrix products;         // the lower triangle of rhs' C^-1 rhs
};

class Solver {
 public:
  // `kernel` and `observations` must outlive it.
  Solver(const Kernel& kernel, const Observations& observations);
  virtual ~Solver() = default;

  const Kernel& kernel() const { return kernel_; }
  const Observations& observations() const { return observations_; }
  size_t n_points() const { return observations_.size(); }
  size_t n_trend_terms() const { return observations_.trend_basis.n_columns; }

  // Returns nothing if C is not positive definite to working precision. The methods below require it to have succeeded.
  std::optional<Factorization> factorize(CovarianceParameters parameters, Runner& runner);

  // May overwrite the factorization.
  virtual SolverDerivatives differentiate(bool integrate_trend, DerivativeOrder order, Runner& runner) = 0;

  // The same, with the trend integrated out. The information is exact, and has an additional row and column for each
  // column of `extra_vectors`, which replaces D alpha. A non-Gaussian likelihood needs this method.
  virtual SolverDerivatives differentiate_with_extra_vectors(MatrixView /*extra_vectors*/, Runner&) {
    throw std::logic_error("This solver supports only a Gaussian likelihood.");
  }

  // This solver must outlive the result.
  virtual std::unique_ptr<Interpolant> create_interpolant(Matrix targets, Runner& runner) const = 0;

  const double* kernel_parameters() const { return parameters_.kernel_parameters.data(); }
  std::span<const double> trend_coefficients() const { return {trend_coefficients_.data, n_trend_terms()}; }
  // The lower triangle R, where R R' = F' C^-1 F.
  MatrixView trend_precision_factor() const { return trend_precision_factor_; }

  // Returns r, and then optionally F R'^-1, whose columns are orthonormal under C^-1.
  Matrix compute_residual_columns(bool include_trend) const;

  // C's diagonal minus the variance of the latent function: the noise, the kernel's white noise and the jitter.
  double get_nugget(size_t i) const {
    const double row_variance = parameters_.noise_variance + observations_.get_noise_variance(i);
    const double noise = observations_.compute_variance_of_mean(i, row_variance);
    return kernel_nuggets_.empty() ? noise : noise + kernel_nuggets_[i];
  }

  // Returns a column for each of the last few hyperparameters. The nuggets do not depend on the others.
  Matrix compute_nugget_derivatives() const;

 private:
  // The work that does not depend on y. Returns false if C is not positive definite.
  virtual bool factorize_covariance(Runner&) { return true; }
  virtual GramMatrix compute_gram_matrix(const RightHandSides& right_hand_sides, Runner& runner) = 0;

  void compute_kernel_nuggets();
  std::optional<Factorization> update_trend(const double* residuals, double& initial_quadratic_form, Runner& runner);

  const Kernel& kernel_;
  const Observations& observations_;
  CovarianceParameters parameters_;
  std::vector<double> kernel_nuggets_;  // white noise and jitter; empty if there is neither
  Matrix trend_coefficients_;
  Matrix trend_precision_factor_;
};

}  // namespace hedgerow::gp
