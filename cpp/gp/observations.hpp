// The training data: y = trend_basis * coefficients + process + noise.
#pragma once

#include <span>

#include "gp/matrix.hpp"

namespace hedgerow::gp {

// Rows with the same point and noise variance are merged. Their mean, count and sum of squares are sufficient
// statistics.
struct Observations {
  Points points;
  Matrix trend_basis;                               // F, with a row per point
  std::span<const double> y;                        // the mean of each point's rows
  std::span<const double> replicate_counts = {};    // empty if no rows are merged
  std::span<const double> within_sum_squares = {};  // about y; likewise
  std::span<const double> noise_variances = {};     // of one row, added to the noise hyperparameter; empty if all are 0

  size_t size() const { return y.size(); }
  double get_noise_variance(size_t i) const { return noise_variances.empty() ? 0 : noise_variances[i]; }
  double compute_variance_of_mean(size_t i, double row_variance) const {
    return replicate_counts.empty() ? row_variance : row_variance / replicate_counts[i];
  }
};

}  // namespace hedgerow::gp
