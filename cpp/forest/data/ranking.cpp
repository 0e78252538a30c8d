#include "forest/data/ranking.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "simd/dispatch.hpp"
#include "simd/split.hpp"
#include "support/radix_sort.hpp"

namespace hedgerow::forest {
namespace {

using simd::kSortLanes;

// Heuristics. Adjacent columns share cache lines, so a task processes several, one tile of rows at a time.
constexpr size_t kMaxColumnsPerTask = 16;
constexpr size_t kTileRows = 512;
// Heuristic: for longer columns a radix sort is faster than the sorting network.
constexpr size_t kMaxNetworkRows = 2048;

// A hash table that numbers the distinct keys of a low-cardinality column from 1, in order of insertion.
class KeyDictionary {
 public:
  static constexpr size_t kCapacity = 255;

  // Returns the key's id, or 0 for a new key if the dictionary is full.
  uint8_t find_or_insert(Key key) {
    constexpr uint64_t kFibonacciMultiplier = 0x9E3779B97F4A7C15;  // 2^64 / the golden ratio
    size_t slot = ((key ^ (key >> 32)) * kFibonacciMultiplier) >> (64 - kSlotBits);
    while (const uint8_t id = ids_[slot]) {
      if (keys_[id - 1] == key) return id;
      slot = (slot + 1) % ids_.size();
    }
    if (size_ == kCapacity) return 0;
    keys_[size_++] = key;
    ids_[slot] = static_cast<uint8_t>(size_);
    return ids_[slot];
  }

  std::vector<Key> get_sorted_keys() const {
    std::vector<Key> keys(keys_.begin(), keys_.begin() + size_);
    std::ranges::sort(keys);
    return keys;
  }

 private:
  static constexpr int kSlotBits = 12;  // a load factor of 1/16, so most lookups take one probe
  std::array<uint8_t, size_t{1} << kSlotBits> ids_{};
  std::array<Key, kCapacity> keys_;
  size_t size_ = 0;
};

// Sorts the ranges of `sorted` whose truncated keys are tied in a lane of the sorting network and are out of order.
// `sorted` has n_rows more elements as scratch space.
void resolve_ties(const uint32_t* lane, size_t n_rows, int row_bits, IndexedKey* sorted) {
  for (size_t i = 1; i < n_rows; ++i) {
    if (sorted[i - 1].key <= sorted[i].key) continue;
    const uint32_t truncated_key = lane[i * kSortLanes] >> row_bits;
    const auto is_tied = [&](size_t other) { return lane[other * kSortLanes] >> row_bits == truncated_key; };
    size_t begin = i;
    while (begin > 0 && is_tied(begin - 1)) --begin;
    while (i + 1 < n_rows && is_tied(i + 1)) ++i;
    radix_sort(sorted + begin, sorted + n_rows, i + 1 - begin, get_sort_key);
  }
}

class Ranker {
 public:
  Ranker(const Table& table, const std::vector<KeyEncoding>& encodings, Runner& runner)
      : table_(table),
        encodings_(encodings),
        runner_(runner),
        n_rows_(table.n_rows),
        n_columns_(table.columns.size()),
        distinct_keys_(n_columns_) {
    result_.columns.resize(n_columns_);
  }

  Ranking compute_ranking() && {
    // In a table this short every column would fit in a dictionary, and sorting is faster.
    const bool is_short = n_rows_ <= KeyDictionary::kCapacity;
    if (!is_short) {
      for_each_column_chunk(1, [&](size_t begin, size_t end, size_t) { find_distinct_keys(begin, end); });
    }
    const auto columns = std::views::iota(size_t{0}, n_columns_);
    if (is_short || std::ranges::none_of(columns, [&](size_t column) { return needs_sort(column); })) {
      fill_ranks<uint8_t>();
    } else if (n_rows_ <= UINT16_MAX) {
      fill_ranks<uint16_t>();
    } else {
      fill_ranks<uint32_t>();
    }
    return std::move(result_);
  }

 private:
  bool is_ranked(size_t column) const { return !encodings_[column].is_categorical(); }
  bool needs_sort(size_t column) const { return is_ranked(column) && distinct_keys_[column].empty(); }

