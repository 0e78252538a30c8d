// Universal kriging from any factorized solver. It predicts the latent function, including the trend's uncertainty.
#pragma once

#include "gp/solvers/solver.hpp"

namespace hedgerow::gp {

struct Queries {
  Points points;
  Matrix trend_basis;
};

class UniversalKriging {
 public:
  UniversalKriging(const Solver& solver, Runner& runner);

  void predict(const Queries& queries, double* means, double* variances_or_null, Runner& runner) const;
  void predict_covariance(const Queries& queries, double* means, MatrixView covariance, Runner& runner) const;
  // result(i, j) is the covariance of rows[i] and columns[j]. It is fastest if `columns` is the smaller set.
  void predict_cross_covariance(const Queries& rows, const Queries& columns, MatrixView result, Runner& runner) const;
  // Writes a column per query: the gradient of the mean, without the trend.
  void predict_gradients(const Points& queries, MatrixView gradients, Runner& runner) const;
  // Writes each point's y minus its mean given the other points, and the variance of that residual.
  void compute_leave_one_out(double* residuals, double* variances, Runner& runner) const;
  // Writes joint draws minus the means, one per column. See Interpolant::sample_errors.
  void sample_errors(const Queries& queries, uint64_t seed, double* means, MatrixView errors, Runner& runner) const;

 private:
  Matrix predict_columns(const Queries& queries, bool include_trend_errors, double* variances_or_null,
                         Runner& runner) const;

  const Solver& solver_;
  std::unique_ptr<Interpolant> interpolant_;  // of Solver::compute_residual_columns
};

}  // namespace hedgerow::gp
