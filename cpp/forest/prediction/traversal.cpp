#include "forest/prediction/traversal.hpp"

#include "forest/data/row_keys.hpp"

namespace hedgerow::forest {

void KeyBlock::load_rows(const Table& table, size_t first_row, size_t n_rows) {
  bool has_missing;
  if (table.sparse) {
    has_missing = load_sparse_rows(*table.sparse, first_row, n_rows);
  } else {
    Key* keys = keys_.ensure_capacity(n_rows * row_stride_);
    has_missing = encode_rows(table, encodings_, first_row, n_rows, keys, row_stride_);
  }
  for (size_t i = 1; i <= n_rows; ++i) keys_[i * row_stride_ - 1] = 0;
  if (has_categorical_column(encodings_)) {
    mode_ = TraversalMode::kCategorical;
  } else {
    mode_ = has_missing ? TraversalMode::kMissing : TraversalMode::kNumeric;
  }
}

// The block is filled with the keys of zero once. Each load undoes the previous one and writes only the stored entries.
bool KeyBlock::load_sparse_rows(const SparseRows& rows, size_t first_row, size_t n_rows) {
  for (const auto& [index, zero_key] : undo_log_) keys_[index] = zero_key;
  undo_log_.clear();
  if (keys_.size() < n_rows * row_stride_) {
    Key* keys = keys_.ensure_capacity(n_rows * row_stride_);
    for (size_t column = 0; column < encodings_.size(); ++column) keys[column] = encodings_[column].encode(0);
    for (size_t i = 1; i < n_rows; ++i) std::copy_n(keys, encodings_.size(), keys + i * row_stride_);
  }
  bool has_missing = false;
  for (size_t i = 0; i < n_rows; ++i) {
    rows.for_each_entry(first_row + i, [&](uint32_t column, auto value) {
      const size_t index = i * row_stride_ + column;
      const Key key = encodings_[column].encode(value);
      undo_log_.emplace_back(index, keys_[index]);
      keys_[index] = key;
      has_missing |= key == kMissingKey;
    });
  }
  return has_missing;
}

bool TreeTraverser::should_read_in_place(const Forest& forest, const Table& table, TreeRange trees) {
  if (!table.column_stride) return false;
  const size_t n_steps = trees.size() * (std::bit_width(forest.trees[trees.begin].nodes.size()) + 2);
  // Heuristic: the extra cost of a step in place is that of encoding one key, or four if the encoding is vectorized.
  const size_t keys_per_step = table.row_major && is_floating_point(table.columns[0].type) ? 4 : 1;
  return n_steps * keys_per_step < table.n_columns && are_all_real(forest.encodings);
}

void TreeTraverser::load_rows(const Table& table, size_t first_row, size_t n_rows) {
  if (reads_in_place_) {
    first_column_ = table.columns[0];
    first_column_.first += static_cast<ptrdiff_t>(first_row) * first_column_.stride;
    column_stride_ = *table.column_stride;
  } else {
    keys_.load_rows(table, first_row, n_rows);
    first_column_ = {.first = reinterpret_cast<const char*>(keys_.get_row(0)),
                     .stride = static_cast<ptrdiff_t>(sizeof(Key) * (table.n_columns + 1)),
                     .type = ValueType::u64};
  }
}

const Node* const* TreeTraverser::find_leaves(size_t first_row, size_t n_rows, size_t first_tree, size_t n_trees) {
  const ptrdiff_t row_stride = first_column_.stride;
  const char* first_row_data = first_column_.first + static_cast<ptrdiff_t>(first_row) * row_stride;
  size_t n_paths = 0;
  for (const Tree& tree : std::span(forest_.trees).subspan(first_tree, n_trees)) {
    if (keys_.mode() == TraversalMode::kCategorical) std::fill_n(trees_ + n_paths, n_rows, &tree);
    const Node* root = tree.nodes.data();
    const char* row = first_row_data;
    for (size_t i = 0; i < n_rows; ++i) {
      nodes_[n_paths] = root;
      rows_[n_paths] = row;
      active_paths_[n_paths] = static_cast<uint16_t>(n_paths);
      ++n_paths;
      row += row_stride;
    }
  }
  const size_t typical_depth = std::bit_width(forest_.trees[first_tree].nodes.size());
  if (reads_in_place_) {
    first_column_.visit([&]<class T>(StridedView<T>) {
      const auto get_key = [stride = column_stride_, n_columns = forest_.n_columns()](const char* row, size_t column) {
        const Key mask = 0 - Key{column < n_columns};  // 0 for the sentinel column, which is not in the table
        return KeyEncoding{}.encode(StridedView<T>{row, stride}[column & mask]) & mask;
      };
      advance_paths<TraversalMode::kMissing>(n_paths, typical_depth, get_key);
    });
  } else {
    dispatch_mode(keys_.mode(), [&]<TraversalMode Mode>() {
      const auto get_key = [](const char* row, size_t column) { return reinterpret_cast<const Key*>(row)[column]; };
      advance_paths<Mode>(n_paths, typical_depth, get_key);
    });
  }
  return nodes_;
}

// Each round advances every active path by n_steps levels without branches, and removes those that are at a leaf.
template <TraversalMode Mode, class GetKey>
void TreeTraverser::advance_paths(size_t n_paths, size_t typical_depth, GetKey get_key) {
  const Node dummy_leaf{.threshold = 0, .column = static_cast<uint32_t>(forest_.n_columns()), .link = 0};
  nodes_[kMaxPaths] = &dummy_leaf;
  rows_[kMaxPaths] = first_column_.first;
  size_t n_active = n_paths;
  size_t n_steps = typical_depth;
  while (n_active > 0) {
    std::fill_n(active_paths_ + n_active, kInterleavedPaths, kMaxPaths);
    size_t n_unfinished = 0;
    for (size_t first = 0; first < n_active; first += kInterleavedPaths) {
      size_t paths[kInterleavedPaths];
      const Node* nodes[kInterleavedPaths];
      const char* rows[kInterleavedPaths];
      for (size_t i = 0; i < kInterleavedPaths; ++i) paths[i] = active_paths_[first + i];
      for (size_t i = 0; i < kInterleavedPaths; ++i) {
        nodes[i] = nodes_[paths[i]];
        rows[i] = rows_[paths[i]];
      }
      for (size_t step = 0; step < n_steps; ++step) {
        for (size_t i = 0; i < kInterleavedPaths; ++i) {
          const Key key = get_key(rows[i], nodes[i]->column);
          nodes[i] = get_child(nodes[i], choose_side<Mode>(*nodes[i], key, trees_[paths[i]]));
        }
      }
      for (size_t i = 0; i < kInterleavedPaths; ++i) {
        nodes_[paths[i]] = nodes[i];
        active_paths_[n_unfinished] = static_cast<uint16_t>(paths[i]);
        n_unfinished += !nodes[i]->is_leaf();
      }
    }
    n_active = n_unfinished;
    n_steps = 2 + typical_depth / 5;  // heuristic: the remaining paths are near their leaves
  }
}

}  // namespace hedgerow::forest
