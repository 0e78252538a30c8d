// Histograms of one real target over buckets of ranks.
//
// The targets sum to zero, so a split with weight W and target sum S on its left has the gain S^2 / (W (total - W)).
#pragma once

#include "simd/batch.hpp"
#include "simd/split.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

constexpr size_t kChunkRows = 128;  // heuristic: a chunk's bucket offsets stay in the L1 cache
constexpr uint32_t kDoublesPerBucket = sizeof(TargetBucket) / sizeof(double);

// Columns are interleaved so that consecutive rows in one bucket do not stall on the previous store.
template <size_t ColumnCount>
void accumulate_chunk(const WeightedTarget* rows, const uint32_t (*offsets)[kChunkRows], size_t n_rows,
                      TargetBucket* histograms) {
  // Clamping (w, t, w, t) to these limits gives (w, max(t, 0), 1, min(t, 0)).
  static constexpr TargetBucket kLowerLimits{.weight = 0, .positive_sum = 0, .n_rows = 1, .negative_sum = -4};
  static constexpr TargetBucket kUpperLimits{.weight = 0x1p32, .positive_sum = 4, .n_rows = 1, .negative_sum = 0};
  for (size_t i = 0; i < n_rows; ++i) {
    const DoubleBatch repeated = make_batch([&](size_t lane) { return (&rows[i].weight)[lane % 2]; });
    for (size_t field = 0; field < kDoublesPerBucket; field += DoubleBatch::size) {
      const DoubleBatch term = xsimd::clip(repeated, DoubleBatch::load_aligned(&kLowerLimits.weight + field),
                                           DoubleBatch::load_aligned(&kUpperLimits.weight + field));
      for (size_t j = 0; j < ColumnCount; ++j) {
        double* sums = &histograms->weight + offsets[j][i] + field;
        (DoubleBatch::load_aligned(sums) + term).store_aligned(sums);
      }
    }
  }
}

void fill_histograms(const uint32_t* ranks, size_t rank_stride, const Bucketing* bucketings, size_t n_columns,
                     const NodeTargets& node, TargetBucket* histograms, size_t histogram_stride) {
  for (size_t j = 0; j < n_columns; ++j) {
    for (size_t bucket = 0; bucket < bucketings[j].n_buckets; ++bucket) histograms[j * histogram_stride + bucket] = {};
  }
  uint32_t offsets[kSortLanes][kChunkRows];  // in doubles
  for (size_t begin = 0; begin < node.n_rows; begin += kChunkRows) {
    const size_t n_rows = node.n_rows - begin < kChunkRows ? node.n_rows - begin : kChunkRows;
    const WeightedTarget* rows = node.rows + begin;
    for (size_t j = 0; j < n_columns; ++j) {
      const uint32_t* column = ranks + j * rank_stride + begin;
      const uint32_t min_rank = bucketings[j].min_rank;
      const uint32_t shift = bucketings[j].shift;
      const auto first_bucket = static_cast<uint32_t>(j * histogram_stride);
      for (size_t i = 0; i < n_rows; ++i) {
        offsets[j][i] = kDoublesPerBucket * (first_bucket + ((column[i] - min_rank) >> shift));
      }
    }
    size_t j = 0;
    for (; j + 4 <= n_columns; j += 4) accumulate_chunk<4>(rows, offsets + j, n_rows, histograms);
    if (n_columns - j == 3) accumulate_chunk<3>(rows, offsets + j, n_rows, histograms);
    if (n_columns - j == 2) accumulate_chunk<2>(rows, offsets + j, n_rows, histograms);
    if (n_columns - j == 1) accumulate_chunk<1>(rows, offsets + j, n_rows, histograms);
  }
}

XSIMD_INLINE void compute_prefix_sums(const TargetBucket* buckets, size_t n_buckets, TargetPrefixSums& prefix,
                                      BucketScan& scan) {
  TargetBucket sum{};
  const auto store_sum = [&](size_t edge) {
    prefix.weight[edge] = sum.weight;
    prefix.positive_sum[edge] = sum.positive_sum;
    prefix.negative_sum[edge] = sum.negative_sum;
    scan.n_rows_before[edge] = sum.n_rows;
  };
  for (size_t bucket = 0; bucket < n_buckets; ++bucket) {
    store_sum(bucket);
    sum.weight += buckets[bucket].weight;
    sum.positive_sum += buckets[bucket].positive_sum;
    sum.n_rows += buckets[bucket].n_rows;
    sum.negative_sum += buckets[bucket].negative_sum;
  }
  for (size_t edge = n_buckets; edge <= n_buckets + DoubleBatch::size; ++edge) store_sum(edge);
}

// For any order of a bucket's rows, (W, S) stays inside a hexagon: S increases at a rate of at most
// max_positive_ratio and by at most the bucket's positive_sum, and decreases likewise. The gain is convex in (W, S),
// so its maximum is at a vertex.
void scan_histogram(const TargetBucket* buckets, size_t n_buckets, const NodeTargets& node, TargetPrefixSums& prefix,
                    BucketScan& scan) {
  compute_prefix_sums(buckets, n_buckets, prefix, scan);

  const DoubleBatch total_weight(node.weight);
  const DoubleBatch inverse_positive_ratio(1 / node.max_positive_ratio);
  const DoubleBatch inverse_negative_ratio(1 / node.max_negative_ratio);
  const auto compute_denominator = [&](DoubleBatch weight) {
    return xsimd::max(weight * (total_weight - weight), DoubleBatch(kMinDenominator));
  };
  for (size_t edge = 0; edge <= n_buckets; edge += DoubleBatch::size) {
    const DoubleBatch sum = DoubleBatch::load_unaligned(prefix.positive_sum + edge) +
                            DoubleBatch::load_unaligned(prefix.negative_sum + edge);
    const DoubleBatch denominator = compute_denominator(DoubleBatch::load_unaligned(prefix.weight + edge));
    (sum * sum / denominator).store_unaligned(scan.edge_gain + edge);
  }
  for (size_t bucket = 0; bucket < n_buckets; bucket += DoubleBatch::size) {
    const auto load_lower = [&](const double* values) { return DoubleBatch::load_unaligned(values + bucket); };
    const auto load_upper = [&](const double* values) { return DoubleBatch::load_unaligned(values + bucket + 1); };
    // The smallest weights that can carry the bucket's positive and negative targets.
    const DoubleBatch positive_weight =
        (load_upper(prefix.positive_sum) - load_lower(prefix.positive_sum)) * inverse_positive_ratio;
    const DoubleBatch negative_weight =
        (load_lower(prefix.negative_sum) - load_upper(prefix.negative_sum)) * inverse_negative_ratio;
    const auto bound_gain = [&](DoubleBatch sum, DoubleBatch weight_before, DoubleBatch weight_after) {
      return sum * sum /
             xsimd::min(compute_denominator(load_lower(prefix.weight) + weight_before),
                        compute_denominator(load_upper(prefix.weight) - weight_after));
    };
    const DoubleBatch max_sum = load_upper(prefix.positive_sum) + load_lower(prefix.negative_sum);
    const DoubleBatch min_sum = load_lower(prefix.positive_sum) + load_upper(prefix.negative_sum);
    const DoubleBatch interior_bound = xsimd::max(bound_gain(max_sum, positive_weight, negative_weight),
                                                  bound_gain(min_sum, negative_weight, positive_weight));
    const DoubleBatch edge_gain = xsimd::max(load_lower(scan.edge_gain), load_upper(scan.edge_gain));
    xsimd::max(interior_bound, edge_gain).store_unaligned(scan.gain_bound + bucket);
  }
}

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
