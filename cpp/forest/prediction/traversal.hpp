// Finds the leaves of rows.
#pragma once

#include <algorithm>
#include <vector>

#include "forest/tree.hpp"
#include "support/buffer.hpp"
#include "support/runner.hpp"
#include "support/table.hpp"

namespace hedgerow::forest {

// The cases that a step down a tree must handle. Each mode includes the previous ones, and is slower.
enum class TraversalMode { kNumeric, kMissing, kCategorical };

// Calls visit.template operator()<mode>().
template <class Visit>
void dispatch_mode(TraversalMode mode, Visit&& visit) {
  switch (mode) {
    case TraversalMode::kNumeric:
      return visit.template operator()<TraversalMode::kNumeric>();
    case TraversalMode::kMissing:
      return visit.template operator()<TraversalMode::kMissing>();
    case TraversalMode::kCategorical:
      return visit.template operator()<TraversalMode::kCategorical>();
  }
}

// Returns 1 if the key goes right, and 0 if it goes left. `tree` is read only for a list of categories.
template <TraversalMode Mode>
uint32_t choose_side(const Node& node, Key key, const Tree* const& tree) {
  uint32_t side = key > node.threshold;
  if constexpr (Mode == TraversalMode::kCategorical) {
    const uint32_t is_in_mask = (node.threshold >> (key % Node::kMaxMaskCategories)) & (key < Node::kMaxMaskCategories);
    const uint32_t uses_mask = (node.link / Node::kCategoryMask) & 1;
    side ^= (side ^ is_in_mask) & uses_mask;
    if (node.link & Node::kCategoryList) side = std::ranges::binary_search(tree->get_category_list(node), key);
    side |= key == kMissingKey;
  }
  if constexpr (Mode != TraversalMode::kNumeric) side &= !((key == kMissingKey) & node.is_missing_left());
  return side;
}

inline const Node* get_child(const Node* node, uint32_t side) {
  const uint32_t byte_offset = (node->link + side) * uint32_t{sizeof(Node)};  // the overflow discards the flags
  return reinterpret_cast<const Node*>(reinterpret_cast<const char*>(node) + byte_offset);
}

// Heuristic: the number of paths that advance in lockstep, so that their cache misses overlap.
inline constexpr size_t kInterleavedPaths = 12;

// A block of rows as keys. Each row ends with the sentinel column that leaves read.
class KeyBlock {
 public:
  explicit KeyBlock(const Forest& forest) : encodings_(forest.encodings), row_stride_(forest.n_columns() + 1) {}

  void load_rows(const Table& table, size_t first_row, size_t n_rows);
  const Key* get_row(size_t i) const { return keys_.data() + i * row_stride_; }
  // The fastest mode that is valid for the loaded rows.
  TraversalMode mode() const { return mode_; }

 private:
  bool load_sparse_rows(const SparseRows& rows, size_t first_row, size_t n_rows);

  const std::vector<KeyEncoding>& encodings_;
  size_t row_stride_;
  TraversalMode mode_ = TraversalMode::kNumeric;
  std::vector<std::pair<size_t, Key>> undo_log_;  // the index and previous key of each sparse entry
  Buffer<Key> keys_;
};

// One thread's workspace for finding the leaves of a block of rows. A path is a pair of a row and a tree.
class TreeTraverser {
 public:
  // The paths of one call: many rows on one tree, or few rows on many trees.
  static constexpr size_t kMaxPaths = 512;

  // With reads_in_place, only the values that a path tests are read from the table and encoded.
  TreeTraverser(const Forest& forest, bool reads_in_place)
      : forest_(forest), keys_(forest), reads_in_place_(reads_in_place) {}

  // Whether reading in place is possible and faster, as for a wide table and few trees.
  static bool should_read_in_place(const Forest& forest, const Table& table, TreeRange trees);

  void load_rows(const Table& table, size_t first_row, size_t n_rows);

