// Rows as their positions among a forest's splits: enough to find their leaves, and none of their values.
//
// The format is one byte, 1 for a sparse table and else 0, and then for each column that a split reads, padded to
// bytes:
//   a bit for each of its SplitBins, set if a row is in it;
//   dense: for each row, the rank of its bin among those, in as few bits as hold them all;
//   sparse: the number of rows that are not in the bin of 0, and for each of them its index and that rank.
// A row's index and that number have bit_width(n_rows) bits.
#pragma once

#include <span>
#include <vector>

#include "forest/tree.hpp"
#include "support/runner.hpp"
#include "support/table.hpp"

namespace hedgerow::forest {

std::vector<uint8_t> encode_positions(const Forest& forest, const Table& table, Runner& runner);

// Surrogate values, which reach the same leaves as the encoded ones.
struct DecodedColumn {
  uint32_t index = 0;
  ValueType type = ValueType::f64;  // of 8 bytes
  std::vector<uint32_t> rows;       // of the values, if the table is sparse
  std::vector<uint64_t> values;     // as bits
};

struct DecodedTable {
  bool is_sparse = false;
  std::vector<DecodedColumn> columns;
};

// Throws std::invalid_argument unless the bytes match the forest and n_rows.
DecodedTable decode_positions(const Forest& forest, std::span<const uint8_t> bytes, uint32_t n_rows, Runner& runner);

}  // namespace hedgerow::forest
