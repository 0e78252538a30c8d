// The nonzero entries of a sparse table as keys, both by row and by column.
#pragma once

#include <span>
#include <vector>

#include "forest/data/key_encoding.hpp"
#include "support/runner.hpp"
#include "support/table.hpp"

namespace hedgerow::forest {

class SparseKeyTable {
 public:
  SparseKeyTable(const Table& table, const std::vector<KeyEncoding>& encodings, Runner& runner);

  // An entry's index is its column.
  std::span<const IndexedKey> get_row(size_t row) const {
    return {row_entries_.data() + row_starts_[row], row_entries_.data() + row_starts_[row + 1]};
  }
  // An entry's index is its row. The entries are sorted by key.
  std::span<const IndexedKey> get_column(size_t column) const {
    return {column_entries_.data() + column_starts_[column], column_entries_.data() + column_starts_[column + 1]};
  }

 private:
  void sort_columns(size_t n_columns, Runner& runner);

  std::vector<size_t> row_starts_;
  std::vector<size_t> column_starts_;
  std::vector<IndexedKey> row_entries_;
  std::vector<IndexedKey> column_entries_;
};

}  // namespace hedgerow::forest
