// The rows that a forest was fitted to, for the computations that follow the fit.
#pragma once

#include <functional>

#include "forest/sampling/bag.hpp"
#include "support/runner.hpp"
#include "support/table.hpp"

namespace hedgerow::forest {

// Rows whose leaves in a forest can be obtained.
struct RoutedRows {
  const Forest& forest;
  Table table;
  bool is_leaf_table = false;  // the table has a column of leaf indices for each tree, instead of the features

  // Calls visit(trees, leaves (trees.size(), n_rows)) for consecutive batches of trees, on the calling thread.
  void for_each_tree_batch(Runner& runner, const std::function<void(TreeRange, const uint32_t*)>& visit) const;
};

// result (n_trees, row_indices.size()): each tree's value in stored channel channels[i] for row row_indices[i].
void gather_leaf_values(const RoutedRows& rows, std::span<const uint32_t> row_indices,
                        std::span<const uint32_t> channels, double* result, Runner& runner);

// One tree's view of the training rows.
struct TreeSamples {
  size_t tree_index;
  const Tree& tree;
  const uint32_t* leaves;  // of every row
  const Bag& bag;
  Samples samples;  // those from which the leaves are estimated

  double get_weight(const Sample& sample) const { return get_sample_weight(sample, bag.row_weights()); }
  uint32_t get_leaf(const Sample& sample) const { return leaves[sample.row]; }
};

struct TrainingSet {
  RoutedRows rows;
  const Targets& targets;
  const RowSampler& sampler;

  const Forest& forest() const { return rows.forest; }
  size_t n_rows() const { return rows.table.n_rows; }

  // Calls visit(tree_samples, worker) for every tree, in parallel.
  void for_each_tree(Runner& runner, const std::function<void(const TreeSamples&, size_t)>& visit) const;
};

// A value for each node of each tree.
using NodeTotals = std::vector<std::vector<double>>;

// The total weight, and the number, of the distinct estimation samples that reach each node.
NodeTotals compute_node_weights(const TrainingSet& training_set, Runner& runner);
NodeTotals count_node_samples(const TrainingSet& training_set, Runner& runner);

}  // namespace hedgerow::forest
