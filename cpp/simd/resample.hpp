// SIMD kernels of resampling. Lane counts do not depend on the vector width, so every instruction set gives the same
// bits.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hedgerow::simd {

// Independent xoshiro256++ generators, one per lane.
struct RandomLanes {
  static constexpr size_t kLaneCount = 8;
  static constexpr size_t kStateWords = 4;
  static constexpr size_t kIndicesPerStep = 4 * kLaneCount;  // a 64-bit output gives four 16-bit indices
  alignas(64) uint64_t state[kStateWords][kLaneCount];
};

inline constexpr uint32_t kIndexRange = 0x10000;  // the number of 16-bit values
inline constexpr uint16_t kRejectedIndex = 0xFFFF;

// Each step of an autoregression depends on the previous one, so this many series are interleaved to hide the latency.
inline constexpr size_t kInterleavedSeries = 16;

struct ResampleKernels {
  // Writes `count` indices, each exactly uniform on [0, bound) or else kRejectedIndex. `count` is at most 64 steps of
  // kIndicesPerStep. Returns a mask of the steps with a rejected index, which is 0 if `bound` is a power of two.
  uint64_t (*draw_indices)(RandomLanes& random, uint16_t bound, uint16_t* indices, size_t count);
  // Writes standard exponential variates, to single precision.
  void (*draw_exponentials)(RandomLanes& random, float* out, size_t count);
  // Adds the rows of terms (rows, width) at `indices` to sums[0, width). The width is 1, 2, 4 or a multiple of 8.
  void (*add_rows)(const double* terms, size_t width, const uint16_t* indices, size_t count, double* sums);
  // Adds the rows of `terms`, times their weights, to sums[0, width). Returns the sum of the weights.
  double (*add_weighted_rows)(const double* terms, size_t width, const float* weights, size_t count, double* sums);
  // Turns innovations, steps (n_steps, kInterleavedSeries), into autoregressions, in place. The previous `order` steps
  // must be stored directly before `steps`.
  void (*filter_autoregression)(const double* coefficients, size_t order, double* steps, size_t n_steps);
  // out[series * stride + step] = shift + steps[step * kInterleavedSeries + series]
  void (*deinterleave_series)(const double* steps, size_t n_steps, size_t n_series, double shift, double* out,
                              size_t stride);
};

}  // namespace hedgerow::simd
