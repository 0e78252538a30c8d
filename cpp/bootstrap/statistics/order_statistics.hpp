// Statistics of sorted values. The data are sorted once, and a resample is a weight for each value.
#pragma once

#include "bootstrap/source.hpp"

namespace hedgerow::bootstrap {

// A sample in ascending order. Without a source, `values` is (replicates, size): resamples that are each sorted.
struct SortedSample {
  const ResampleSource* source;
  const double* values;
  size_t size;
  const uint32_t* unit_indices;  // of each value; null if value i is unit i
};

// The numeric values are stored in pickles.
enum class OrderStatisticKind {
  kQuantiles = 0,         // at the levels in `parameters`, with NumPy's linear interpolation
  kTrimmedMean = 1,       // without the fraction in `parameters` of each tail, rounded as in SciPy
  kEcdf = 2,              // the empirical distribution function at the points in `parameters`
  kDistance = 3,          // the Kolmogorov-Smirnov distance of two samples: max |F* - G*|
  kDistanceDeviation = 4  // max |(F* - F) - (G* - G)|, where F and G belong to the data, and F* and G* to the resamples
};

// Writes out (parameters, replicates). An empty resample gives NaN.
void resample_order_statistic(OrderStatisticKind kind, std::span<const double> parameters,
                              std::span<const SortedSample> samples, ReplicateRange range, double* out, Runner& runner);

// Writes out (replicates, ranks): the indices in the sorted data of the order statistics of i.i.d. resamples. They have
// the exact joint distribution, at a cost that does not depend on n_rows. `ranks` are zero-based and ascending.
void draw_order_statistics(uint64_t seed, size_t n_rows, std::span<const uint64_t> ranks, ReplicateRange range,
                           int64_t* out, Runner& runner);

}  // namespace hedgerow::bootstrap
