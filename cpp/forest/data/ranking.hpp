// Replaces each value by its rank among the distinct values of its column.
#pragma once

#include <variant>
#include <vector>

#include "forest/data/key_encoding.hpp"
#include "support/buffer.hpp"
#include "support/runner.hpp"
#include "support/table.hpp"

namespace hedgerow::forest {

struct ColumnRanking {
  uint32_t max_rank = 0;
  // Missing values have max_rank. The other ranks then start at 1, so that missing values can also be given rank 0.
  bool has_missing = false;
};

struct Ranking {
  std::vector<ColumnRanking> columns;
  // Row-major, because a deep node reads several columns of a few scattered rows.
  std::variant<Buffer<uint8_t>, Buffer<uint16_t>, Buffer<uint32_t>> ranks;
};

// Categorical columns are not ranked.
Ranking rank_columns(const Table& table, const std::vector<KeyEncoding>& encodings, Runner& runner);

}  // namespace hedgerow::forest
