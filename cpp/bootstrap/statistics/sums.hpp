// Sums of terms over resamples. Means, variances, ratios, correlations and their standard errors are functions of them.
#pragma once

#include <compare>
#include <utility>

#include "bootstrap/source.hpp"

namespace hedgerow::bootstrap {

// A unit's terms are products of factors. They are computed on demand, so a large sample is not copied.
struct Terms {
  // column[unit] * scale - shift
  struct Factor {
    const double* column;
    double scale;
    double shift;
    auto operator<=>(const Factor&) const = default;
  };
  using Pair = std::pair<size_t, size_t>;

  std::vector<std::vector<Factor>> products;  // an empty product is the constant 1
  std::vector<Pair> pairs;                    // of indices into `products`
};

// Writes out (products + pairs, replicates): each product's sum, and then each pair's comoment. A comoment is the sum
// of cross products about the resample's means, within strata. For a BlockSource it is taken over the blocks' sums.
void resample_sums(const ResampleSource& source, const Terms& terms, ReplicateRange range, double* out, Runner& runner);

// The same for values that are already resampled: each factor's `column` is (n_replicates, n_rows).
void sum_resampled_values(const Terms& terms, size_t n_replicates, size_t n_rows, double* out, Runner& runner);

}  // namespace hedgerow::bootstrap
