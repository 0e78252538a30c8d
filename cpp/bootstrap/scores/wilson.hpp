// Wilson's score interval for a binomial proportion.
#pragma once

#include <cmath>

namespace hedgerow::bootstrap {

// Returns the p that solves p = proportion + z sqrt(p (1 - p) / n_trials): the upper bound if z > 0.
inline double compute_wilson_bound(double proportion, double n_trials, double z) {
  const double limit = z > 0 ? 1 : 0;
  if (proportion == limit) return proportion;
  const double n_successes = proportion * n_trials;
  const double z_squared = z * z;
  const double margin = z * std::sqrt(n_successes * (1 - proportion) + z_squared / 4);
  return (n_successes + z_squared / 2 + margin) / (n_trials + z_squared);
}

}  // namespace hedgerow::bootstrap
