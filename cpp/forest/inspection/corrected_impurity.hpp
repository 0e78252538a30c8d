// The impurity decrease, measured on rows that the splits were not fitted to (after Zhou and Hooker, 2021).
//
// A split's usual gain is the covariance, over its training rows, of y with the difference between its children's
// means. Here the covariance is over other rows, so its expectation is zero for a column that is independent of y.
#pragma once

#include "forest/prediction/training_set.hpp"

namespace hedgerow::forest {

struct EvaluationSet {
  const RoutedRows& rows;
  const Targets& targets;
  const bool* tree_mask;  // (n_trees, n_rows): which trees are evaluated on each row; null for all
  // The variation between blocks of rows gives the standard error.
  std::span<const uint32_t> block_of_row;
  size_t n_blocks;
};

// result (n_columns, n_blocks): each block's contribution to each column's decrease, in units of Targets::scale^2.
void compute_corrected_impurity(const NodeTotals& node_weights, const EvaluationSet& evaluation, double* result,
                                Runner& runner);

}  // namespace hedgerow::forest
