#include "forest/data/rank_table.hpp"

#include <algorithm>
#include <utility>

#include "simd/split.hpp"

namespace hedgerow::forest {
namespace {

// Heuristics: prefetching helps only if the table exceeds the cache and the node has many samples.
constexpr size_t kMinPrefetchTableBytes = 8 << 20;
constexpr size_t kMinPrefetchSamples = 256;
constexpr size_t kPrefetchDistance = 32;

template <size_t ColumnCount, class Rank>
void gather_columns(const Rank* ranks, size_t n_columns, bool is_table_large, Samples samples,
                    const ColumnOrder* orders, uint32_t* output, size_t row_stride, size_t column_stride) {
  uint32_t columns[ColumnCount];
  for (size_t j = 0; j < ColumnCount; ++j) columns[j] = orders[j].column;
  const auto get_row = [&](size_t i) { return ranks + samples[i].row * n_columns; };
  const auto copy_row = [&](size_t i) {
    const Rank* row = get_row(i);
    for (size_t j = 0; j < ColumnCount; ++j) output[i * row_stride + j * column_stride] = row[columns[j]];
  };
  size_t i = 0;
  if (is_table_large && samples.size() > kMinPrefetchSamples) {
    for (; i + kPrefetchDistance < samples.size(); ++i) {
      for (size_t j = 0; j < ColumnCount; ++j) prefetch(get_row(i + kPrefetchDistance) + columns[j]);
      copy_row(i);
    }
  }
  for (; i < samples.size(); ++i) copy_row(i);
}

}  // namespace

RankTable::RankTable(const Table& table, const std::vector<KeyEncoding>& encodings, Runner& runner)
    : ranking_(rank_columns(table, encodings, runner)) {
  for (const ColumnRanking& column : ranking_.columns) {
    max_rank_ = std::max(max_rank_, column.max_rank);
    has_missing_ |= column.has_missing;
  }
}

void RankTable::gather_ranks(Samples samples, std::span<const ColumnOrder> orders, uint32_t* output, size_t row_stride,
                             size_t column_stride) const {
  const auto gather_from = [&]<class Rank, size_t... Index>(const Buffer<Rank>& ranks, std::index_sequence<Index...>) {
    // One instantiation for each number of columns, so that the inner loop is unrolled.
    static constexpr decltype(&gather_columns<1, Rank>) kInstantiations[] = {gather_columns<Index + 1, Rank>...};
    const bool is_table_large = ranks.size() * sizeof(Rank) > kMinPrefetchTableBytes;
    kInstantiations[orders.size() - 1](ranks.data(), n_columns(), is_table_large, samples, orders.data(), output,
                                       row_stride, column_stride);
  };
  std::visit([&](const auto& ranks) { gather_from(ranks, std::make_index_sequence<simd::kSortLanes>()); },
             ranking_.ranks);
  if (!has_missing_) return;

  for (size_t j = 0; j < orders.size(); ++j) {
    if (!orders[j].is_missing_first) continue;
    const uint32_t missing_rank = get_missing_rank(orders[j].column);
    for (size_t i = 0; i < samples.size(); ++i) {
      uint32_t& rank = output[i * row_stride + j * column_stride];
      rank = rank == missing_rank ? 0 : rank;
    }
  }
}

}  // namespace hedgerow::forest
