// The training table as the exact split search reads it: each value is replaced by its rank in its column.
#pragma once

#include <span>

#include "forest/data/ranking.hpp"
#include "forest/sampling/sample.hpp"

namespace hedgerow::forest {

// Missing values have a column's largest rank. A column that has any is also searched with them first, at rank 0.
struct ColumnOrder {
  uint32_t column;
  bool is_missing_first;
};

// The search reads ranks only through gather_ranks, so it does not depend on their storage type.
class RankTable {
 public:
  RankTable(const Table& table, const std::vector<KeyEncoding>& encodings, Runner& runner);

  size_t n_columns() const { return ranking_.columns.size(); }
  uint32_t max_rank() const { return max_rank_; }
  bool has_missing() const { return has_missing_; }
  // Returns the rank of a column's missing values, or 0 if it has none.
  uint32_t get_missing_rank(size_t column) const {
    return ranking_.columns[column].has_missing ? ranking_.columns[column].max_rank : 0;
  }

  // output[i * row_stride + j * column_stride] = the rank of samples[i] in orders[j], for j < simd::kSortLanes.
  void gather_ranks(Samples samples, std::span<const ColumnOrder> orders, uint32_t* output, size_t row_stride,
                    size_t column_stride) const;

 private:
  Ranking ranking_;
  uint32_t max_rank_ = 0;
  bool has_missing_ = false;
};

}  // namespace hedgerow::forest
