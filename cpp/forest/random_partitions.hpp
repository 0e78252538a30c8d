// Trees whose splits do not depend on the data, for the kernel forests of Scornet (2016).
#pragma once

#include "forest/data/design_matrix.hpp"
#include "forest/sampling/row_sampler.hpp"
#include "forest/tree.hpp"
#include "support/runner.hpp"

namespace hedgerow::forest {

struct PartitionParameters {
  size_t n_outputs;
  size_t n_trees;
  size_t depth;
  bool is_centered;  // split at the midpoint of the node's interval, instead of uniformly
};

// Recursively splits the unit cube in a random column. A node that contains no row of `points` is not split, and all
// leaf values are 0.
Forest build_random_partitions(DesignMatrix points, const RowSampler& sampler, const PartitionParameters& parameters,
                               Runner& runner);

}  // namespace hedgerow::forest
