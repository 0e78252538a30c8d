// The likelihood as a product of each observation's density given earlier ones, as in the Kalman filter and Vecchia's
// approximation.
//
// An observation has an innovation e, its residual from its conditional mean, and a conditional variance S. The
// standardized innovations z = e / sqrt(S) are independent. A hyperparameter acts through t = dS / S and
// m = de / sqrt(S).
#pragma once

#include "gp/solvers/solver.hpp"

namespace hedgerow::gp {

// `innovations` has a row per observation, and a column per right-hand side.
void add_innovations(MatrixView innovations, const double* variances, GramMatrix& gram);

class InnovationDerivativeSums {
 public:
  explicit InnovationDerivativeSums(size_t n_hyperparameters);

  // `t` and `m` have a row per observation, and a column per hyperparameter. Overwrites `t`.
  void add_observations(const double* z, MatrixView t, MatrixView m);
  // `term` is the sum of z^2 t - 2 z m over the trend's columns. Integrating out the trend subtracts it from the trace.
  void add_trend_term(size_t hyperparameter, double term) { traces_[hyperparameter] -= term; }
  void merge(const InnovationDerivativeSums& other);
  SolverDerivatives compute_derivatives() const;

 private:
  size_t n_hyperparameters_;
  // Each is a sum over the observations.
  double sum_squares_ = 0;              // z^2
  std::vector<double> traces_;          // t
  std::vector<double> variance_terms_;  // z^2 t
  std::vector<double> mean_terms_;      // -2 z m
  std::vector<double> products_;        // z^2 t t' + 2 m m', in the lower triangle
};

}  // namespace hedgerow::gp
