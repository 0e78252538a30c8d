#include "gp/solvers/innovations.hpp"

#include <numeric>

namespace hedgerow::gp {

void add_innovations(MatrixView innovations, const double* variances, GramMatrix& gram) {
  const size_t n = innovations.n_rows;
  gram.log_determinant += sum_logs(variances, n);
  const Buffer<double> weighted(n);
  for (size_t j = 0; j < innovations.n_columns; ++j) {
    for (size_t i = 0; i < n; ++i) weighted[i] = innovations(i, j) / variances[i];
    for (size_t k = j; k < innovations.n_columns; ++k)
      gram.products(k, j) += dot(weighted.data(), innovations.column(k), n);
  }
}

InnovationDerivativeSums::InnovationDerivativeSums(size_t n_hyperparameters)
    : n_hyperparameters_(n_hyperparameters),
      traces_(n_hyperparameters),
      variance_terms_(n_hyperparameters),
      mean_terms_(n_hyperparameters),
      products_(n_hyperparameters * n_hyperparameters) {}

void InnovationDerivativeSums::add_observations(const double* z, MatrixView t, MatrixView m) {
  const size_t n = t.n_rows;
  sum_squares_ += dot(z, z, n);
  for (size_t k = 0; k < n_hyperparameters_; ++k) {
    traces_[k] = std::accumulate(t.column(k), t.column(k) + n, traces_[k]);
    for (size_t i = 0; i < n; ++i) t(i, k) *= z[i];
    variance_terms_[k] += dot(t.column(k), z, n);
    mean_terms_[k] -= 2 * dot(m.column(k), z, n);
    for (size_t j = 0; j <= k; ++j) {
      products_[k * n_hyperparameters_ + j] += dot(t.column(k), t.column(j), n) + 2 * dot(m.column(k), m.column(j), n);
    }
  }
}

void InnovationDerivativeSums::merge(const InnovationDerivativeSums& other) {
  sum_squares_ += other.sum_squares_;
  for (size_t k = 0; k < n_hyperparameters_; ++k) {
    traces_[k] += other.traces_[k];
    variance_terms_[k] += other.variance_terms_[k];
    mean_terms_[k] += other.mean_terms_[k];
  }
  for (size_t i = 0; i < products_.size(); ++i) products_[i] += other.products_[i];
}

// The products have the same expectation as the information. Their component along z is replaced by the exact one, so
// that the curvature remains positive semi-definite when the overall scale is profiled out.
SolverDerivatives InnovationDerivativeSums::compute_derivatives() const {
  constexpr double kMinSumSquares = 1e-300;
  SolverDerivatives result{
      .traces = traces_, .quadratic_forms = variance_terms_, .information = products_, .penalty_curvature = {}};
  std::vector<double>& quadratic_forms = result.quadratic_forms;
  for (size_t k = 0; k < n_hyperparameters_; ++k) {
    quadratic_forms[k] += mean_terms_[k];
    for (size_t j = 0; j <= k; ++j) {
      const double correction = quadratic_forms[k] * quadratic_forms[j] - variance_terms_[k] * variance_terms_[j];
      result.information[k * n_hyperparameters_ + j] += correction / (sum_squares_ + kMinSumSquares);
      result.information[j * n_hyperparameters_ + k] = result.information[k * n_hyperparameters_ + j];
    }
  }
  return result;
}

}  // namespace hedgerow::gp
