#include "gp/inference/kriging.hpp"

#include <cmath>

#include "gp/cholesky.hpp"
#include "support/random.hpp"

namespace hedgerow::gp {

using namespace lapack;

namespace {

MatrixView get_trend_errors(const Matrix& predictions) { return predictions.columns(1, predictions.n_columns - 1); }

}  // namespace

UniversalKriging::UniversalKriging(const Solver& solver, Runner& runner)
    : solver_(solver), interpolant_(solver.create_interpolant(solver.compute_residual_columns(true), runner)) {}

// The first column is the mean. Any others are the trend's errors, as coefficients of independent standard normals.
Matrix UniversalKriging::predict_columns(const Queries& queries, bool include_trend_errors, double* variances,
                                         Runner& runner) const {
  const size_t n_queries = queries.points.n_rows;
  const size_t n_terms = solver_.n_trend_terms();
  Matrix predictions(n_queries, include_trend_errors ? 1 + n_terms : 1);
  interpolant_->predict(queries.points, predictions, variances, runner);
  for (size_t k = 0; k < n_terms; ++k) {
    const double coefficient = solver_.trend_coefficients()[k];
    for (size_t i = 0; i < n_queries; ++i) predictions(i, 0) += queries.trend_basis(i, k) * coefficient;
  }
  if (!include_trend_errors) return predictions;
  const Matrix whitened_basis = clone_matrix(queries.trend_basis);
  trsm(kRight, solver_.trend_precision_factor(), kTranspose, whitened_basis);
  add_scaled(-1, whitened_basis, get_trend_errors(predictions));
  return predictions;
}

void UniversalKriging::predict(const Queries& queries, double* means, double* variances, Runner& runner) const {
  const Matrix predictions = predict_columns(queries, variances != nullptr, variances, runner);
  std::copy_n(predictions.data, predictions.n_rows, means);
  for (size_t k = 1; k < predictions.n_columns; ++k) {
    for (size_t i = 0; i < predictions.n_rows; ++i) variances[i] += predictions(i, k) * predictions(i, k);
  }
}

void UniversalKriging::predict_covariance(const Queries& queries, double* means, MatrixView covariance,
                                          Runner& runner) const {
  const size_t n_queries = queries.points.n_rows;
  const Matrix predictions = predict_columns(queries, true, nullptr, runner);
  std::copy_n(predictions.data, n_queries, means);
  interpolant_->compute_covariance(queries.points, covariance, runner);
  for (size_t j = 0; j < n_queries; ++j) covariance(j, j) = std::max(0.0, covariance(j, j));
  add_gram_matrix(1, get_trend_errors(predictions), kNoTranspose, covariance, runner);
  for (size_t j = 0; j < n_queries; ++j) {
    for (size_t i = j + 1; i < n_queries; ++i) covariance(j, i) = covariance(i, j);
  }
}

void UniversalKriging::predict_cross_covariance(const Queries& rows, const Queries& columns, MatrixView result,
                                                Runner& runner) const {
  interpolant_->compute_cross_covariance(rows.points, columns.points, result, runner);
  const Matrix row_predictions = predict_columns(rows, true, nullptr, runner);
  const Matrix column_predictions = predict_columns(columns, true, nullptr, runner);
  gemm(1, get_trend_errors(row_predictions), kNoTranspose, get_trend_errors(column_predictions), kTranspose, 1, result);
}

void UniversalKriging::predict_gradients(const Points& queries, MatrixView gradients, Runner& runner) const {
  for (size_t j = 0; j < gradients.n_columns; ++j) std::fill_n(gradients.column(j), gradients.n_rows, 0);
  interpolant_->add_gradients(queries, gradients, runner);
}

// The residual is alpha_i / P_ii, and its variance is 1 / P_ii (Dubrule, 1983).
void UniversalKriging::compute_leave_one_out(double* residuals, double* variances, Runner& runner) const {
  constexpr double kMinVariance = 1e-300;
  constexpr double kMinPrecisionRatio = 1e-12;  // below it, the other points do not identify the trend
  const Matrix simple_residuals(solver_.n_points(), 1 + solver_.n_trend_terms());
  interpolant_->compute_leave_one_out(simple_residuals, variances, runner);
  for (size_t i = 0; i < simple_residuals.n_rows; ++i) {
    double precision_ratio = 1;  // P_ii / (C^-1)_ii
    for (size_t k = 1; k < simple_residuals.n_columns; ++k) {
      precision_ratio -= simple_residuals(i, k) * simple_residuals(i, k) / std::max(variances[i], kMinVariance);
    }
    const bool is_identified = precision_ratio > kMinPrecisionRatio;
    residuals[i] = is_identified ? simple_residuals(i, 0) / precision_ratio : 0;
    variances[i] = is_identified ? variances[i] / precision_ratio : INFINITY;
  }
}

void UniversalKriging::sample_errors(const Queries& queries, uint64_t seed, double* means, MatrixView errors,
                                     Runner& runner) const {
  Random random(seed, 0);
  interpolant_->sample_errors(queries.points, random.next_bits(), errors, runner);
  const Matrix predictions = predict_columns(queries, true, nullptr, runner);
  std::copy_n(predictions.data, predictions.n_rows, means);
  const Matrix normals(solver_.n_trend_terms(), errors.n_columns);
  for (size_t j = 0; j < normals.n_columns; ++j) {
    std::generate_n(normals.column(j), normals.n_rows, [&] { return random.normal(); });
  }
  gemm(1, get_trend_errors(predictions), kNoTranspose, normals, kNoTranspose, 1, errors);
}

}  // namespace hedgerow::gp