  // Calls body(begin_column, end_column, worker).
  template <class Body>
  void for_each_column_chunk(double nanoseconds_per_value, Body&& body) {
    const size_t n_threads = runner_.n_threads();
    const size_t n_tasks = n_threads * ceil_div(n_columns_, kMaxColumnsPerTask * n_threads);
    runner_.for_each_chunk(n_columns_, ceil_div(n_columns_, n_tasks), nanoseconds_per_value * n_rows_,
                           [&](size_t first, size_t count, size_t worker) { body(first, first + count, worker); });
  }

  // Calls visit(row, key).
  template <class Visit>
  void for_each_key(size_t column, size_t first_row, size_t end_row, Visit visit) const {
    table_.columns[column].visit([&, encoding = encodings_[column]](auto values) {
      for (size_t row = first_row; row < end_row; ++row) visit(row, encoding.encode(values[row]));
    });
  }

  // Finds the low-cardinality columns, which are ranked by lookup instead of by sorting their rows.
  void find_distinct_keys(size_t begin, size_t end) {
    std::vector<KeyDictionary> dictionaries(end - begin);
    std::vector<size_t> columns;
    for (size_t column = begin; column < end; ++column) {
      if (is_ranked(column)) columns.push_back(column);
    }
    for (size_t tile = 0; tile < n_rows_ && !columns.empty(); tile += kTileRows) {
      runner_.check_cancelled();
      std::erase_if(columns, [&](size_t column) {
        bool has_overflowed = false;
        KeyDictionary& dictionary = dictionaries[column - begin];
        for_each_key(column, tile, std::min(n_rows_, tile + kTileRows),
                     [&](size_t, Key key) { has_overflowed = has_overflowed || dictionary.find_or_insert(key) == 0; });
        return has_overflowed;
      });
    }
    for (const size_t column : columns) distinct_keys_[column] = dictionaries[column - begin].get_sorted_keys();
  }

  template <class Rank>
  void fill_ranks() {
    Rank* ranks = result_.ranks.emplace<Buffer<Rank>>(n_rows_ * n_columns_).data();
    std::vector<Buffer<IndexedKey>> buffers(runner_.n_threads());
    for_each_column_chunk(8, [&](size_t begin, size_t end, size_t worker) {
      rank_by_lookup(begin, end, ranks);
      std::vector<size_t> columns;
      for (size_t column = begin; column < end; ++column) {
        if (needs_sort(column)) columns.push_back(column);
      }
      if (columns.empty()) return;
      IndexedKey* sorted = buffers[worker].ensure_capacity(2 * n_rows_);
      if (n_rows_ <= kMaxNetworkRows) return rank_by_sorting_network(columns, sorted, ranks);
      for (const size_t column : columns) rank_by_radix_sort(column, sorted, ranks);
    });
  }

  template <class Rank>
  void rank_by_lookup(size_t begin, size_t end, Rank* ranks) {
    std::vector<std::pair<size_t, KeyDictionary>> dictionaries;
    dictionaries.reserve(end - begin);
    for (size_t column = begin; column < end; ++column) {
      const std::vector<Key>& keys = distinct_keys_[column];
      if (keys.empty()) continue;
      KeyDictionary& dictionary = dictionaries.emplace_back(column, KeyDictionary()).second;
      for (const Key key : keys) dictionary.find_or_insert(key);  // in ascending order, so ids are ranks from 1
      ColumnRanking& ranking = result_.columns[column];
      ranking.has_missing = keys.back() == kMissingKey;
      ranking.max_rank = static_cast<uint32_t>(ranking.has_missing ? keys.size() : keys.size() - 1);
    }
    for (size_t tile = 0; tile < n_rows_ && !dictionaries.empty(); tile += kTileRows) {
      runner_.check_cancelled();
      for (auto& [column, column_dictionary] : dictionaries) {
        const int id_offset = result_.columns[column].has_missing ? 0 : 1;
        const auto write_rank = [&dictionary = column_dictionary, output = ranks + column, stride = n_columns_,
                                 id_offset](size_t row, Key key) {
          output[row * stride] = static_cast<Rank>(dictionary.find_or_insert(key) - id_offset);
        };
        for_each_key(column, tile, std::min(n_rows_, tile + kTileRows), write_rank);
      }
    }
  }

