// Scores one threshold for each of kKeyLanes columns, one column per lane.
#pragma once

#include "simd/batch.hpp"
#include "simd/split.hpp"
#include "simd/splits/lane_sweep.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

// Keys are stored signed, because vector units compare only signed integers.
using SignedKeys = xsimd::batch<int64_t>;

void gather_keys(const uint64_t* table, size_t n_columns, const Sample* samples, size_t n_rows, const uint32_t* columns,
                 int64_t* block, KeyLanes& lanes) {
  for (size_t lane = 0; lane < kKeyLanes; lane += SignedKeys::size) {
    size_t lane_columns[SignedKeys::size];
    for (size_t j = 0; j < SignedKeys::size; ++j) lane_columns[j] = columns[lane + j];
    const auto copy_row = [&](size_t i) {
      const uint64_t* row = table + samples[i].row * n_columns;
      const auto get_key = [&](size_t j) { return static_cast<int64_t>(row[lane_columns[j]]); };
      const SignedKeys keys = make_batch<SignedKeys>(get_key) ^ SignedKeys(INT64_MIN);
      keys.store_aligned(block + i * kKeyLanes + lane);
      return keys;
    };
    // Ordering the rows in pairs halves the dependency chain. If n_rows is even, the last row is read twice.
    SignedKeys min_key = copy_row(n_rows - 1);
    SignedKeys max_key = min_key;
    for (size_t i = 0; i + 1 < n_rows; i += 2) {
      const SignedKeys first = copy_row(i);
      const SignedKeys second = copy_row(i + 1);
      const SignedKeys smaller = xsimd::select(first > second, second, first);
      const SignedKeys larger = smaller ^ first ^ second;
      min_key = xsimd::select(min_key > smaller, smaller, min_key);
      max_key = xsimd::select(larger > max_key, larger, max_key);
    }
    min_key.store_aligned(lanes.min_key + lane);
    max_key.store_aligned(lanes.max_key + lane);
  }
}

// Sums the right side, since the gain is symmetric. It calls add_row(sums, row, mask_value) for each row, where
// mask_value(x) is x in the lanes in which the row goes right and 0 in the others, and then finalize_sums(sums).
template <class Lanes, class AddRow, class FinalizeSums>
XSIMD_INLINE void score_thresholds(const int64_t* block, const typename Lanes::Node& node, KeyLanes& lanes,
                                   AddRow add_row, FinalizeSums finalize_sums) {
  for (size_t lane = 0; lane < kKeyLanes; lane += DoubleBatch::size) {
    const SignedKeys threshold = SignedKeys::load_aligned(lanes.threshold + lane);
    Lanes sums(node);
    DoubleBatch n_right(0);
    for (size_t i = 0; i < node.n_rows; ++i) {
      const SignedKeys keys = SignedKeys::load_aligned(block + i * kKeyLanes + lane);
      const auto mask = xsimd::bitwise_cast(xsimd::batch_bool_cast<double>(keys > threshold));
      const auto mask_value = [mask](double value) { return mask & DoubleBatch(value); };
      add_row(sums, node.rows[i], mask_value);
      n_right += mask_value(1);
    }
    finalize_sums(sums);
    const auto min_side_size = xsimd::min(n_right, static_cast<int>(node.n_rows) - n_right);
    const auto is_too_small = min_side_size < static_cast<int>(node.min_samples_leaf);
    xsimd::select(is_too_small, DoubleBatch(kNoGain), sums.compute_gain()).store_aligned(lanes.gain + lane);
  }
}

void score_targets(const int64_t* block, const NodeTargets& node, KeyLanes& lanes) {
  const auto add_row = [](TargetLanes& sums, const WeightedTarget& row, auto mask_value) {
    sums.weight += mask_value(row.weight);
    sums.target_sum += mask_value(row.target);
  };
  score_thresholds<TargetLanes>(block, node, lanes, add_row, [](TargetLanes&) {});
}

void score_classes(const int64_t* block, const NodeClasses& node, KeyLanes& lanes) {
  const auto add_row = [](ClassLanes& sums, const WeightedLabel& row, auto mask_value) {
    double* class_weights = sums.node.scratch + row.label * DoubleBatch::size;
    (DoubleBatch::load_unaligned(class_weights) + mask_value(row.weight)).store_unaligned(class_weights);
  };
  const auto finalize_sums = [&](ClassLanes& sums) {
    sums.right_squares = DoubleBatch(0);
    for (size_t label = 0; label < node.n_classes; ++label) {
      const DoubleBatch summed_weight = DoubleBatch::load_unaligned(node.scratch + label * DoubleBatch::size);
      const DoubleBatch remaining_weight = node.class_weights[label] - summed_weight;
      sums.weight += summed_weight;
      sums.left_squares += summed_weight * summed_weight;
      sums.right_squares += remaining_weight * remaining_weight;
    }
  };
  score_thresholds<ClassLanes>(block, node, lanes, add_row, finalize_sums);
}

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
