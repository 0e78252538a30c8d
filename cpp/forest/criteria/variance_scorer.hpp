// The scorer for one real target under squared error. On a 0/1 target, it implements the Gini criterion.
#pragma once

#include "forest/criteria/criterion.hpp"
#include "simd/dispatch.hpp"
#include "support/buffer.hpp"

namespace hedgerow::forest {

class VarianceScorer final : public VectorizedScorer {
 public:
  // The impurity is the variance of y / target_scale.
  explicit VarianceScorer(double target_scale) : target_scale_(target_scale) {}

  // Returns false if the node's targets are all equal. With is_binary, they are any two class indices.
  bool load_node(Samples samples, const double* row_weights, bool is_binary) {
    const simd::NodeSamples input{
        .samples = samples.data(), .n_rows = samples.size(), .row_weights = row_weights, .is_binary = is_binary};
    simd::WeightedTarget* rows = rows_.ensure_capacity(samples.size() + simd::kSamplePadding);
    if (!kernels_.prepare_targets(input, rows, node_)) return false;
    n_samples_ = samples.size();
    node_weight_ = node_.unscaled_weight;
    return true;
  }

  SplitCandidate find_best_split(const SortedRun& run) override { return sweep_run(Accumulator{.node = node_}, run); }

  double compute_impurity_decrease(double gain) const override {
    const double inverse_scale = 1 / (node_.scale * target_scale_);
    return gain * node_weight_ * inverse_scale * inverse_scale;
  }

  // Heuristic: the network sorts all lanes for one cost, and a histogram of few ranks is cheap.
  size_t get_max_samples_to_sort(size_t n_columns, size_t n_ranks) const override {
    const size_t max_samples = n_columns > simd::kSortLanes / 2 ? 256 : 96;
    return std::min(max_samples, 16 + 4 * n_ranks);
  }

  void score_thresholds(const int64_t* block, simd::KeyLanes& lanes) override {
    node_.min_samples_leaf = constraints.min_samples_leaf;
    kernels_.score_targets(block, node_, lanes);
  }

  void sweep_lanes(const uint32_t* block, int index_bits, size_t lane_step, simd::LaneSplits& splits) override {
    node_.min_samples_leaf = constraints.min_samples_leaf;
    kernels_.sweep_targets(block, index_bits, lane_step, node_, splits);
  }

  // Heuristic: more buckets tighten the gain bounds, but take longer to clear and scan.
  size_t get_max_buckets() const override {
    constexpr size_t kSamplesPerBucket = 5;
    constexpr size_t kMinBuckets = 16;
    constexpr size_t kLargeNodeSize = 50000;
    const size_t max_buckets = n_samples_ > kLargeNodeSize ? simd::kMaxBuckets : simd::kMaxBuckets / 4;
    return std::clamp(n_samples_ / kSamplesPerBucket, kMinBuckets, max_buckets);
  }

  void fill_histograms(const uint32_t* ranks, size_t stride, std::span<const simd::Bucketing> bucketings) override {
    histogram_stride_ = get_max_buckets() + 1;
    simd::TargetBucket* histograms = histograms_.ensure_capacity(bucketings.size() * histogram_stride_);
    kernels_.fill_histograms(ranks, stride, bucketings.data(), bucketings.size(), node_, histograms, histogram_stride_);
  }

  void scan_histogram(size_t slot, size_t n_buckets, simd::BucketScan& scan) override {
    kernels_.scan_histogram(&histograms_[slot * histogram_stride_], n_buckets, node_, prefix_sums_[slot], scan);
  }

  bool is_edge_feasible(size_t slot, size_t bucket, int direction) override {
    return is_feasible(make_edge_accumulator(slot, bucket), direction);
  }

  SplitCandidate find_best_split_in_bucket(size_t slot, size_t bucket, const SortedRun& run) override {
    return sweep_run(make_edge_accumulator(slot, bucket), run);
  }

 private:
  struct Accumulator {
    const simd::NodeTargets& node;
    double weight = 0;
    double target_sum = 0;

    void add_sample(size_t i) {
      weight += node.rows[i].weight;
      target_sum += node.rows[i].target;
    }
    double compute_gain() const { return target_sum * target_sum / (weight * (node.weight - weight)); }
    double get_left_fraction() const { return weight / node.weight; }
    ChildValues compute_child_values() const {
      return {.left = node.mean + target_sum / weight / node.scale,
              .right = node.mean - target_sum / (node.weight - weight) / node.scale};
    }
  };

  Accumulator make_edge_accumulator(size_t slot, size_t bucket) const {
    const simd::TargetPrefixSums& prefix = prefix_sums_[slot];
    return {.node = node_,
            .weight = prefix.weight[bucket],
            .target_sum = prefix.positive_sum[bucket] + prefix.negative_sum[bucket]};
  }

  const simd::SplitKernels& kernels_ = simd::get_instruction_set().split;
  double target_scale_;
  simd::NodeTargets node_{};
  Buffer<simd::WeightedTarget> rows_;
  Buffer<simd::TargetBucket> histograms_;
  size_t histogram_stride_ = 0;
  Buffer<simd::TargetPrefixSums> prefix_sums_{simd::kSortLanes};
};

// The variance of Sample::y / target_scale.
class VarianceCriterion final : public SplitCriterion {
 public:
  explicit VarianceCriterion(double target_scale) : scorer_(target_scale) {}

  SplitScorer* prepare_node(Samples samples, const double* row_weights) override {
    return scorer_.load_node(samples, row_weights, /*is_binary=*/false) ? &scorer_ : nullptr;
  }

 private:
  VarianceScorer scorer_;
};

}  // namespace hedgerow::forest
