// The changes in predictions when one group of columns at a time takes its values from a permuted table.
#pragma once

#include <span>

#include "forest/tree.hpp"
#include "support/runner.hpp"
#include "support/table.hpp"

namespace hedgerow::forest {

// A 64-bit mask has a bit for each group, and one for the columns in no group.
inline constexpr size_t kMaxPermutationGroups = 63;

struct PermutationProblem {
  const Table& table;
  const Table& permuted_table;
  std::span<const int32_t> group_of_column;  // negative for a column in no group
  size_t n_groups;
  const bool* tree_mask;  // (n_trees, n_rows): which trees are evaluated on each row; null for all
};

// result (n_rows, n_groups, n_stored_channels): the sum over trees of the changes in the leaf values.
void sum_permutation_changes(const Forest& forest, const PermutationProblem& problem, double* result, Runner& runner);

}  // namespace hedgerow::forest
