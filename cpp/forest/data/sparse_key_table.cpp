#include "forest/data/sparse_key_table.hpp"

#include <numeric>

#include "support/buffer.hpp"
#include "support/radix_sort.hpp"

namespace hedgerow::forest {

SparseKeyTable::SparseKeyTable(const Table& table, const std::vector<KeyEncoding>& encodings, Runner& runner)
    : row_starts_{0}, column_starts_(table.n_columns + 2) {
  const SparseRows& rows = *table.sparse;
  row_entries_.reserve(rows.starts[table.n_rows]);
  for (size_t row = 0; row < table.n_rows; ++row) {
    rows.for_each_entry(row, [&](uint32_t column, auto value) {
      if (value == decltype(value){}) return;
      row_entries_.push_back({encodings[column].encode(value), column});
      ++column_starts_[column + 2];
    });
    row_starts_.push_back(row_entries_.size());
  }
  // A counting sort by column, in which column_starts_[column + 1] is the write position.
  std::partial_sum(column_starts_.begin(), column_starts_.end(), column_starts_.begin());
  column_entries_.resize(row_entries_.size());
  for (uint32_t row = 0; row < table.n_rows; ++row) {
    for (const IndexedKey& entry : get_row(row)) column_entries_[column_starts_[entry.index + 1]++] = {entry.key, row};
  }
  sort_columns(table.n_columns, runner);
}

void SparseKeyTable::sort_columns(size_t n_columns, Runner& runner) {
  constexpr size_t kMaxTasks = 256;  // heuristic: enough to balance columns of unequal sizes
  std::vector<Buffer<IndexedKey>> scratch(runner.n_threads());
  const auto sort_chunk = [&](size_t first_column, size_t count, size_t worker) {
    for (size_t column = first_column; column < first_column + count; ++column) {
      const size_t size = column_starts_[column + 1] - column_starts_[column];
      IndexedKey* entries = column_entries_.data() + column_starts_[column];
      radix_sort(entries, scratch[worker].ensure_capacity(size), size, get_sort_key);
    }
  };
  const double nanoseconds_per_column = 10.0 * row_entries_.size() / n_columns;
  runner.for_each_chunk(n_columns, ceil_div(n_columns, kMaxTasks), nanoseconds_per_column, sort_chunk);
}

}  // namespace hedgerow::forest
