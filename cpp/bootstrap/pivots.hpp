// One regression coefficient's bootstrap t statistics as functions of the null value, for tests and their inversion.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace hedgerow::bootstrap {

enum class PivotTail { kLower, kBoth, kUpper };

// With offset = estimate - null value, the observed t statistic is offset / standard_error, and a replicate's is
//
//   (numerator[0] + offset numerator[1]) / sqrt(variance[0] + offset variance[1] + offset^2 variance[2]).
//
// A factor that is common to all of them is omitted. A replicate whose statistic is 0 / 0 or NaN is ignored.
struct PivotCurves {
  double standard_error;
  std::array<std::vector<double>, 2> numerator;
  std::array<std::vector<double>, 3> variance;
  bool is_exact;  // all possible resamples are enumerated, so the observed data are among them

  size_t n_replicates() const { return numerator[0].size(); }
  double compute_t_statistic(double offset) const;
  double compute_pivot(size_t replicate, double offset) const;
  double compute_pvalue(double offset, PivotTail tail) const;
  // Returns the most extreme offset in the direction `side`, 1 or -1, that the test does not reject. Its sign can be
  // the opposite of `side`.
  double find_bound_offset(int side, double confidence_level, PivotTail tail) const;
};

}  // namespace hedgerow::bootstrap
