// Relabeling computes, in each node, the responses that the criterion splits on (Athey, Tibshirani and Wager, 2019).
#pragma once

#include <memory>
#include <optional>

#include "forest/sampling/sample.hpp"

namespace hedgerow::forest {

struct NodeResponses {
  // The node's rows in the node's order, with the responses in Sample::y. It is readable for simd::kSamplePadding
  // elements past its end.
  Samples samples;
  // Indexed by row and at most 1, or null if equal. If a strategy changes them, it also changes the weights to which
  // min_weight_fraction_leaf and min_impurity_decrease apply.
  const double* row_weights;
};

// One thread's workspace. Only the split search reads the responses: children and leaves get the original samples.
class RelabelingStrategy {
 public:
  virtual ~RelabelingStrategy() = default;

  // The result is valid until the next call. An empty result makes the node a leaf.
  virtual std::optional<NodeResponses> relabel_node(Samples samples, const double* row_weights) = 0;
};

// For regression and classification, whose responses are the targets.
class IdentityRelabeling final : public RelabelingStrategy {
 public:
  std::optional<NodeResponses> relabel_node(Samples samples, const double* row_weights) override {
    return NodeResponses{.samples = samples, .row_weights = row_weights};
  }
};

}  // namespace hedgerow::forest
