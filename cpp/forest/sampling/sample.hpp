// In-bag rows and their weights.
#pragma once

#include <algorithm>
#include <span>

#include "simd/split.hpp"

namespace hedgerow::forest {

using simd::Sample;
using Samples = std::span<const Sample>;

// The number of draws times the row's weight. row_weights is indexed by row, and is null if all weights are equal.
inline double get_sample_weight(const Sample& sample, const double* row_weights) {
  return row_weights ? row_weights[sample.row] * sample.count : sample.count;
}

inline double sum_sample_weights(Samples samples, const double* row_weights) {
  double total = 0;
  for (const Sample& sample : samples) total += get_sample_weight(sample, row_weights);
  return total;
}

// Rounds a value in [-1, 1] to a multiple of simd::kGridStep.
inline double round_to_grid(double value) { return (value + simd::kGridShift) - simd::kGridShift; }

// A sample's weight, scaled and rounded so that sums over a node of weight node_weight are exact. It is never zero.
inline double compute_grid_weight(const Sample& sample, const double* row_weights, double node_weight) {
  if (!row_weights) return sample.count;
  return std::max(round_to_grid(get_sample_weight(sample, row_weights) / node_weight), simd::kGridStep);
}

}  // namespace hedgerow::forest
