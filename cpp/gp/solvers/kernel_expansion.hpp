// Predictions that are weighted sums of the kernel at centers: all the observed points, or inducing points.
#pragma once

#include "gp/solvers/solver.hpp"

namespace hedgerow::gp {

// Let k be a query's covariances with the centers, v = L^-1 k, and w = M^-1 v. The covariance of the errors is the
// prior's - v'v + w'w. M is the factor of the posterior precision of the whitened inducing values. Without it, w = 0.
class KernelExpansion : public Interpolant {
 public:
  KernelExpansion(const Solver& solver, const Points& centers, MatrixView factor,
                  std::optional<MatrixView> precision_factor, Matrix weights)
      : solver_(solver),
        factor_(factor),
        weights_(std::move(weights)),
        centers_(centers),
        precision_factor_(precision_factor) {}

  void predict(const Points& queries, MatrixView predictions, double* variances, Runner& runner) const override;
  void add_gradients(const Points& queries, MatrixView gradients, Runner& runner) const override;
  void compute_cross_covariance(const Points& rows, const Points& columns, MatrixView result,
                                Runner& runner) const override;
  void compute_covariance(const Points& queries, MatrixView result, Runner& runner) const override;

 protected:
  // If `inducing_variances_or_null` is given, w'w is added to it, and not to the variances.
  void evaluate(const Points& queries, MatrixView weights, MatrixView predictions, double* variances_or_null,
                double* inducing_variances_or_null, Runner& runner) const;

  const Solver& solver_;
  MatrixView factor_;  // L
  Matrix weights_;     // a column per target

 private:
  size_t n_centers() const { return centers_.n_rows; }
  size_t compute_queries_per_task(size_t n_queries, bool needs_variances, Runner& runner) const;
  void update_variances(MatrixView cross_covariance, double* variances, double* inducing_variances) const;
  Matrix compute_whitened_covariances(const Points& queries, Runner& runner) const;

  const Points& centers_;
  std::optional<MatrixView> precision_factor_;  // M
};

}  // namespace hedgerow::gp
