// The parameters that control the shape of a tree. The names are scikit-learn's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace hedgerow::forest {

enum class SplitterKind {
  kBest,    // the exact search
  kRandom,  // extremely randomized trees
};

inline constexpr size_t kNoLimit = SIZE_MAX;

// Sample counts are of distinct rows, however often each was drawn. Impurities are weighted by the node's fraction of
// the tree's weight.
struct TreeParameters {
  SplitterKind splitter = SplitterKind::kBest;
  size_t max_tree_features = 0;  // columns drawn once for each tree
  size_t max_features = 0;       // columns drawn from those for each node
  size_t max_depth = kNoLimit;
  size_t max_leaf_nodes = kNoLimit;  // with a limit, the tree is built best-first
  size_t min_samples_split = 2;      // at least 2 * min_samples_leaf
  size_t min_samples_leaf = 1;
  double min_weight_fraction_leaf = 0;
  double min_impurity_decrease = 0;
  double ccp_alpha = 0;
  std::vector<int8_t> monotonic_cst;  // -1, 0 or +1 for each column; empty if no column is constrained
};

}  // namespace hedgerow::forest
