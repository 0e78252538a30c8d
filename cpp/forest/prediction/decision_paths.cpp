#include "forest/prediction/decision_paths.hpp"

#include "forest/prediction/predict.hpp"

namespace hedgerow::forest {

DecisionPaths::DecisionPaths(const Forest& forest, const Table& table, Runner& runner)
    : n_rows_(table.n_rows), n_trees_(forest.trees.size()), leaves_(n_rows_ * n_trees_), row_starts_(n_rows_ + 1) {
  find_leaves(forest, table, get_all_trees(forest), leaves_.data(), runner);
  for (const Tree& tree : forest.trees) tree_starts_.push_back(tree_starts_.back() + std::ssize(tree.nodes));
  positions_.resize(tree_starts_.back());
  for (size_t tree_index = 0; tree_index < n_trees_; ++tree_index) {
    runner.check_cancelled();
    const Tree& tree = forest.trees[tree_index];
    NodePosition* positions = &positions_[tree_starts_[tree_index]];
    for (uint32_t node = 0; node < tree.nodes.size(); ++node) {
      if (tree.nodes[node].is_leaf()) continue;
      const size_t left = tree.get_left_child(node);
      positions[left] = {.parent = node, .depth = positions[node].depth + 1};
      positions[left + 1] = positions[left];
    }
    for (size_t row = 0; row < n_rows_; ++row) {
      row_starts_[row + 1] += positions[leaves_[tree_index * n_rows_ + row]].depth + 1;
    }
  }
  std::partial_sum(row_starts_.begin(), row_starts_.end(), row_starts_.begin());
}

template <class Index>
void DecisionPaths::write_node_indices(Index* indices, Runner& runner) const {
  constexpr size_t kRowsPerTask = 256;  // heuristic: these rows share one read of each tree
  runner.for_each(ceil_div(n_rows_, kRowsPerTask), 2.0 * row_starts_.back(), [&](size_t task, size_t) {
    const size_t first_row = task * kRowsPerTask;
    const size_t n_rows = std::min(kRowsPerTask, n_rows_ - first_row);
    int64_t write_offsets[kRowsPerTask];
    std::copy_n(&row_starts_[first_row], n_rows, write_offsets);
    for (size_t tree = 0; tree < n_trees_; ++tree) {
      const NodePosition* positions = &positions_[tree_starts_[tree]];
      for (size_t i = 0; i < n_rows; ++i) {
        uint32_t node = leaves_[tree * n_rows_ + first_row + i];
        const int64_t path_length = positions[node].depth + 1;
        for (int64_t depth = path_length; depth-- > 0;) {
          indices[write_offsets[i] + depth] = static_cast<Index>(tree_starts_[tree] + node);
          node = positions[node].parent;
        }
        write_offsets[i] += path_length;
      }
    }
  });
}
template void DecisionPaths::write_node_indices(int32_t*, Runner&) const;
template void DecisionPaths::write_node_indices(int64_t*, Runner&) const;

}  // namespace hedgerow::forest
