// Generators of synthetic values, for schemes that do not reuse the data's rows. Each writes out (replicates, rows),
// once for each column.
#pragma once

#include <span>

#include "bootstrap/replicates.hpp"

namespace hedgerow::bootstrap {

// The smoothed bootstrap: a random row of `columns`, plus noise_matrix times a vector of standard normals.
struct KernelDensity {
  std::span<const double> columns;       // (n_columns, n_rows)
  std::span<const double> noise_matrix;  // (n_columns, n_columns)
  size_t n_columns;
};
void draw_smoothed(uint64_t seed, const KernelDensity& density, ReplicateRange range, double* out, Runner& runner);

// An autoregression about `mean`, with innovations resampled from `residuals`, after a burn-in that starts from zero.
struct Autoregression {
  std::span<const double> coefficients;  // from lag 1 on
  std::span<const double> residuals;
  double mean;
  size_t n_burn_in;
  size_t n_rows;
};
void draw_autoregression(uint64_t seed, const Autoregression& model, ReplicateRange range, double* out, Runner& runner);

// The maximum entropy bootstrap: row order[i] receives the i-th smallest of n draws from a density that has mass 1 / n
// on each interval [lower_edges[k], lower_edges[k] + widths[k]].
struct MaximumEntropyDensity {
  std::span<const double> lower_edges;
  std::span<const double> widths;
  std::span<const uint32_t> order;
};
void draw_maximum_entropy(uint64_t seed, const MaximumEntropyDensity& density, ReplicateRange range, double* out,
                          Runner& runner);

struct GammaDistribution {
  double shape;
  double location;
  double scale;
};
void draw_gamma(uint64_t seed, GammaDistribution distribution, size_t n_rows, ReplicateRange range, double* out,
                Runner& runner);

// Independent draws from a table of equally likely values, whose size is a power of two. In a table of more than two
// values, NaN is padding and is rejected. An empty table gives standard normals.
void draw_multipliers(uint64_t seed, std::span<const double> table, size_t n_rows, ReplicateRange range, double* out,
                      Runner& runner);

}  // namespace hedgerow::bootstrap
