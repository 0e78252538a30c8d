// Simple kriging of targets, which are columns of values at the observations. It has no trend.
#pragma once

#include <stdexcept>

#include "gp/matrix.hpp"
#include "support/runner.hpp"

namespace hedgerow::gp {

// An error is the latent function minus its prediction. All methods are thread-safe.
class Interpolant {
 public:
  virtual ~Interpolant() = default;

  // `predictions` has a row per query, and a column for each of the first few targets. The variances are the errors'.
  virtual void predict(const Points& queries, MatrixView predictions, double* variances_or_null,
                       Runner& runner) const = 0;

  // The same at the observed points. `targets` contains the targets, and is overwritten by the predictions.
  virtual void predict_at_observations(const Points& observed_points, MatrixView targets, double* variances_or_null,
                                       Runner& runner) const {
    predict(observed_points, targets, variances_or_null, runner);
  }

  // Adds the gradient of the first target's prediction to `gradients`, which has a column per query.
  virtual void add_gradients(const Points& queries, MatrixView gradients, Runner& runner) const = 0;

  // result(i, j) is the covariance of the errors at rows[i] and columns[j]. `columns` should be the smaller set.
  virtual void compute_cross_covariance(const Points& rows, const Points& columns, MatrixView result,
                                        Runner& runner) const = 0;

  // Writes at least the lower triangle.
  virtual void compute_covariance(const Points& queries, MatrixView result, Runner& runner) const {
    compute_cross_covariance(queries, queries, result, runner);
  }

  // Writes each target minus its prediction from the other observations, and the variance of that residual.
  virtual void compute_leave_one_out(MatrixView residuals, double* variances, Runner& runner) const = 0;

  // Writes joint draws of the errors, one per column, in time and memory that are linear in the number of queries.
  virtual void sample_errors(const Points& /*queries*/, uint64_t /*seed*/, MatrixView /*errors*/, Runner&) const {
    throw std::logic_error("This solver cannot sample without a covariance matrix.");
  }
};

}  // namespace hedgerow::gp
