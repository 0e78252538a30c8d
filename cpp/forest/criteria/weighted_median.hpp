// The weighted median of one output in a node, for the absolute error criterion and its leaves.
#pragma once

#include <span>
#include <vector>

#include "forest/data/targets.hpp"
#include "support/buffer.hpp"
#include "support/radix_sort.hpp"

namespace hedgerow::forest {

class WeightedMedian {
 public:
  explicit WeightedMedian(const Targets& targets) : targets_(targets) {}

  void load_node(Samples samples, const double* row_weights) {
    samples_ = samples;
    node_weight_ = sum_sample_weights(samples, row_weights);
    grid_weights_.resize(samples.size());
    total_grid_weight_ = 0;
    for (size_t i = 0; i < samples.size(); ++i) {
      grid_weights_[i] = compute_grid_weight(samples[i], row_weights, node_weight_);
      total_grid_weight_ += grid_weights_[i];
    }
  }

  // If exactly half of the weight is at or below a value, returns the midpoint of that value and the next.
  double compute_median(size_t output) {
    const size_t n_samples = samples_.size();
    IndexedKey* sorted = sorted_.ensure_capacity(2 * n_samples);
    for (uint32_t i = 0; i < n_samples; ++i) {
      sorted[i] = {encode_double_key(targets_.get_row(samples_[i].row)[output]), i};
    }
    radix_sort(sorted, sorted + n_samples, n_samples, get_sort_key);

    // Grid weights can miss an exact half by their rounding error, which is below 1e-15 for each sample.
    const double tolerance = 1e-15 * total_grid_weight_ * static_cast<double>(n_samples);
    size_t position = 0;
    double cumulative_weight = grid_weights_[sorted[0].index];
    while (2 * cumulative_weight < total_grid_weight_ - tolerance) {
      ++position;
      cumulative_weight += grid_weights_[sorted[position].index];
    }
    const double value = decode_double_key(sorted[position].key);
    if (2 * cumulative_weight > total_grid_weight_ + tolerance) return value;
    return value / 2 + decode_double_key(sorted[position + 1].key) / 2;
  }

  // The keys of y with their sample indices, as the last call of compute_median sorted them.
  std::span<const IndexedKey> sorted_samples() const { return {sorted_.data(), samples_.size()}; }
  const std::vector<double>& grid_weights() const { return grid_weights_; }
  double total_grid_weight() const { return total_grid_weight_; }
  double node_weight() const { return node_weight_; }

 private:
  const Targets& targets_;
  Samples samples_;
  double node_weight_ = 0;
  double total_grid_weight_ = 0;
  std::vector<double> grid_weights_;
  Buffer<IndexedKey> sorted_;
};

}  // namespace hedgerow::forest
