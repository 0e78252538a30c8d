// Exact path-dependent Shapley values: at a split on an absent column, the children are averaged by training weight.
#pragma once

#include "forest/prediction/training_set.hpp"

namespace hedgerow::forest {

// A quadrature rule on (0, 1).
struct Quadrature {
  std::span<const double> points;
  std::span<const double> weights;
};

// A forest, with the statistics that do not depend on the queries.
struct TreeExplainer {
  TreeExplainer(const TrainingSet& training_set, Runner& runner);

  const Forest& forest;
  NodeTotals node_weights;
  std::vector<std::vector<double>> tree_means;  // each tree's weighted mean, for each stored channel
  size_t max_depth = 0;
  size_t max_path_columns = 0;  // the largest number of distinct columns on a path from a root to a leaf
};

// result (n_rows, n_columns, n_stored_channels). The rule must be exact for polynomials of degree max_path_columns - 1.
void compute_shapley_values(const TreeExplainer& explainer, const Quadrature& quadrature, const Table& table,
                            double* result, Runner& runner);

}  // namespace hedgerow::forest
