// Scores every split of the columns in a sorted block, one column per lane.
#pragma once

#include "simd/batch.hpp"
#include "simd/split.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

// The sums over the left side of a split in each lane: the vector form of VarianceScorer::Accumulator.
struct TargetLanes {
  using Node = NodeTargets;
  const Node node;
  DoubleBatch weight{0};
  DoubleBatch target_sum{0};

  explicit TargetLanes(const Node& targets) : node(targets) {}

  // Adds row get_row(lane) to each lane.
  template <class GetRow>
  XSIMD_INLINE void add_rows(GetRow get_row) {
    weight += make_batch([&](size_t lane) { return node.rows[get_row(lane)].weight; });
    target_sum += make_batch([&](size_t lane) { return node.rows[get_row(lane)].target; });
  }

  DoubleBatch compute_gain() const { return target_sum * target_sum / (weight * (node.weight - weight)); }
};

// The vector form of GiniScorer::Accumulator.
struct ClassLanes {
  using Node = NodeClasses;
  const Node node;
  DoubleBatch weight{0};
  DoubleBatch left_squares{0};
  DoubleBatch right_squares;

  explicit ClassLanes(const Node& classes) : node(classes), right_squares(classes.sum_of_squares) {
    for (size_t label = 0; label < node.n_classes; ++label) {
      DoubleBatch(0).store_unaligned(node.scratch + label * DoubleBatch::size);
    }
  }

  template <class GetRow>
  XSIMD_INLINE void add_rows(GetRow get_row) {
    WeightedLabel rows[DoubleBatch::size];
    double previous_weights[DoubleBatch::size];
    for (size_t lane = 0; lane < DoubleBatch::size; ++lane) {
      rows[lane].weight = node.rows[get_row(lane)].weight;
      rows[lane].label = node.rows[get_row(lane)].label;
      double& class_weight = node.scratch[rows[lane].label * DoubleBatch::size + lane];
      previous_weights[lane] = class_weight;
      class_weight += rows[lane].weight;
    }
    const DoubleBatch row_weight = make_batch([&](size_t lane) { return rows[lane].weight; });
    const DoubleBatch left = make_batch([&](size_t lane) { return previous_weights[lane]; });
    const DoubleBatch total = make_batch([&](size_t lane) { return node.class_weights[rows[lane].label]; });
    const DoubleBatch twice_left_at_midpoint = left + (left + row_weight);
    left_squares += row_weight * twice_left_at_midpoint;
    right_squares += row_weight * (twice_left_at_midpoint - (total + total));
    weight += row_weight;
  }

  DoubleBatch compute_gain() const {
    const DoubleBatch right_weight = node.weight - weight;
    const DoubleBatch bounded_squares = xsimd::min(right_squares, right_weight * right_weight);
    return (left_squares * right_weight + bounded_squares * weight) / (weight * right_weight);
  }
};

// A vector of 32-bit keys spans two vectors of doubles. `parity` selects its even or its odd lanes.
template <class Lanes>
void sweep_strip(const uint32_t* strip, size_t parity, int index_bits, Lanes left, DoubleBatch& result_gain,
                 DoubleBatch& result_n_left) {
  const uint32_t index_mask = (uint32_t{1} << index_bits) - 1;
  const UInt64Batch rank_mask(uint64_t{~index_mask} << (32 * parity));
  const auto load_ranks = [&](size_t row) {
    return xsimd::bitwise_cast<uint64_t>(UInt32Batch::load_aligned(strip + row * kSortLanes)) & rank_mask;
  };
  DoubleBatch best_gain(kNoGain);
  DoubleBatch best_n_left(0);
  DoubleBatch n_left(0);
  for (size_t row = 0; row + left.node.min_samples_leaf < left.node.n_rows; ++row) {
    const uint32_t* keys = strip + row * kSortLanes + parity;
    left.add_rows([keys, index_mask](size_t lane) { return keys[2 * lane] & index_mask; });
    n_left += 1;
    if (row + 1 < left.node.min_samples_leaf) continue;
    const auto is_tied = xsimd::batch_bool_cast<double>(load_ranks(row) == load_ranks(row + 1));
    const DoubleBatch gain = xsimd::select(is_tied, DoubleBatch(kNoGain), left.compute_gain());
    best_n_left = xsimd::select(gain > best_gain, n_left, best_n_left);
    best_gain = xsimd::max(best_gain, gain);
  }
  result_gain = best_gain;
  result_n_left = best_n_left;
}

template <class Lanes>
void sweep_lanes(const uint32_t* block, int index_bits, size_t lane_step, const typename Lanes::Node& node,
                 LaneSplits& splits) {
  for (size_t lane = 0; lane < kSortLanes; lane += UInt32Batch::size) {
    DoubleBatch gain[2]{DoubleBatch(kNoGain), DoubleBatch(kNoGain)};
    DoubleBatch n_left[2]{DoubleBatch(0), DoubleBatch(0)};
    for (size_t parity = 0; parity < 2; parity += lane_step) {
      sweep_strip(block + lane, parity, index_bits, Lanes(node), gain[parity], n_left[parity]);
    }
    xsimd::zip_lo(gain[0], gain[1]).store_aligned(splits.gain + lane);
    xsimd::zip_hi(gain[0], gain[1]).store_aligned(splits.gain + lane + DoubleBatch::size);
    xsimd::zip_lo(n_left[0], n_left[1]).store_aligned(splits.n_left + lane);
    xsimd::zip_hi(n_left[0], n_left[1]).store_aligned(splits.n_left + lane + DoubleBatch::size);
  }
}

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
