#include "forest/data/split_positions.hpp"

#include <stdexcept>

#include "forest/data/split_bins.hpp"
#include "support/bit_stream.hpp"

namespace hedgerow::forest {
namespace {

constexpr size_t kRowsPerCancellationCheck = 1024;  // heuristic: keeps the cost of the checks negligible

struct ColumnEntries {
  std::vector<uint32_t> rows;  // empty if dense
  std::vector<uint32_t> bins;
};

int count_index_bits(size_t n_values) { return n_values > 1 ? static_cast<int>(std::bit_width(n_values - 1)) : 0; }

void check_positions(bool is_valid) {
  if (!is_valid) throw_damaged_forest("its row positions do not match its trees");
}

ColumnEntries bin_dense_column(const Table& table, const SplitBins& bins, KeyEncoding encoding) {
  ColumnEntries entries{{}, std::vector<uint32_t>(table.n_rows)};
  table.columns[bins.column()].visit([&](auto values) {
    for (size_t row = 0; row < table.n_rows; ++row) entries.bins[row] = bins.find_bin(encoding.encode(values[row]));
  });
  return entries;
}

std::vector<ColumnEntries> bin_sparse_columns(const Forest& forest, const Table& table,
                                              const std::vector<SplitBins>& columns, Runner& runner) {
  std::vector<ColumnEntries> entries(columns.size());
  std::vector<uint32_t> zero_bins;
  for (const SplitBins& bins : columns) zero_bins.push_back(bins.find_bin(forest.encodings[bins.column()].encode(0)));
  for (uint32_t row = 0; row < table.n_rows; ++row) {
    if (row % kRowsPerCancellationCheck == 0) runner.check_cancelled();
    table.sparse->for_each_entry(row, [&](uint32_t column, auto value) {
      const size_t index = std::ranges::lower_bound(columns, column, {}, &SplitBins::column) - columns.begin();
      if (index == columns.size() || columns[index].column() != column) return;
      const uint32_t bin = columns[index].find_bin(forest.encodings[column].encode(value));
      if (bin == zero_bins[index]) return;
      entries[index].rows.push_back(row);
      entries[index].bins.push_back(bin);
    });
  }
  return entries;
}

std::vector<uint8_t> encode_column(const ColumnEntries& entries, size_t n_bins, const Table& table) {
  BitWriter writer;
  std::vector<uint32_t> ranks(n_bins);
  for (const uint32_t bin : entries.bins) ranks[bin] = 1;
  uint32_t n_occupied = 0;
  for (uint32_t& rank : ranks) {
    const uint32_t is_occupied = std::exchange(rank, n_occupied);
    writer.write(is_occupied, 1);
    n_occupied += is_occupied;
  }
  const int row_bits = count_index_bits(table.n_rows + 1);
  const int rank_bits = count_index_bits(n_occupied);
  if (table.sparse) writer.write(static_cast<uint32_t>(entries.rows.size()), row_bits);
  for (size_t i = 0; i < entries.bins.size(); ++i) {
    if (table.sparse) writer.write(entries.rows[i], row_bits);
    writer.write(ranks[entries.bins[i]], rank_bits);
  }
  return writer.finish();
}

// The inverse of KeyEncoding::encode.
uint64_t decode_value_bits(Key key, KeyEncoding encoding) {
  switch (encoding.kind) {
    case KeyEncoding::kReal:
      return std::bit_cast<uint64_t>(decode_double_key(key));  // the missing key gives a NaN
    case KeyEncoding::kCategorical:
      return key;  // the missing key gives -1
    case KeyEncoding::kSigned:
      return key == kMissingKey ? static_cast<uint64_t>(NullableInt::kNull) : (key + encoding.offset) ^ kSignBit;
    case KeyEncoding::kUnsigned:
      return key + encoding.offset;
  }
  throw std::invalid_argument("Unknown KeyEncoding::kind.");
}

ValueType get_decoded_type(KeyEncoding encoding, bool has_missing) {
  if (encoding.kind == KeyEncoding::kReal) return ValueType::f64;
  if (encoding.kind == KeyEncoding::kUnsigned) return ValueType::u64;
  return encoding.kind == KeyEncoding::kSigned && has_missing ? ValueType::nullable_i64 : ValueType::i64;
}

DecodedColumn decode_column(BitReader& reader, const SplitBins& bins, KeyEncoding encoding, uint32_t n_rows,
                            bool is_sparse) {
  std::vector<uint64_t> surrogates;
  bool has_missing = false;
  for (uint32_t bin = 0; bin < bins.size(); ++bin) {
    if (!reader.read(1)) continue;
    const Key key = bins.get_representative(bin);
    has_missing |= key == kMissingKey;
    surrogates.push_back(decode_value_bits(key, encoding));
  }
  const int row_bits = count_index_bits(size_t{n_rows} + 1);
  const int rank_bits = count_index_bits(surrogates.size());
  const uint32_t n_entries = is_sparse ? reader.read(row_bits) : n_rows;
  DecodedColumn column{
      .index = bins.column(), .type = get_decoded_type(encoding, has_missing), .rows = {}, .values = {}};
  column.values.reserve(n_entries);
  for (uint32_t i = 0; i < n_entries; ++i) {
    if (is_sparse) {
      column.rows.push_back(reader.read(row_bits));
      check_positions(column.rows.back() < n_rows);
    }
    const uint32_t rank = reader.read(rank_bits);
    check_positions(rank < surrogates.size());
    column.values.push_back(surrogates[rank]);
  }
  reader.skip_padding();
  return column;
}

}  // namespace

std::vector<uint8_t> encode_positions(const Forest& forest, const Table& table, Runner& runner) {
  const std::vector<SplitBins> columns = SplitBins::from_forest(forest, runner);
  const auto sparse_entries =
      table.sparse ? bin_sparse_columns(forest, table, columns, runner) : std::vector<ColumnEntries>{};
  std::vector<std::vector<uint8_t>> encoded(columns.size());
  runner.for_each(columns.size(), table.sparse ? 0 : 30.0 * table.n_rows * columns.size(), [&](size_t index, size_t) {
    const SplitBins& bins = columns[index];
    encoded[index] = table.sparse ? encode_column(sparse_entries[index], bins.size(), table)
                                  : encode_column(bin_dense_column(table, bins, forest.encodings[bins.column()]),
                                                  bins.size(), table);
  });
  std::vector<uint8_t> bytes{table.sparse.has_value()};
  for (const auto& column : encoded) bytes.insert(bytes.end(), column.begin(), column.end());
  return bytes;
}

DecodedTable decode_positions(const Forest& forest, std::span<const uint8_t> bytes, uint32_t n_rows, Runner& runner) {
  BitReader reader(bytes);
  DecodedTable table{.is_sparse = reader.read(8) != 0, .columns = {}};
  for (const SplitBins& bins : SplitBins::from_forest(forest, runner)) {
    runner.check_cancelled();
    table.columns.push_back(decode_column(reader, bins, forest.encodings[bins.column()], n_rows, table.is_sparse));
  }
  check_positions(reader.is_at_end());
  return table;
}

}  // namespace hedgerow::forest
