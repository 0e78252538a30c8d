#include "gp/solvers/solver.hpp"

#include <cmath>

#include "gp/cholesky.hpp"

namespace hedgerow::gp {

using namespace lapack;

RightHandSides get_column_pointers(MatrixView matrix) {
  RightHandSides columns;
  for (size_t j = 0; j < matrix.n_columns; ++j) columns.push_back(matrix.column(j));
  return columns;
}

Solver::Solver(const Kernel& kernel, const Observations& observations)
    : kernel_(kernel),
      observations_(observations),
      trend_coefficients_(n_trend_terms(), 1),
      trend_precision_factor_(n_trend_terms(), n_trend_terms()) {}

std::optional<Factorization> Solver::factorize(CovarianceParameters parameters, Runner& runner) {
  // If the trend explains all but this fraction of the quadratic form, three or more digits have canceled. One step of
  // iterative refinement restores them.
  constexpr double kRefinementThreshold = 1e-3;
  parameters_ = std::move(parameters);
  compute_kernel_nuggets();
  if (!factorize_covariance(runner)) return std::nullopt;
  std::fill_n(trend_coefficients_.data, n_trend_terms(), 0);
  double initial_quadratic_form = 0;
  const std::optional<Factorization> result = update_trend(observations_.y.data(), initial_quadratic_form, runner);
  if (!result || result->quadratic_form >= kRefinementThreshold * initial_quadratic_form) return result;
  return update_trend(compute_residual_columns(false).data, initial_quadratic_form, runner);
}

// Adds the trend of `residuals` to the coefficients, and sets `initial_quadratic_form` to residuals' C^-1 residuals.
std::optional<Factorization> Solver::update_trend(const double* residuals, double& initial_quadratic_form,
                                                  Runner& runner) {
  const size_t n_terms = n_trend_terms();
  RightHandSides right_hand_sides = get_column_pointers(observations_.trend_basis);
  right_hand_sides.insert(right_hand_sides.begin(), residuals);
  const GramMatrix gram = compute_gram_matrix(right_hand_sides, runner);
  copy_matrix(gram.products.block(1, 1, n_terms, n_terms), trend_precision_factor_);
  initial_quadratic_form = gram.products(0, 0);
  if (!std::isfinite(gram.log_determinant + initial_quadratic_form) || !potrf(trend_precision_factor_)) {
    return std::nullopt;
  }
  const MatrixView step = gram.products.block(1, 0, n_terms, 1);
  trsm(kLeft, trend_precision_factor_, kNoTranspose, step);
  const double quadratic_form = std::max(0.0, initial_quadratic_form - dot(step.data, step.data, n_terms));
  trsm(kLeft, trend_precision_factor_, kTranspose, step);
  add_scaled(1, step, trend_coefficients_);
  return Factorization{.quadratic_form = quadratic_form,
                       .log_determinant = gram.log_determinant,
                       .trend_log_determinant = compute_log_determinant(trend_precision_factor_)};
}

Matrix Solver::compute_residual_columns(bool include_trend) const {
  Matrix columns(n_points(), include_trend ? 1 + n_trend_terms() : 1);
  std::ranges::copy(observations_.y, columns.data);
  gemm(-1, observations_.trend_basis, kNoTranspose, trend_coefficients_, kNoTranspose, 1, columns.columns(0, 1));
  if (!include_trend) return columns;
  const MatrixView trend_columns = columns.columns(1, n_trend_terms());
  copy_matrix(observations_.trend_basis, trend_columns);
  trsm(kRight, trend_precision_factor_, kTranspose, trend_columns);
  return columns;
}

void Solver::compute_kernel_nuggets() {
  const bool has_kernel_nuggets = parameters_.jitter > 0 || kernel_.has_white_noise();
  kernel_nuggets_.resize(has_kernel_nuggets ? n_points() : 0);
  if (!has_kernel_nuggets) return;
  const Points& points = observations_.points;
  fill_variances(kernel_, kernel_parameters(), points, WhiteNoise::kExclude, kernel_nuggets_.data());
  KernelEvaluator evaluator(kernel_, kernel_parameters());
  evaluator.for_each_diagonal_batch(
      points, WhiteNoise::kInclude, [&](size_t first, size_t size, const double* variances) {
        for (size_t i = 0; i < size; ++i) {
          const double white_noise = variances[i] - kernel_nuggets_[first + i];
          // A variance of 0, as at the origin of a Brownian motion, would otherwise get no jitter.
          kernel_nuggets_[first + i] = white_noise + parameters_.jitter * (variances[i] == 0 ? 1 : variances[i]);
        }
      });
}

Matrix Solver::compute_nugget_derivatives() const {
  const size_t n_kernel = kernel_nuggets_.empty() ? 0 : kernel_.n_parameters();
  Matrix result(n_points(), n_kernel + 1);
  for (size_t i = 0; i < n_points(); ++i) {
    result(i, n_kernel) = observations_.compute_variance_of_mean(i, parameters_.noise_variance);
  }
  if (n_kernel == 0) return result;

  const Points& points = observations_.points;
  KernelEvaluator evaluator(kernel_, kernel_parameters(), KernelDerivatives::kParameters);
  evaluator.for_each_diagonal_batch(points, WhiteNoise::kExclude, [&](size_t first, size_t size, const double*) {
    for (size_t k = 0; k < n_kernel; ++k) std::copy_n(evaluator.get_derivatives(k), size, &result(first, k));
  });
  evaluator.for_each_diagonal_batch(points, WhiteNoise::kInclude, [&](size_t first, size_t size, const double*) {
    for (size_t k = 0; k < n_kernel; ++k) {
      const double* derivatives = evaluator.get_derivatives(k);
      double* column = &result(first, k);
      for (size_t i = 0; i < size; ++i) column[i] = (derivatives[i] - column[i]) + parameters_.jitter * derivatives[i];
    }
  });
  return result;
}

}  // namespace hedgerow::gp
