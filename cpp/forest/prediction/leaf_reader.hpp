// Reads the values of leaves, and averages them over trees.
#pragma once

#include <algorithm>
#include <span>

#include "forest/tree.hpp"

namespace hedgerow::forest {

inline double get_regression_value(const Tree& tree, const Node& leaf, const Outputs& outputs, size_t output) {
  return outputs.n_outputs == 1 ? leaf.value() : tree.values[leaf.range_begin() + output];
}

class LeafReader {
 public:
  explicit LeafReader(const Outputs& outputs)
      : outputs_(outputs), n_channels_(outputs.n_channels()), is_scalar_(outputs.is_scalar()) {}

  size_t n_channels() const { return n_channels_; }
  size_t n_stored_channels() const { return is_scalar_ ? 1 : n_channels_; }

  // Calls visit(stored channel, value) for each value of a leaf. The other channels are zero.
  template <class Visit>
  void for_each_value(const Tree& tree, const Node& leaf, Visit&& visit) const {
    if (is_scalar_) return visit(size_t{0}, leaf.value());
    if (!(leaf.link & Node::kValueList)) return visit(leaf.threshold, 1.0);
    const size_t begin = leaf.range_begin();
    for (size_t i = 0; i < leaf.range_size(); ++i) {
      visit(outputs_.is_classification() ? tree.channels[begin + i] : i, tree.values[begin + i]);
    }
  }

  // Adds one tree's leaves to sums (leaves.size(), n_channels). A scalar value is added to the last channel.
  void accumulate_leaves(const Tree& tree, std::span<const Node* const> leaves, double* sums) const {
    const size_t n_channels = n_channels_;
    if (is_scalar_) {
      for (size_t i = 0; i < leaves.size(); ++i) sums[i * n_channels + n_channels - 1] += leaves[i]->value();
      return;
    }
    for (const Node* leaf : leaves) {
      for_each_value(tree, *leaf, [sums](size_t channel, double value) { sums[channel] += value; });
      sums += n_channels;
    }
  }

  // Converts one row's sums over n_trees trees to means, and fills in a channel that is not stored.
  void average_sums(double n_trees, double* sums) const {
    if (is_scalar_ && outputs_.is_classification()) sums[0] = n_trees - (n_channels_ == 2 ? sums[1] : 0);
    for (size_t channel = 0; channel < n_channels_; ++channel) sums[channel] /= n_trees;
  }

  // Writes one row's prediction for each output: its mean, or the index of its most probable class.
  void write_predictions(const double* means, double* predictions, size_t stride) const {
    for (size_t output = 0; output < outputs_.n_outputs; ++output) {
      if (outputs_.is_classification()) {
        const double* end = means + outputs_.n_classes[output];
        predictions[output * stride] = static_cast<double>(std::max_element(means, end) - means);
        means = end;
      } else {
        predictions[output * stride] = means[output];
      }
    }
  }

 private:
  const Outputs& outputs_;
  size_t n_channels_;
  bool is_scalar_;
};

}  // namespace hedgerow::forest
