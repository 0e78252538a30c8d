#include "simd/split.hpp"

#include "simd/batch.hpp"
#include "simd/splits/histograms.hpp"
#include "simd/splits/lane_sweep.hpp"
#include "simd/splits/prepare_targets.hpp"
#include "simd/splits/random_splits.hpp"
#include "simd/splits/sorting_network.hpp"
#include "support/double_key.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

void find_rank_range(const uint32_t* ranks, size_t n_rows, uint32_t& min_rank, uint32_t& max_rank) {
  // Local accumulators cannot alias `ranks`, so the loop vectorizes.
  uint32_t minimum = UINT32_MAX;
  uint32_t maximum = 0;
  for (size_t i = 0; i < n_rows; ++i) {
    minimum = ranks[i] < minimum ? ranks[i] : minimum;
    maximum = ranks[i] > maximum ? ranks[i] : maximum;
  }
  min_rank = minimum;
  max_rank = maximum;
}

void find_adjacent_samples(const uint32_t* ranks, size_t n_rows, uint32_t first_right_rank, size_t& last_left,
                           size_t& first_right) {
  // The differences wrap around, so the two ranks adjacent to the split give the largest and the smallest.
  uint32_t min_difference = UINT32_MAX;
  uint32_t max_difference = 0;
  for (size_t i = 0; i < n_rows; ++i) {
    const uint32_t difference = ranks[i] - first_right_rank;
    min_difference = difference < min_difference ? difference : min_difference;
    max_difference = difference > max_difference ? difference : max_difference;
  }
  const auto find_index = [&](uint32_t rank) {
    size_t i = 0;
    while (i + UInt32Batch::size <= n_rows &&
           xsimd::none(UInt32Batch::load_unaligned(ranks + i) == UInt32Batch(rank))) {
      i += UInt32Batch::size;
    }
    while (ranks[i] != rank) ++i;
    return i;
  };
  last_left = find_index(max_difference + first_right_rank);
  first_right = find_index(min_difference + first_right_rank);
}

template <class Real>
bool encode_values(const char* values, size_t count, uint64_t* keys) {
  uint64_t missing_mask = 0;
  for (size_t i = 0; i < count; ++i) {
    Real value;
    std::memcpy(&value, values + i * sizeof value, sizeof value);
    keys[i] = encode_double_key(value);
    missing_mask |= 0 - static_cast<uint64_t>(keys[i] == kMissingKey);
  }
  return missing_mask != 0;
}

double find_max_gain(const double* gains, size_t count) {
  DoubleBatch lane_maxima(kNoGain);
  size_t i = 0;
  for (; i + DoubleBatch::size <= count; i += DoubleBatch::size) {
    lane_maxima = xsimd::max(lane_maxima, DoubleBatch::load_unaligned(gains + i));
  }
  double max_gain = xsimd::reduce_max(lane_maxima);
  for (; i < count; ++i) max_gain = gains[i] > max_gain ? gains[i] : max_gain;
  return max_gain;
}

}  // namespace

extern constinit const SplitKernels split_kernels{
    .prepare_targets = prepare_targets,
    .sort_lanes = sort_lanes,
    .sweep_targets = sweep_lanes<TargetLanes>,
    .sweep_classes = sweep_lanes<ClassLanes>,
    .gather_keys = gather_keys,
    .score_targets = score_targets,
    .score_classes = score_classes,
    .find_rank_range = find_rank_range,
    .fill_histograms = fill_histograms,
    .scan_histogram = scan_histogram,
    .find_adjacent_samples = find_adjacent_samples,
    .encode_doubles = encode_values<double>,
    .encode_floats = encode_values<float>,
    .find_max_gain = find_max_gain,
};

}  // namespace hedgerow::simd::HEDGEROW_ISA
