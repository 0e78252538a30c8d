// Exact and random splits of a sparse table, in time proportional to its stored entries.
//
// Zeros are never listed. Splits below zero are swept upward from a column's smallest entry, and splits above zero
// downward from its largest, since the gain is symmetric in the two sides.
#include "forest/data/sparse_key_table.hpp"
#include "forest/splitters/splitter.hpp"
#include "support/radix_sort.hpp"

namespace hedgerow::forest {
namespace {

// A column's nonzero entries in a node, sorted by key. An entry's index is that of its sample.
using Entries = std::span<const IndexedKey>;

size_t count_keys_below(Entries entries, Key key) {
  const auto is_below = [key](const IndexedKey& entry) { return entry.key < key; };
  return std::ranges::partition_point(entries, is_below) - entries.begin();
}

class SparseSplitter final : public Splitter {
 public:
  SparseSplitter(const FitContext& context, const SparseKeyTable& key_table)
      : Splitter(context), key_table_(key_table), row_tags_(table_.n_rows), slot_of_column_(table_.n_columns) {}

  // Heuristic: one pass over the node's rows collects the entries of a whole batch.
  size_t get_column_batch_size() const override { return 256; }
  void search_first_nonconstant(std::span<const uint32_t> columns) override {
    search_batch(columns, /*stops_at_nonconstant=*/true);
  }

 private:
  static constexpr int kSampleIndexBits = std::bit_width(kMaxRows);

  void search_numeric_columns(std::span<const uint32_t> columns) override {
    search_batch(columns, /*stops_at_nonconstant=*/false);
  }

  void search_batch(std::span<const uint32_t> columns, bool stops_at_nonconstant) {
    if (samples_.size() + columns.size() > kCancellationCheckSize) runner_.check_cancelled();
    const auto search_column = [&](uint32_t column, Entries entries) {
      if (entries.empty() || (stops_at_nonconstant && has_nonconstant_column_)) return;
      if (entries.size() == samples_.size() && entries.front().key == entries.back().key) return;
      has_nonconstant_column_ = true;
      const bool is_best = is_random_ ? search_random_split(column, entries) : search_all_splits(column, entries);
      if (is_best) best_entries_.assign(entries.begin(), entries.end());
    };
    // A scan by row also reads the other columns' entries, and a scan by column also reads the other nodes' entries.
    constexpr double kColumnScanCost = 1.5;  // heuristic: per entry, relative to a scan by row
    if (1.0 * samples_.size() * table_.n_columns < kColumnScanCost * columns.size() * table_.n_rows) {
      collect_by_row(columns, search_column);
    } else {
      collect_by_column(columns, search_column);
    }
  }

  // These two call visit(column, entries).
  template <class Visit>
  void collect_by_column(std::span<const uint32_t> columns, Visit visit) {
    const uint64_t node_tag = ++epoch_ << kSampleIndexBits;
    for (size_t i = 0; i < samples_.size(); ++i) row_tags_[samples_[i].row] = node_tag | i;
    for (const uint32_t column : columns) {
      IndexedKey* entries = scratch_.ensure_capacity(key_table_.get_column(column).size() + 1);
      size_t n_entries = 0;
      for (const IndexedKey& entry : key_table_.get_column(column)) {
        const uint64_t sample_index = row_tags_[entry.index] - node_tag;  // wraps around for other nodes' rows
        entries[n_entries] = {entry.key, static_cast<uint32_t>(sample_index)};
        n_entries += sample_index >> kSampleIndexBits == 0;
      }
      visit(column, {entries, n_entries});
    }
  }

  template <class Visit>
  void collect_by_row(std::span<const uint32_t> columns, Visit visit) {
    if (column_entries_.size() < columns.size()) column_entries_.resize(columns.size());
    for (uint32_t j = 0; j < columns.size(); ++j) slot_of_column_[columns[j]] = j + 1;
    for (uint32_t i = 0; i < samples_.size(); ++i) {
      const std::span row = key_table_.get_row(samples_[i].row);
      IndexedKey* matches = scratch_.ensure_capacity(row.size() + 1);
      size_t n_matches = 0;
      for (const IndexedKey& entry : row) {
        matches[n_matches] = {entry.key, slot_of_column_[entry.index]};
        n_matches += matches[n_matches].index != 0;
      }
      for (const IndexedKey& match : std::span(matches, n_matches)) {
        column_entries_[match.index - 1].push_back({match.key, i});
      }
    }
    for (size_t j = 0; j < columns.size(); ++j) {
      slot_of_column_[columns[j]] = 0;
      std::vector<IndexedKey>& entries = column_entries_[j];
      if (entries.empty()) continue;
      radix_sort(entries.data(), scratch_.ensure_capacity(entries.size()), entries.size(), get_sort_key);
      visit(columns[j], entries);
      entries.clear();
    }
  }

  Key get_zero_key(uint32_t column) const { return encodings_[column].encode(0); }