  // Returns the leaves (n_trees, n_rows) of some of the loaded rows. n_trees * n_rows is at most kMaxPaths.
  const Node* const* find_leaves(size_t first_row, size_t n_rows, size_t first_tree, size_t n_trees);

 private:
  template <TraversalMode Mode, class GetKey>
  void advance_paths(size_t n_paths, size_t typical_depth, GetKey get_key);

  const Forest& forest_;
  KeyBlock keys_;
  bool reads_in_place_;
  Column first_column_{};  // of the loaded rows, in keys_ or in the table
  ptrdiff_t column_stride_ = 0;
  // By path. The last element is a dummy path that pads the last group.
  const Node* nodes_[kMaxPaths + 1];
  const char* rows_[kMaxPaths + 1];
  const Tree* trees_[kMaxPaths + 1];
  uint16_t active_paths_[kMaxPaths + kInterleavedPaths];
};

// Returns the number of rows in a block, such that each worker gets equally many blocks of at most max_keys keys.
inline size_t choose_block_size(size_t n_rows, size_t n_columns, size_t max_keys, size_t n_workers) {
  constexpr size_t kMinRowLimit = 8;  // heuristic: even very wide rows must share the cost of reading a tree
  const size_t max_rows = std::max(kMinRowLimit, max_keys / (n_columns + 1));
  const size_t n_blocks = n_workers * ceil_div(n_rows, max_rows * n_workers);
  return ceil_div(n_rows, std::max<size_t>(1, n_blocks));
}

// Calls visit(tree_index, first_row, leaves) for consecutive rows. Each row visits the trees in order on one thread, so
// sums over trees do not depend on the number of threads.
template <class Visit>
void for_each_leaf(const Forest& forest, const Table& table, TreeRange trees, Runner& runner, Visit&& visit) {
  // Heuristics. A block's keys stay in cache while each tree is read once, so large trees justify a larger block.
  constexpr size_t kLargeTreeNodes = 2000;
  constexpr size_t kSmallBlockKeys = 16384;
  constexpr size_t kLargeBlockKeys = 65536;
  constexpr size_t kTreesPerCancellationCheck = 64;
  if (table.n_rows == 0) return;

  const size_t n_columns = forest.n_columns();
  const bool reads_in_place = TreeTraverser::should_read_in_place(forest, table, trees);
  const double nanoseconds_per_row = reads_in_place ? 28.0 * trees.size() : 0.5 * n_columns + 8.0 * trees.size();
  const bool uses_large_blocks = reads_in_place || forest.trees[trees.begin].nodes.size() > kLargeTreeNodes;
  const size_t n_workers = runner.compute_worker_count(table.n_rows, nanoseconds_per_row * table.n_rows);
  const size_t block_size =
      choose_block_size(table.n_rows, n_columns, uses_large_blocks ? kLargeBlockKeys : kSmallBlockKeys, n_workers);

  PerWorker<TreeTraverser> traversers(runner);
  const auto traverse_block = [&](size_t first_row, size_t n_rows, size_t worker) {
    TreeTraverser& traverser = traversers.get(worker, forest, reads_in_place);
    traverser.load_rows(table, first_row, n_rows);
    const size_t row_step = std::min(n_rows, TreeTraverser::kMaxPaths);
    const size_t tree_step = TreeTraverser::kMaxPaths / row_step;
    for (size_t tree = trees.begin; tree < trees.end; tree += tree_step) {
      if ((tree - trees.begin + 1) % kTreesPerCancellationCheck == 0) runner.check_cancelled();
      const size_t n_trees = std::min(tree_step, trees.end - tree);
      for (size_t row = 0; row < n_rows; row += row_step) {
        const size_t count = std::min(row_step, n_rows - row);
        const Node* const* leaves = traverser.find_leaves(row, count, tree, n_trees);
        for (size_t i = 0; i < n_trees; ++i) visit(tree + i, first_row + row, std::span(leaves + i * count, count));
      }
    }
  };
  runner.for_each_chunk(table.n_rows, block_size, nanoseconds_per_row, traverse_block);
}

}  // namespace hedgerow::forest
