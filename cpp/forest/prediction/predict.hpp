// Predictions and leaf indices of query rows.
#pragma once

#include <functional>

#include "forest/tree.hpp"
#include "support/runner.hpp"
#include "support/table.hpp"

namespace hedgerow::forest {

inline TreeRange get_all_trees(const Forest& forest) { return {.begin = 0, .end = forest.trees.size()}; }

// result (n_rows, n_channels): the mean over the trees of the leaf values or class probabilities.
void predict_mean(const Forest& forest, const Table& table, TreeRange trees, double* result, Runner& runner);

// result (n_trees, n_outputs, n_rows): each tree's value or most probable class.
void predict_per_tree(const Forest& forest, const Table& table, double* result, Runner& runner);

// result (n_trees, n_rows, n_stored_channels)
void predict_leaf_values(const Forest& forest, const Table& table, double* result, Runner& runner);

// result (trees.size(), n_rows): the index of each row's leaf among its tree's nodes.
void find_leaves(const Forest& forest, const Table& table, TreeRange trees, uint32_t* result, Runner& runner);

// Consecutive rows, with their leaves in every tree.
struct LeafChunk {
  static constexpr size_t kMaxRows = 64;  // heuristic: the granularity of parallel tasks

  size_t first_row;  // a multiple of kMaxRows
  size_t n_rows;
  const uint32_t* leaves;
  size_t tree_stride;

  uint32_t get_leaf(size_t tree, size_t i) const { return leaves[tree * tree_stride + i]; }
};

// Calls visit(chunk, worker) in parallel, for computations that need all of a row's leaves at once.
void for_each_leaf_chunk(const Forest& forest, const Table& table, double nanoseconds_per_leaf, Runner& runner,
                         const std::function<void(const LeafChunk&, size_t)>& visit);

}  // namespace hedgerow::forest
