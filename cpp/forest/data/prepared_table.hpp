// The training table, with everything that depends on X alone. Fits with different targets, weights and parameters can
// share one, also concurrently.
#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "forest/data/key_encoding.hpp"
#include "forest/data/rank_table.hpp"
#include "forest/data/sparse_key_table.hpp"
#include "forest/tree.hpp"
#include "support/buffer.hpp"
#include "support/runner.hpp"
#include "support/table.hpp"

namespace hedgerow::forest {

// A categorical column contains int32 codes, which are negative where the value is missing.
std::vector<KeyEncoding> infer_key_encodings(const Table& table, std::span<const uint32_t> categorical_columns);

// For a warm start: copies the encodings of the columns that the forest's splits read. A saved forest does not store
// the types of the other columns, so those may change.
void copy_used_encodings(const Forest& forest, std::vector<KeyEncoding>& encodings);

class PreparedTable {
 public:
  // Throws std::invalid_argument unless the encodings match the table, whose values must outlive this object.
  PreparedTable(Table table, std::vector<KeyEncoding> encodings);

  const Table& table() const { return table_; }
  const std::vector<KeyEncoding>& encodings() const { return encodings_; }
  size_t n_rows() const { return table_.n_rows; }
  size_t n_columns() const { return table_.n_columns; }

  // Each splitter reads one of these representations, so each is computed on first use.
  const RankTable& get_ranks(Runner& runner) const;             // of a dense table
  const Key* get_dense_keys(Runner& runner) const;              // (n_rows, n_columns), of a dense table
  const SparseKeyTable& get_sparse_keys(Runner& runner) const;  // of a sparse table

 private:
  Table table_;
  std::vector<KeyEncoding> encodings_;
  mutable std::mutex mutex_;  // guards the initialization of the members below
  mutable std::optional<RankTable> ranks_;
  mutable std::optional<Buffer<Key>> dense_keys_;
  mutable std::optional<SparseKeyTable> sparse_keys_;
};

}  // namespace hedgerow::forest
