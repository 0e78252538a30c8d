// The nodes that each row visits, as the structure of a CSR matrix. Nodes are numbered consecutively across the trees.
#pragma once

#include <span>
#include <vector>

#include "forest/tree.hpp"
#include "support/runner.hpp"
#include "support/table.hpp"

namespace hedgerow::forest {

class DecisionPaths {
 public:
  DecisionPaths(const Forest& forest, const Table& table, Runner& runner);

  std::span<const int64_t> row_starts() const { return row_starts_; }
  int64_t n_nodes() const { return tree_starts_.back(); }
  // Writes row_starts().back() indices. Index is int32_t or int64_t.
  template <class Index>
  void write_node_indices(Index* indices, Runner& runner) const;

 private:
  struct NodePosition {
    uint32_t parent;
    uint32_t depth;
  };

  size_t n_rows_;
  size_t n_trees_;
  std::vector<uint32_t> leaves_;  // (n_trees, n_rows)
  std::vector<int64_t> tree_starts_{0};
  std::vector<int64_t> row_starts_;
  std::vector<NodePosition> positions_;
};

}  // namespace hedgerow::forest
