// The inner loops of the Gaussian process solvers for large data sets.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hedgerow::simd {

// k-d tree search. A key is a squared distance whose low 32 bits are replaced by an id.

inline constexpr uint32_t kNoPoint = ~uint32_t{0};

struct KdSplit {
  double left_max;
  double right_min;
  uint32_t axis;
};

// Node i has children 2i and 2i + 1. The root is node 1, and the leaves are [n_leaves, 2 n_leaves).
struct KdTreeView {
  const KdSplit* splits;
  const double* leaves;  // each has `leaf_capacity` ids, as 64-bit integers, and then as many of each coordinate
  const double* max_squared_distances;  // the maximum contribution of each axis
  size_t n_leaves;
  size_t leaf_capacity;
  size_t n_axes;
};

struct NeighborQuery {
  size_t n_neighbors;
  uint32_t id_limit = kNoPoint;  // only smaller ids are returned
  uint32_t excluded_id = kNoPoint;
  double min_key = 0;  // only larger keys are returned
};

// Batched Cholesky factorization of small matrices, one in each vector lane. An entry is a vector.

inline constexpr size_t kCholeskyBlockSize = 4;

// The lower triangles of `size` rows, and below them any right-hand sides. Both extents are padded to whole blocks.
struct BatchedMatrices {
  double* entries;
  double* inverse_pivots;  // 1 / L(i, i)
  size_t size;
  size_t n_rows;  // including the right-hand sides
  size_t stride;
};

// The entries (i, (i + shift) % size), for `count` values of i from `first`.
struct WrappedDiagonal {
  size_t shift;
  size_t first;
  size_t count;
};

// State-space matrices for consecutive time steps.

inline constexpr size_t kTimeStepStride = 264;  // 256 steps, padded to an odd number of cache lines

// Entry (i, j) of each lower triangle is a row of values, one per step, at (i * n_states + j) * kTimeStepStride.
struct TransitionRows {
  double* transition;
  double* process_noise;
  size_t n_states;
};

struct SolverKernels {
  size_t n_lanes;

  // Writes the smallest keys, ascending, to keys[1..n_neighbors], with infinities if there are too few. `keys` must be
  // padded, and `scratch` must have the size of a point.
  void (*find_nearest)(const KdTreeView&, const double* point, const NeighborQuery&, double* keys, double* scratch);
  // Selects the point that is farthest from those already selected, and returns its slot in the leaves. `slot_keys` has
  // each slot's key for the distance to the selected points, or 0, and `node_max_keys` has each node's maximum.
  // `scratch` must have the size of two points.
  size_t (*select_farthest)(const KdTreeView&, double* slot_keys, double* node_max_keys, double* scratch);

  void (*store_diagonal)(const BatchedMatrices&, const WrappedDiagonal&, const double* values);
  // Leaves the conditional variances on the diagonal. A row that depends linearly on the earlier ones gets an inverse
  // pivot of 0.
  void (*factorize)(const BatchedMatrices&);
  // Replaces v by L'^-1 v, in the first `size` rows.
  void (*back_substitute)(const BatchedMatrices&, size_t size, double* v);
  // For each row D of `derivatives`, adds the diagonal's contribution to u'Du, u'Dv and u'Dw, which are three entries
  // of `sums`. `vectors` has u, u, v, v, w, w.
  void (*add_bilinear_forms)(const BatchedMatrices&, const WrappedDiagonal&, const double* derivatives, size_t n_rows,
                             const double* vectors, double* sums);

  // A Matern process is a chain of `n_filters` first-order filters, of which the last has this variance.
  // `scaled_steps` has each time step times the filters' rate. With `differentiate`, the results are the derivatives in
  // the log of the length scale.
  void (*fill_matern_transitions)(size_t n_filters, double variance, const double* scaled_steps, size_t n_steps,
                                  bool differentiate, const TransitionRows&);
};

}  // namespace hedgerow::simd
