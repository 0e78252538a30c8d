// The classes present in a node, and their weights. The cost per node does not depend on the classes that are absent.
#pragma once

#include <vector>

#include "forest/data/targets.hpp"
#include "support/buffer.hpp"

namespace hedgerow::forest {

// A label is a class's index among those present in the node. Weights are grid weights, except for node_weight.
class ClassCounts {
 public:
  explicit ClassCounts(const Targets& targets)
      : targets_(targets),
        n_outputs_(targets.outputs.n_outputs),
        is_present_(targets.outputs.n_channels()),
        label_of_channel_(is_present_.size()),
        present_channels_(is_present_.size() + 1),
        class_weights_(is_present_.size()) {}

  // Returns the node's channels, in order of first appearance.
  std::span<const uint32_t> find_classes(Samples samples) {
    for (size_t label = 0; label < n_present_; ++label) is_present_[present_channels_[label]] = false;
    size_t n_present = 0;
    for_each_channel(samples, [&](const Sample&, uint32_t channel) {
      present_channels_[n_present] = channel;
      n_present += !is_present_[channel];
      is_present_[channel] = true;
    });
    n_present_ = n_present;
    return {present_channels_.data(), n_present};
  }

  // Sums the weights of the node last passed to find_classes. StoresLabels also fills labels().
  template <bool StoresLabels>
  void sum_weights(Samples samples, const double* row_weights) {
    node_weight_ = row_weights ? sum_sample_weights(samples, row_weights) : 0;
    for (uint32_t label = 0; label < n_present_; ++label) {
      class_weights_[label] = 0;
      label_of_channel_[present_channels_[label]] = label;
    }
    simd::WeightedLabel* output = StoresLabels ? labels_.ensure_capacity(samples.size() * n_outputs_) : nullptr;
    for_each_channel(samples, [&](const Sample& sample, uint32_t channel) {
      const simd::WeightedLabel entry{.weight = compute_grid_weight(sample, row_weights, node_weight_),
                                      .label = label_of_channel_[channel]};
      class_weights_[entry.label] += entry.weight;
      if constexpr (StoresLabels) *output++ = entry;
    });
    total_weight_ = 0;
    sum_of_squares_ = 0;
    const std::span weights(class_weights_.data(), n_present_);
    for (const double weight : weights) sum_of_squares_ += weight * weight;
    if (n_outputs_ == 1) {
      for (const double weight : weights) total_weight_ += weight;
    } else {
      for (const Sample& sample : samples) total_weight_ += compute_grid_weight(sample, row_weights, node_weight_);
    }
    if (!row_weights) node_weight_ = total_weight_;
  }

  size_t n_outputs() const { return n_outputs_; }
  size_t n_present() const { return n_present_; }
  bool is_pure() const { return n_present_ == n_outputs_; }
  size_t get_label(size_t channel) const { return label_of_channel_[channel]; }
  const simd::WeightedLabel* labels() const { return labels_.data(); }  // (n_samples, n_outputs)
  const double* class_weights() const { return class_weights_.data(); }
  double total_weight() const { return total_weight_; }
  double sum_of_squares() const { return sum_of_squares_; }  // of the class weights
  double node_weight() const { return node_weight_; }

 private:
  // Calls visit(sample, channel) for each output of each sample.
  template <class Visit>
  void for_each_channel(Samples samples, Visit visit) const {
    if (n_outputs_ == 1) {
      for (const Sample& sample : samples) visit(sample, static_cast<uint32_t>(sample.y));
      return;
    }
    for (const Sample& sample : samples) {
      for (const double channel : targets_.get_row(sample.row)) visit(sample, static_cast<uint32_t>(channel));
    }
  }

  const Targets& targets_;
  size_t n_outputs_;
  size_t n_present_ = 0;
  double total_weight_ = 0;
  double sum_of_squares_ = 0;
  double node_weight_ = 0;
  std::vector<uint16_t> is_present_;  // not bytes, whose stores could alias any other member
  std::vector<uint32_t> label_of_channel_;
  std::vector<uint32_t> present_channels_;
  std::vector<double> class_weights_;
  Buffer<simd::WeightedLabel> labels_;
};

}  // namespace hedgerow::forest
