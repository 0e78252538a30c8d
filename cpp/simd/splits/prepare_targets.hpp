// Converts a node's samples to centered, weighted targets on the grid.
#pragma once

#include "simd/batch.hpp"
#include "simd/split.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

// Sums use four logical lanes for any vector width, so that their rounding does not depend on the instruction set.
constexpr size_t kSumLanes = 4;
constexpr size_t kSumVectors = kSumLanes / DoubleBatch::size;
// Keeps the reciprocals of max_positive_ratio and max_negative_ratio finite.
constexpr double kMinRatio = 1e-100;

struct LaneSum {
  DoubleBatch vectors[kSumVectors];

  LaneSum() {
    for (DoubleBatch& vector : vectors) vector = DoubleBatch(0);
  }

  double reduce() const {
    alignas(32) double lanes[kSumLanes];
    for (size_t i = 0; i < kSumVectors; ++i) vectors[i].store_aligned(lanes + i * DoubleBatch::size);
    return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
  }
};

// Calls visit(vector_index, first_sample, weights, offsets) for each vector of samples, with zeros past the end.
// Offsets are relative to the first sample's target, so a large constant in the targets costs no precision.
template <bool IsWeighted, class Visit>
XSIMD_INLINE void for_each_vector(const NodeSamples& node, Visit visit) {
  const DoubleBatch origin(node.samples[0].y);
  const DoubleBatch lane_indices = make_batch([](size_t lane) { return static_cast<double>(lane); });
  const auto visit_vector = [&](size_t vector_index, size_t first, auto mask_lanes) {
    const Sample* samples = node.samples + first;
    // Two rounds of interleaving transpose four samples, and one round transposes two.
    DoubleBatch offsets = DoubleBatch::load_unaligned(&samples->y);
    DoubleBatch rows_and_counts = DoubleBatch::load_unaligned(&samples->y + DoubleBatch::size);
    for (size_t width = 1; width < DoubleBatch::size; width *= 2) {
      const DoubleBatch low_lanes = xsimd::zip_lo(offsets, rows_and_counts);
      rows_and_counts = xsimd::zip_hi(offsets, rows_and_counts);
      offsets = low_lanes;
    }
    offsets -= origin;
    if (node.is_binary) offsets = xsimd::min(xsimd::abs(offsets), DoubleBatch(1));
    const UInt64Batch counts = xsimd::bitwise_cast<uint64_t>(rows_and_counts) >> 32;
    // An integer in the low bits of 2^52 is that integer plus 2^52.
    DoubleBatch weights = (xsimd::bitwise_cast<double>(counts) | DoubleBatch(0x1p52)) - 0x1p52;
    if constexpr (IsWeighted) {
      weights *= make_batch([&](size_t lane) {
        return node.row_weights[node.samples[first + lane < node.n_rows ? first + lane : 0].row];
      });
    }
    visit(vector_index, first, mask_lanes(weights), mask_lanes(offsets));
  };
  size_t first = 0;
  for (; first + kSumLanes < node.n_rows; first += kSumLanes) {
    for (size_t i = 0; i < kSumVectors; ++i) {
      visit_vector(i, first + i * DoubleBatch::size, [](DoubleBatch values) { return values; });
    }
  }
  for (size_t i = 0; i < kSumVectors; ++i) {
    const auto n_remaining = static_cast<ptrdiff_t>(node.n_rows - first);
    const auto is_valid = lane_indices < DoubleBatch(static_cast<double>(n_remaining));
    visit_vector(i, first, [&](DoubleBatch values) { return xsimd::select(is_valid, values, DoubleBatch(0)); });
    first += DoubleBatch::size;
  }
}

template <bool IsWeighted>
bool center_targets(const NodeSamples samples, WeightedTarget* rows, NodeTargets& node) {
  LaneSum weight_sum;
  LaneSum offset_sum;
  LaneSum absolute_sum;
  DoubleBatch max_offset(0);
  DoubleBatch min_offset(0);
  for_each_vector<IsWeighted>(samples, [&](size_t vector_index, size_t, DoubleBatch weight, DoubleBatch offset) {
    weight_sum.vectors[vector_index] += weight;
    offset_sum.vectors[vector_index] += weight * offset;
    absolute_sum.vectors[vector_index] += xsimd::abs(weight * offset);
    max_offset = xsimd::max(max_offset, offset);
    min_offset = xsimd::min(min_offset, offset);
  });
  const double total_deviation = absolute_sum.reduce();
  if (total_deviation < kMinDeviation) return false;

  const double total_weight = weight_sum.reduce();
  const double mean_offset = offset_sum.reduce() / total_weight;
  const double target_scale = 0.5 / total_deviation;  // centering at most doubles the deviation
  const auto round_to_grid = [](DoubleBatch value) { return (value + kGridShift) - kGridShift; };
  DoubleBatch grid_weight_sum(0);
  DoubleBatch target_sum(0);
  for_each_vector<IsWeighted>(samples, [&](size_t, size_t first, DoubleBatch weight, DoubleBatch offset) {
    const DoubleBatch target = round_to_grid(weight * (offset - mean_offset) * target_scale);
    if constexpr (IsWeighted) {  // sums of counts are already exact
      const DoubleBatch grid_weight = xsimd::max(round_to_grid(weight / total_weight), DoubleBatch(kGridStep));
      weight = xsimd::select(weight > 0, grid_weight, weight);
      grid_weight_sum += weight;
    }
    target_sum += target;
    xsimd::zip_lo(weight, target).store_aligned(&rows[first].weight);
    xsimd::zip_hi(weight, target).store_aligned(&rows[first].weight + DoubleBatch::size);
  });
  rows[0].target -= xsimd::reduce_add(target_sum);  // so that the targets sum to exactly 0

  const double scale = IsWeighted ? target_scale * total_weight : target_scale;
  node.rows = rows;
  node.n_rows = samples.n_rows;
  node.weight = IsWeighted ? xsimd::reduce_add(grid_weight_sum) : total_weight;
  node.unscaled_weight = total_weight;
  node.mean = samples.samples[0].y + mean_offset;
  node.scale = scale;
  node.max_positive_ratio = (xsimd::reduce_max(max_offset) - mean_offset) * scale + kMinRatio;
  node.max_negative_ratio = (mean_offset - xsimd::reduce_min(min_offset)) * scale + kMinRatio;
  return true;
}

bool prepare_targets(const NodeSamples& samples, WeightedTarget* rows, NodeTargets& node) {
  return samples.row_weights ? center_targets<true>(samples, rows, node) : center_targets<false>(samples, rows, node);
}

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