  template <class Rank>
  void rank_by_radix_sort(size_t column, IndexedKey* sorted, Rank* ranks) {
    runner_.check_cancelled();
    for_each_key(column, 0, n_rows_,
                 [sorted](size_t row, Key key) { sorted[row] = {key, static_cast<uint32_t>(row)}; });
    radix_sort(sorted, sorted + n_rows_, n_rows_, get_sort_key);
    write_ranks(column, sorted, ranks);
  }

  // Writes a column's keys, and their leading 32 - row_bits significant bits to a lane of the sorting network.
  void load_lane(size_t column, int row_bits, Key* keys, uint32_t* lane) const {
    const size_t n_rows = n_rows_;
    Key min_key = kMissingKey;
    Key max_key = 0;
    for_each_key(column, 0, n_rows, [&](size_t row, Key key) {
      keys[row] = key;
      min_key = std::min(min_key, key);
      max_key = std::max(max_key, key);
    });
    const int shift = std::max(static_cast<int>(std::bit_width(max_key - min_key)) - (32 - row_bits), 0);
    for (size_t row = 0; row < n_rows; ++row) {
      lane[row * kSortLanes] = static_cast<uint32_t>((keys[row] - min_key) >> shift);
    }
  }

  // Sorts kSortLanes columns at a time by their truncated keys. The remaining bits then resolve ties.
  template <class Rank>
  void rank_by_sorting_network(std::span<const size_t> columns, IndexedKey* sorted, Rank* ranks) {
    const size_t n_rows = n_rows_;
    const int row_bits = std::bit_width(n_rows);
    const Buffer<Key> keys(kSortLanes * n_rows);
    const Buffer<uint32_t> block(kSortLanes * (n_rows + simd::kSortPadding));
    std::ranges::fill(block.span(), 0);
    for (size_t first = 0; first < columns.size(); first += kSortLanes) {
      const size_t n_lanes = std::min(kSortLanes, columns.size() - first);
      for (size_t j = 0; j < n_lanes; ++j) load_lane(columns[first + j], row_bits, &keys[j * n_rows], &block[j]);
      simd::get_instruction_set().split.sort_lanes(block.data(), n_rows, row_bits);
      for (size_t j = 0; j < n_lanes; ++j) {
        const uint32_t* lane = &block[j];
        for (size_t i = 0; i < n_rows; ++i) {
          const uint32_t row = lane[i * kSortLanes] & ((1u << row_bits) - 1);
          sorted[i] = {keys[j * n_rows + row], row};
        }
        resolve_ties(lane, n_rows, row_bits, sorted);
        write_ranks(columns[first + j], sorted, ranks);
      }
    }
  }

  template <class Rank>
  void write_ranks(size_t column, const IndexedKey* sorted, Rank* ranks) {
    const size_t n_rows = n_rows_;  // local copies cannot alias `ranks`
    const size_t n_columns = n_columns_;
    ColumnRanking& ranking = result_.columns[column];
    ranking.has_missing = sorted[n_rows - 1].key == kMissingKey;
    uint32_t rank = ranking.has_missing ? 1 : 0;
    for (size_t i = 0; i < n_rows; ++i) {
      rank += i > 0 && sorted[i].key != sorted[i - 1].key;
      ranks[sorted[i].index * n_columns + column] = static_cast<Rank>(rank);
    }
    ranking.max_rank = rank;
  }

  const Table& table_;
  const std::vector<KeyEncoding>& encodings_;
  Runner& runner_;
  size_t n_rows_;
  size_t n_columns_;
  std::vector<std::vector<Key>> distinct_keys_;  // sorted; empty unless the column has low cardinality
  Ranking result_;
};

}  // namespace

Ranking rank_columns(const Table& table, const std::vector<KeyEncoding>& encodings, Runner& runner) {
  return Ranker(table, encodings, runner).compute_ranking();
}

}  // namespace hedgerow::forest
