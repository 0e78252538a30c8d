// Fits a forest.
#pragma once

#include "forest/data/prepared_table.hpp"
#include "forest/sampling/row_sampler.hpp"
#include "forest/task.hpp"
#include "forest/tree.hpp"
#include "forest/tree_parameters.hpp"
#include "support/runner.hpp"

namespace hedgerow::forest {

// Everything that the threads of one fit read.
struct FitContext {
  const PreparedTable& table;
  const ForestTask& task;
  const RowSampler& sampler;
  const TreeParameters& parameters;
  Runner& runner;
};

// Returns a forest of n_trees trees, the first of which are initial_trees. Tree i depends on tree_offset + i and not on
// the other trees, so a forest can be fitted in batches.
Forest fit_forest(const FitContext& context, size_t n_trees, size_t tree_offset, std::vector<Tree> initial_trees);

}  // namespace hedgerow::forest
