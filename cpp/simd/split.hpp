// SIMD kernels of the split search. No result depends on the vector width.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hedgerow::simd {

// The number of columns that are sorted together, one per lane, in a [row][kSortLanes] block.
inline constexpr size_t kSortLanes = 8;
// The number of rows past the end of a block that sort_lanes may access.
inline constexpr size_t kSortPadding = 8;
// Marks the absence of a split. Valid gains are never negative.
inline constexpr double kNoGain = -1;

// (x + kGridShift) - kGridShift rounds x in [-1, 1] to a multiple of kGridStep. Sums of such values are exact in any
// order, so two columns that induce the same partition tie exactly, whichever algorithm searched them.
inline constexpr double kGridShift = 3;
inline constexpr double kGridStep = 0x1p-51;
// A node whose weighted absolute deviations sum to less than this is pure: the reciprocal could overflow.
inline constexpr double kMinDeviation = 1e-300;
// The floor of a denominator that is a weight, or a product of weights, and may be 0.
inline constexpr double kMinDenominator = 1e-200;

// An in-bag row. Its target is stored inline, so that a node reads its samples sequentially.
struct Sample {
  double y;  // the target, or the class index
  uint32_t row;
  uint32_t count;  // how often the row was drawn
};

// How many elements past the end of an array of Sample or WeightedTarget a vector loop may access.
inline constexpr size_t kSamplePadding = 3;

// A row's weight w and its scaled target t = w (y - mean). Both are on the grid, so their sums are exact.
struct WeightedTarget {
  double weight;
  double target;
};

struct NodeTargets {
  const WeightedTarget* rows;
  size_t n_rows;
  size_t min_samples_leaf;
  double weight;           // the sum of the weights in `rows`
  double unscaled_weight;  // that sum before scaling and rounding
  double mean;
  double scale;               // t / w = scale (y - mean)
  double max_positive_ratio;  // the largest t / w
  double max_negative_ratio;  // the largest -t / w
};

struct WeightedLabel {
  double weight;
  size_t label;
};

struct NodeClasses {
  const WeightedLabel* rows;
  size_t n_rows;
  size_t min_samples_leaf;
  size_t n_classes;
  const double* class_weights;
  double weight;          // the sum of class_weights
  double sum_of_squares;  // of class_weights
  double* scratch;        // n_classes * kSortLanes elements
};

// The best split of each lane.
struct LaneSplits {
  alignas(64) double gain[kSortLanes];
  alignas(64) double n_left[kSortLanes];
};

// One split for each of kKeyLanes columns, whose keys are in a [row][kKeyLanes] block with their top bits flipped.
inline constexpr size_t kKeyLanes = 4;
struct KeyLanes {
  alignas(32) int64_t min_key[kKeyLanes];
  alignas(32) int64_t max_key[kKeyLanes];
  alignas(32) int64_t threshold[kKeyLanes];
  alignas(32) double gain[kKeyLanes];  // kNoGain if a side has fewer than min_samples_leaf rows
};

// Rank r is in bucket (r - min_rank) >> shift.
struct Bucketing {
  uint32_t min_rank;
  uint32_t shift;
  uint32_t n_buckets;
};

struct alignas(32) TargetBucket {
  double weight;
  double positive_sum;  // of the positive targets
  double n_rows;
  double negative_sum;  // of the negative targets
};

inline constexpr size_t kMaxBuckets = 1024;
// One entry for each edge, and 8 more that vector loops may access.
inline constexpr size_t kBucketArraySize = kMaxBuckets + 1 + 8;

// The gains that one column's histogram implies.
struct BucketScan {
  double n_rows_before[kBucketArraySize];
  double edge_gain[kBucketArraySize];   // of the split at the bucket's lower edge
  double gain_bound[kBucketArraySize];  // an upper bound for the splits in the bucket and at its edges
};

// Sums over the buckets before each edge.
struct TargetPrefixSums {
  double weight[kBucketArraySize];
  double positive_sum[kBucketArraySize];
  double negative_sum[kBucketArraySize];
};

// The input of prepare_targets.
struct NodeSamples {
  const Sample* samples;  // readable for kSamplePadding elements past the end
  size_t n_rows;
  const double* row_weights;  // at most 1, or null
  bool is_binary;             // the target is 1 where y differs from the first sample's, and 0 elsewhere
};

struct SplitKernels {
  // Fills `node`, and `rows`, which needs kSamplePadding extra elements. Returns false if all targets are equal.
  bool (*prepare_targets)(const NodeSamples& samples, WeightedTarget* rows, NodeTargets& node);
  // Replaces each rank by rank << index_bits | row, and sorts each lane. `block` needs kSortPadding extra rows.
  void (*sort_lanes)(uint32_t* block, size_t n_rows, int index_bits);
  // These find the best split in every lane_step-th lane (1 or 2) of a sorted block.
  void (*sweep_targets)(const uint32_t* block, int index_bits, size_t lane_step, const NodeTargets&, LaneSplits&);
  void (*sweep_classes)(const uint32_t* block, int index_bits, size_t lane_step, const NodeClasses&, LaneSplits&);
  // Fills `block` from a row-major table of keys, and sets each lane's min_key and max_key.
  void (*gather_keys)(const uint64_t* table, size_t n_columns, const Sample* samples, size_t n_rows,
                      const uint32_t* columns, int64_t* block, KeyLanes& lanes);
  // These set the gain of each lane's threshold.
  void (*score_targets)(const int64_t* block, const NodeTargets&, KeyLanes&);
  void (*score_classes)(const int64_t* block, const NodeClasses&, KeyLanes&);
  void (*find_rank_range)(const uint32_t* ranks, size_t n_rows, uint32_t& min_rank, uint32_t& max_rank);
  // Column j of `ranks` starts at j * rank_stride, and its histogram at j * histogram_stride.
  void (*fill_histograms)(const uint32_t* ranks, size_t rank_stride, const Bucketing* bucketings, size_t n_columns,
                          const NodeTargets&, TargetBucket* histograms, size_t histogram_stride);
  void (*scan_histogram)(const TargetBucket*, size_t n_buckets, const NodeTargets&, TargetPrefixSums&, BucketScan&);
  // Finds the indices in `ranks` of the largest rank below first_right_rank, and of the smallest of the others.
  void (*find_adjacent_samples)(const uint32_t* ranks, size_t n_rows, uint32_t first_right_rank, size_t& last_left,
                                size_t& first_right);
  // keys[i] = encode_double_key(values[i]), for unaligned values. They return whether any value is missing.
  bool (*encode_doubles)(const char* values, size_t count, uint64_t* keys);
  bool (*encode_floats)(const char* values, size_t count, uint64_t* keys);
  // Returns kNoGain if count is 0.
  double (*find_max_gain)(const double* gains, size_t count);
};

}  // namespace hedgerow::simd
