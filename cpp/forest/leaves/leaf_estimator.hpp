// Estimates the constant that a leaf predicts.
#pragma once

#include <memory>

#include "forest/data/targets.hpp"
#include "forest/tree.hpp"

namespace hedgerow::forest {

// One thread's workspace.
class LeafEstimator {
 public:
  virtual ~LeafEstimator() = default;

  // Sets leaf.threshold and leaf.link, and appends any list of values to the tree. `samples` is not empty.
  virtual void estimate_leaf(Samples samples, const double* row_weights, Node& leaf, Tree& tree) = 0;
};

using LeafEstimatorFactory = std::unique_ptr<LeafEstimator> (*)(const Targets& targets);

std::unique_ptr<LeafEstimator> create_mean_estimator(const Targets& targets);
std::unique_ptr<LeafEstimator> create_median_estimator(const Targets& targets);
std::unique_ptr<LeafEstimator> create_class_probability_estimator(const Targets& targets);

}  // namespace hedgerow::forest