  // This and the next two methods return whether they updated the best split.
  bool search_all_splits(uint32_t column, Entries entries) {
    const Key zero = get_zero_key(column);
    const size_t n_negative = entries[0].key < zero ? count_keys_below(entries, zero) : 0;
    const size_t n_present =
        entries.back().key == kMissingKey ? count_keys_below(entries, kMissingKey) : entries.size();
    const Entries negative = entries.first(n_negative);
    const Entries positive = entries.subspan(n_negative, n_present - n_negative);
    const Entries missing = entries.subspan(n_present);
    const bool has_zeros = entries.size() < samples_.size();
    const Key after_negative = has_zeros || positive.empty() ? zero : positive.front().key;
    const Key before_positive = has_zeros || negative.empty() ? zero : negative.back().key;

    bool is_best = false;
    // Missing values are either swept first, or stay with the zeros.
    for (const Entries prefix : {missing, Entries{}}) {
      is_best |= sweep_entries(column, prefix, negative.begin(), negative.end(), after_negative, /*is_ascending=*/true);
      is_best |=
          sweep_entries(column, prefix, positive.rbegin(), positive.rend(), before_positive, /*is_ascending=*/false);
      if (missing.empty()) break;
    }
    return is_best;
  }

  // Sweeps `missing` and then [begin, end). next_key is the key that follows the last of them.
  template <class Iterator>
  bool sweep_entries(uint32_t column, Entries missing, Iterator begin, Iterator end, Key next_key, bool is_ascending) {
    const size_t size = missing.size() + (end - begin);
    if (size == 0) return false;
    uint64_t* keys = run_keys_.ensure_capacity(size + 1);
    uint64_t* output = keys;
    uint64_t rank = 0;
    for (const IndexedKey& entry : missing) *output++ = make_run_key(0, entry.index);
    for (Iterator entry = begin; entry != end; ++entry) {
      rank += entry == begin || entry->key != entry[-1].key;
      *output++ = make_run_key(rank, entry->index);
    }
    *output = kEndOfRun;
    const int direction = is_ascending ? get_direction(column) : -get_direction(column);
    const SplitCandidate candidate = scorer_->find_best_split({.keys = keys, .size = size, .direction = direction});
    if (!update_best_split(candidate.gain, column)) return false;
    if (candidate.n_left == missing.size()) {
      best_split_ = kMissingValueSplit;
      return true;
    }
    const Iterator last_swept = begin + (candidate.n_left - missing.size() - 1);
    const Key swept_key = last_swept->key;
    const Key unswept_key = last_swept + 1 == end ? next_key : Key{last_swept[1].key};
    const auto [low, high] = std::minmax(swept_key, unswept_key);
    best_split_ = {.threshold = encodings_[column].interpolate_threshold(low, high),
                   .is_missing_left = missing.empty() != is_ascending};
    return true;
  }

  bool search_random_split(uint32_t column, Entries entries) {
    const Key zero = get_zero_key(column);
    const size_t n_present = count_keys_below(entries, kMissingKey);
    Key min_key = n_present > 0 ? entries[0].key : zero;
    Key max_key = n_present > 0 ? entries[n_present - 1].key : zero;
    if (entries.size() < samples_.size()) {
      min_key = std::min(min_key, zero);
      max_key = std::max(max_key, zero);
    }
    const bool has_missing = n_present < entries.size();
    const ThresholdSplit split = draw_split(encodings_[column], min_key, max_key, has_missing, *random_);

    // The run is the side without the zeros.
    const bool zeros_go_right = zero > split.threshold;
    uint64_t* keys = run_keys_.ensure_capacity(entries.size() + 1);
    size_t size = 0;
    for (const IndexedKey& entry : entries) {
      keys[size] = make_run_key(0, entry.index);
      size += split.goes_right(entry.key) != zeros_go_right;
    }
    keys[size] = kEndOfRun;
    const int direction = zeros_go_right ? get_direction(column) : -get_direction(column);
    const double gain = scorer_->find_best_split({.keys = keys, .size = size, .direction = direction}).gain;
    if (!update_best_random_split(gain, column)) return false;
    best_split_ = split;
    return true;
  }

  Partition compute_numeric_partition() override {
    Key* keys = run_keys_.ensure_capacity(samples_.size());
    std::fill_n(keys, samples_.size(), get_zero_key(best_.column));
    for (const IndexedKey& entry : best_entries_) keys[entry.index] = entry.key;
    return partition_by_keys(best_split_, [keys](size_t i) { return keys[i]; });
  }

  const SparseKeyTable& key_table_;
  ThresholdSplit best_split_{};
  std::vector<IndexedKey> best_entries_;
  uint64_t epoch_ = 0;                    // incremented for each scan by column, so row_tags_ is never cleared
  std::vector<uint64_t> row_tags_;        // epoch << kSampleIndexBits | the row's sample index in that epoch's node
  std::vector<uint32_t> slot_of_column_;  // 1 + the column's index in the batch, or 0
  std::vector<std::vector<IndexedKey>> column_entries_;
  Buffer<IndexedKey> scratch_;
  Buffer<uint64_t> run_keys_;
};

}  // namespace

SplitterFactory prepare_sparse_splitters(const FitContext& context) {
  const SparseKeyTable& key_table = context.table.get_sparse_keys(context.runner);
  return [&context, &key_table] { return std::make_unique<SparseSplitter>(context, key_table); };
}

}  // namespace hedgerow::forest
