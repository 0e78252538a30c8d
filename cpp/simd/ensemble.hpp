// SIMD kernels of the jackknife and of Shapley values, one query per lane. Each lane is summed in the same order on
// every instruction set.
#pragma once

#include <cstddef>

namespace hedgerow::simd {

// The shape of the tile that multiply_add updates.
inline constexpr size_t kTileRows = 4;
inline constexpr size_t kTileColumns = 16;
// The width of an array with one lane per query is a multiple of this.
inline constexpr size_t kQueryLanes = 8;

// A query's state at a tree edge, with respect to the splits on the edge's column between the root and that edge.
inline constexpr double kOnPath = 2;           // it satisfies all of them
inline constexpr double kDivergesHere = 1;     // it satisfies all but this one
inline constexpr double kDivergedEarlier = 0;  // it fails an earlier one

// A factor for each quadrature point and state.
struct EdgeFactors {
  const double* states;         // (n_lanes)
  const double* on_path;        // (n_points)
  const double* diverges_here;  // (n_points)
  size_t n_points;
  size_t n_lanes;
};

struct EnsembleKernels {
  // tile[i][j] += the sum over k < depth of left[k][i] right[k][j].
  void (*multiply_add)(const double* left, size_t left_stride, const double* right, size_t right_stride, size_t depth,
                       double* tile, size_t tile_stride);
  // output = input * factors, both (n_points, n_lanes). Lanes in state kDivergedEarlier use diverged_factor.
  void (*scale_lanes)(const EdgeFactors& factors, double diverged_factor, const double* input, double* output);
  // sums (n_lanes) += sign * the sum over points of input * factors. Lanes in state kDivergedEarlier add 0.
  void (*integrate_lanes)(const EdgeFactors& factors, double sign, const double* input, double* sums);
  // sums += factor * input
  void (*add_scaled)(double factor, const double* input, size_t count, double* sums);
};

}  // namespace hedgerow::simd
