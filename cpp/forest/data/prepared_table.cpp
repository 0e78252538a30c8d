#include "forest/data/prepared_table.hpp"

#include <stdexcept>

#include "forest/data/row_keys.hpp"

namespace hedgerow::forest {
namespace {

constexpr size_t kKeysPerTask = 16384;  // heuristic: amortizes the cost of scheduling a task

Buffer<Key> encode_table(const Table& table, const std::vector<KeyEncoding>& encodings, Runner& runner) {
  const size_t n_columns = table.n_columns;
  Buffer<Key> keys(table.n_rows * n_columns);
  const auto encode_chunk = [&](size_t first_row, size_t n_rows, size_t) {
    encode_rows(table, encodings, first_row, n_rows, &keys[first_row * n_columns], n_columns);
  };
  runner.for_each_chunk(table.n_rows, ceil_div(kKeysPerTask, n_columns), 1.0 * n_columns, encode_chunk);
  return keys;
}

}  // namespace

std::vector<KeyEncoding> infer_key_encodings(const Table& table, std::span<const uint32_t> categorical_columns) {
  std::vector<KeyEncoding> encodings;
  if (table.sparse) {
    const size_t n_entries = table.sparse->starts[table.n_rows];
    encodings.assign(table.n_columns, KeyEncoding::from_column(table.sparse->values, n_entries));
  }
  for (const Column& column : table.columns) encodings.push_back(KeyEncoding::from_column(column, table.n_rows));
  for (const uint32_t column : categorical_columns) encodings.at(column) = {.kind = KeyEncoding::kCategorical};
  return encodings;
}

void copy_used_encodings(const Forest& forest, std::vector<KeyEncoding>& encodings) {
  if (forest.n_columns() != encodings.size()) {
    throw std::invalid_argument("initial_forest and X have different numbers of columns.");
  }
  const std::vector<uint8_t> is_used = find_used_columns(forest);
  for (size_t column = 0; column < encodings.size(); ++column) {
    if (is_used[column]) encodings[column] = forest.encodings[column];
  }
}

PreparedTable::PreparedTable(Table table, std::vector<KeyEncoding> encodings)
    : table_(std::move(table)), encodings_(std::move(encodings)) {
  if (encodings_.size() != table_.n_columns) {
    throw std::invalid_argument("key_encodings must have one entry for each column of X.");
  }
  for (size_t column = 0; column < encodings_.size(); ++column) {
    if (encodings_[column].is_categorical() && (table_.sparse || table_.columns[column].type != ValueType::i32)) {
      throw std::invalid_argument("A categorical column of X must be a dense array of int32 codes.");
    }
  }
}

const RankTable& PreparedTable::get_ranks(Runner& runner) const {
  const std::lock_guard lock(mutex_);
  if (!ranks_) ranks_.emplace(table_, encodings_, runner);
  return *ranks_;
}

const Key* PreparedTable::get_dense_keys(Runner& runner) const {
  const std::lock_guard lock(mutex_);
  if (!dense_keys_) dense_keys_ = encode_table(table_, encodings_, runner);
  return dense_keys_->data();
}

const SparseKeyTable& PreparedTable::get_sparse_keys(Runner& runner) const {
  const std::lock_guard lock(mutex_);
  if (!sparse_keys_) sparse_keys_.emplace(table_, encodings_, runner);
  return *sparse_keys_;
}

}  // namespace hedgerow::forest
