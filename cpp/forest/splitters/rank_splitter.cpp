// The exact search for a node's best split in a dense table. criteria/split_scorer.hpp defines the terms.
//
// A small node sorts kSortLanes columns at once and scores every split. A large node sums its samples into buckets,
// scores the edges, and bounds the gain inside each bucket. It sorts only the buckets whose bound reaches the best
// gain.
#include <bit>

#include "forest/data/rank_table.hpp"
#include "forest/splitters/splitter.hpp"
#include "simd/dispatch.hpp"
#include "support/radix_sort.hpp"

namespace hedgerow::forest {
namespace {

using simd::kNoGain;
using simd::kSortLanes;

// The sorting network takes at most 2^kMaxIndexBits samples.
constexpr int kMaxIndexBits = 12;
// The bounds have rounding errors, and a split that ties with the best must still be found.
constexpr double kBoundToleranceFactor = 1 - 1e-9;

// `keys` needs 2 * n_keys elements.
void sort_by_rank(uint64_t* keys, size_t n_keys) {
  radix_sort(keys, keys + n_keys, n_keys, [](uint64_t key) { return key >> 32; });
}

class RankSplitter final : public Splitter {
 public:
  RankSplitter(const FitContext& context, const RankTable& rank_table)
      : Splitter(context),
        rank_table_(rank_table),
        index_bits_(std::min(kMaxIndexBits, std::countl_zero(rank_table.max_rank()))),
        block_(kSortLanes * (std::min(table_.n_rows, size_t{1} << kMaxIndexBits) + simd::kSortPadding)) {
    std::ranges::fill(block_.span(), 0);
  }

  // Until this call, a numeric split's threshold holds the two rows adjacent to it. Reading their values in one loop
  // overlaps the cache misses.
  void finalize_thresholds(Tree& tree) override {
    constexpr size_t kPrefetchDistance = 12;  // heuristic: about the number of misses that a core can overlap
    uint32_t* splits = ranks_.ensure_capacity(tree.nodes.size() / 2 + 1);
    size_t n_splits = 0;
    for (uint32_t i = 0; i < tree.nodes.size(); ++i) {
      const bool is_categorical = tree.nodes[i].is_categorical();
      const bool is_leaf = tree.nodes[i].is_leaf();
      splits[n_splits] = i;
      n_splits += !(is_categorical | is_leaf);
    }
    const auto get_left_row = [](const Node& node) { return static_cast<uint32_t>(node.threshold >> 32); };
    const auto get_right_row = [](const Node& node) { return static_cast<uint32_t>(node.threshold); };
    for (size_t i = 0; i < n_splits; ++i) {
      const Node& upcoming = tree.nodes[splits[std::min(i + kPrefetchDistance, n_splits - 1)]];
      const Column& column = table_.columns[upcoming.column];
      prefetch(column.first + ptrdiff_t{get_left_row(upcoming)} * column.stride);
      prefetch(column.first + ptrdiff_t{get_right_row(upcoming)} * column.stride);
      Node& node = tree.nodes[splits[i]];
      node.threshold = table_.columns[node.column].visit([&, encoding = encodings_[node.column]](auto values) {
        return encoding.interpolate_threshold(encoding.encode(values[get_left_row(node)]),
                                              encoding.encode(values[get_right_row(node)]));
      });
    }
  }

 private:
  // Samples with rank <= max_left_rank go left.
  struct RankSplit {
    ColumnOrder order;
    uint32_t max_left_rank;
    uint32_t n_left;
    // The samples adjacent to the split. They are equal if the search did not identify them.
    uint32_t last_left = 0;
    uint32_t first_right = 0;
    const uint32_t* ranks = nullptr;  // of the samples, or null once they are overwritten
  };

  // One column of a large node.
  struct BucketedColumn {
    size_t slot;
    ColumnOrder order;
    const uint32_t* ranks;
    simd::Bucketing bucketing;
  };

  void propose_split(double gain, const RankSplit& split) {
    const auto get_tie_key = [](const RankSplit& item) { return std::pair(item.order.is_missing_first, item.n_left); };
    if (update_best_split(gain, split.order.column, get_tie_key(split) < get_tie_key(best_split_))) best_split_ = split;
  }

  void propose_candidate(SplitCandidate candidate, ColumnOrder order, const SortedRun& run, const uint32_t* ranks) {
    if (candidate.gain == kNoGain) return;
    const uint64_t last_left_key = run.keys[candidate.n_left - 1];
    propose_split(candidate.gain, {.order = order,
                                   .max_left_rank = get_rank(last_left_key),
                                   .n_left = static_cast<uint32_t>(run.n_before + candidate.n_left),
                                   .last_left = get_sample_index(last_left_key),
                                   .first_right = get_sample_index(run.keys[candidate.n_left]),
                                   .ranks = ranks});
  }

  // The node size up to which the sorting network is used.
  size_t get_max_network_samples(const VectorizedScorer* vectorized, size_t n_lanes) const {
    const size_t capacity = size_t{1} << index_bits_;
    if (vectorized) return std::min(vectorized->get_max_samples_to_sort(n_lanes, rank_table_.max_rank() + 1), capacity);
    // Heuristic: the alternative is a radix sort of each column, which takes one pass if the ranks fit in a byte.
    return std::min(rank_table_.max_rank() <= UINT8_MAX ? 64 : 128 * n_lanes, capacity);
  }

  void search_numeric_columns(std::span<const uint32_t> columns) override {
    VectorizedScorer* vectorized = scorer_->as_vectorized();
    const size_t n_samples = samples_.size();
    const bool is_small = n_samples <= get_max_network_samples(vectorized, std::min(columns.size(), kSortLanes));
    ColumnOrder batch[kSortLanes];
    size_t batch_size = 0;
    const auto flush_batch = [&] {
      if (n_samples > kCancellationCheckSize) runner_.check_cancelled();
      if (is_small) {
        search_small_node(has_extra_constraints() ? nullptr : vectorized, {batch, batch_size});
      } else {
        search_large_node(vectorized, {batch, batch_size});
      }
      batch_size = 0;
    };
    for (const uint32_t column : columns) {
      batch[batch_size++] = {.column = column, .is_missing_first = false};
      if (batch_size == kSortLanes) flush_batch();
      if (!rank_table_.has_missing() || rank_table_.get_missing_rank(column) == 0) continue;
      batch[batch_size++] = {.column = column, .is_missing_first = true};
      if (batch_size == kSortLanes) flush_batch();
    }
    if (batch_size > 0) flush_batch();
  }

  void search_small_node(VectorizedScorer* vectorized, std::span<const ColumnOrder> batch) {
    const size_t n_samples = samples_.size();
    const size_t lane_step = batch.size() <= kSortLanes / 2 ? 2 : 1;
    uint32_t* block = block_.data();
    rank_table_.gather_ranks(samples_, batch, block, kSortLanes, lane_step);
    kernels_.sort_lanes(block, n_samples, index_bits_);
    const auto read_rank = [&](size_t i, size_t j) { return block[i * kSortLanes + j * lane_step] >> index_bits_; };
    const auto read_sample = [&](size_t i, size_t j) {
      return block[i * kSortLanes + j * lane_step] & ((1u << index_bits_) - 1);
    };

    double max_gain = kNoGain;
    simd::LaneSplits splits;
    if (vectorized) {
      vectorized->sweep_lanes(block, index_bits_, lane_step, splits);
      for (size_t j = 0; j < batch.size(); ++j) max_gain = std::max(max_gain, splits.gain[j * lane_step]);
    }
    if (max_gain == kNoGain) {
      for (size_t j = 0; j < batch.size(); ++j) {
        if (read_rank(0, j) == read_rank(n_samples - 1, j)) {
          mark_constant(batch[j].column);
          continue;
        }
        has_nonconstant_column_ = true;
        if (vectorized) continue;
        uint64_t* keys = run_keys_.ensure_capacity(n_samples);
        for (size_t i = 0; i < n_samples; ++i) keys[i] = make_run_key(read_rank(i, j), read_sample(i, j));
        search_sorted_column(batch[j], keys, nullptr);
      }
      return;
    }
    has_nonconstant_column_ = true;
    if (max_gain < best_.gain) return;

    uint64_t max_tie_key = 0;  // ties are common in tiny nodes, so they are broken without branches
    for (size_t j = 0; j < batch.size(); ++j) {
      const uint64_t tie_key = uint64_t{compute_priority(batch[j].column)} << 32 | (kSortLanes - j);
      const uint64_t mask = 0 - static_cast<uint64_t>(splits.gain[j * lane_step] == max_gain);
      max_tie_key = std::max(max_tie_key, tie_key & mask);
    }
    const size_t best = kSortLanes - static_cast<uint32_t>(max_tie_key);
    const auto n_left = static_cast<uint32_t>(splits.n_left[best * lane_step]);
    propose_split(max_gain, {.order = batch[best],
                             .max_left_rank = read_rank(n_left - 1, best),
                             .n_left = n_left,
                             .last_left = read_sample(n_left - 1, best),
                             .first_right = read_sample(n_left, best)});
  }

  void search_sorted_column(ColumnOrder order, const uint64_t* keys, const uint32_t* ranks) {
    const SortedRun run{.keys = keys, .size = samples_.size() - 1, .direction = get_direction(order.column)};
    propose_candidate(scorer_->find_best_split(run), order, run, ranks);
  }

  void search_large_node(VectorizedScorer* vectorized, std::span<const ColumnOrder> batch) {
    const size_t n_samples = samples_.size();
    const size_t stride = n_samples | 16;  // with a large power of two, the columns would share cache sets
    best_split_.ranks = nullptr;
    uint32_t* ranks = ranks_.ensure_capacity(stride * batch.size());
    rank_table_.gather_ranks(samples_, batch, ranks, 1, stride);

    ColumnOrder orders[kSortLanes];
    simd::Bucketing bucketings[kSortLanes];
    size_t n_slots = 0;
    const auto max_buckets = static_cast<uint32_t>(vectorized ? vectorized->get_max_buckets() : 1);
    for (size_t j = 0; j < batch.size(); ++j) {
      uint32_t min_rank;
      uint32_t max_rank;
      kernels_.find_rank_range(ranks + j * stride, n_samples, min_rank, max_rank);
      if (min_rank == max_rank) {
        mark_constant(batch[j].column);
        continue;
      }
      if (n_slots != j) std::copy_n(ranks + j * stride, n_samples, ranks + n_slots * stride);
      const auto shift = static_cast<uint32_t>(std::bit_width((max_rank - min_rank) / max_buckets));
      orders[n_slots] = batch[j];
      bucketings[n_slots] = {.min_rank = min_rank, .shift = shift, .n_buckets = ((max_rank - min_rank) >> shift) + 1};
      ++n_slots;
    }
    has_nonconstant_column_ |= n_slots > 0;

    if (!vectorized) {
      for (size_t slot = 0; slot < n_slots; ++slot) sort_and_search_column(orders[slot], ranks + slot * stride);
      return;
    }
    const auto get_column = [&](size_t slot) {
      return BucketedColumn{
          .slot = slot, .order = orders[slot], .ranks = ranks + slot * stride, .bucketing = bucketings[slot]};
    };
    vectorized->fill_histograms(ranks, stride, {bucketings, n_slots});
    // All edges come first, because a higher best gain excludes more buckets.
    for (size_t slot = 0; slot < n_slots; ++slot) {
      vectorized->scan_histogram(slot, bucketings[slot].n_buckets, scans_[slot]);
      search_bucket_edges(*vectorized, get_column(slot));
    }
    for (size_t slot = 0; slot < n_slots; ++slot) {
      if (bucketings[slot].shift > 0) search_bucket_interiors(*vectorized, get_column(slot));
    }
  }

  void sort_and_search_column(ColumnOrder order, const uint32_t* ranks) {
    runner_.check_cancelled();
    const size_t n_samples = samples_.size();
    uint64_t* keys = run_keys_.ensure_capacity(2 * n_samples);
    for (size_t i = 0; i < n_samples; ++i) keys[i] = make_run_key(ranks[i], i);
    sort_by_rank(keys, n_samples);
    search_sorted_column(order, keys, ranks);
  }

  void search_bucket_edges(VectorizedScorer& scorer, const BucketedColumn column) {
    simd::BucketScan& scan = scans_[column.slot];
    const size_t min_left = scorer.constraints.min_samples_leaf;
    size_t begin = 1;
    size_t end = column.bucketing.n_buckets;
    while (begin < end && scan.n_rows_before[begin] < min_left) ++begin;
    while (begin < end && scan.n_rows_before[end - 1] > samples_.size() - min_left) --end;
    double* gains = scan.edge_gain;
    if (has_extra_constraints()) {
      const int direction = get_direction(column.order.column);
      for (size_t edge = begin; edge < end; ++edge) {
        if (gains[edge] >= best_.gain && !scorer.is_edge_feasible(column.slot, edge, direction)) gains[edge] = kNoGain;
      }
    }
    const double max_gain = kernels_.find_max_gain(gains + begin, end - begin);
    if (max_gain == kNoGain || max_gain < best_.gain) return;
    const auto edge = static_cast<uint32_t>(std::find(gains + begin, gains + end, max_gain) - gains);
    propose_split(max_gain, {.order = column.order,
                             .max_left_rank = column.bucketing.min_rank + (edge << column.bucketing.shift) - 1,
                             .n_left = static_cast<uint32_t>(scan.n_rows_before[edge]),
                             .ranks = column.ranks});
  }

  void search_bucket_interiors(VectorizedScorer& scorer, const BucketedColumn column) {
    const auto [min_rank, shift, n_buckets] = column.bucketing;
    const simd::BucketScan& scan = scans_[column.slot];
    const double min_gain = best_.gain * kBoundToleranceFactor;
    if (kernels_.find_max_gain(scan.gain_bound, n_buckets) < min_gain) return;

    const auto count_before = [&](size_t bucket) { return static_cast<int64_t>(scan.n_rows_before[bucket]); };
    const size_t n_samples = samples_.size();
    const auto min_left = static_cast<int64_t>(scorer.constraints.min_samples_leaf);
    const auto max_left = static_cast<int64_t>(n_samples) - min_left;
    bool is_selected[simd::kMaxBuckets];
    size_t n_selected_samples = 0;
    for (size_t bucket = 0; bucket < n_buckets; ++bucket) {
      const int64_t begin = count_before(bucket);
      const int64_t end = count_before(bucket + 1);
      const bool has_valid_split = std::max(begin + 1, min_left) <= std::min(end - 1, max_left);
      is_selected[bucket] = (scan.gain_bound[bucket] >= min_gain) & has_valid_split;
      n_selected_samples += is_selected[bucket] * (end - begin);
    }
    if (n_selected_samples == 0) return;

    uint64_t* keys = run_keys_.ensure_capacity(2 * n_selected_samples + 1);
    size_t n_keys = 0;
    for (size_t i = 0; i < n_samples; ++i) {
      keys[n_keys] = make_run_key(column.ranks[i], i);
      n_keys += is_selected[(column.ranks[i] - min_rank) >> shift];
    }
    sort_by_rank(keys, n_keys);
    for (size_t first = 0; first < n_keys;) {
      const size_t bucket = (get_rank(keys[first]) - min_rank) >> shift;
      const size_t bucket_size = count_before(bucket + 1) - count_before(bucket);
      const SortedRun run{.keys = keys + first,
                          .size = bucket_size - 1,
                          .direction = get_direction(column.order.column),
                          .n_before = static_cast<size_t>(count_before(bucket))};
      propose_candidate(scorer.find_best_split_in_bucket(column.slot, bucket, run), column.order, run, column.ranks);
      first += bucket_size;
    }
  }

  Partition compute_numeric_partition() override {
    const size_t n_samples = samples_.size();
    const RankSplit& split = best_split_;
    const uint32_t* ranks = split.ranks;
    if (!ranks) {
      rank_table_.gather_ranks(samples_, {&split.order, 1}, ranks_.ensure_capacity(n_samples), 1, 0);
      ranks = ranks_.data();
    }
    size_t last_left = split.last_left;
    size_t first_right = split.first_right;
    if (last_left == first_right) {
      kernels_.find_adjacent_samples(ranks, n_samples, split.max_left_rank + 1, last_left, first_right);
    }

    bool has_missing = false;
    bool is_missing_left = split.order.is_missing_first;
    bool is_swapped = false;
    if (const uint32_t missing_rank = rank_table_.get_missing_rank(best_.column)) {
      has_missing = std::find(ranks, ranks + n_samples, is_missing_left ? 0 : missing_rank) != ranks + n_samples;
      // A threshold cannot be below every value, so missing values that are separated from all others go right.
      is_swapped = ranks[last_left] == 0;
      if (is_swapped) {
        std::swap(last_left, first_right);
        is_missing_left = false;
      }
    }
    const Key adjacent_rows = Key{samples_[last_left].row} << 32 | samples_[first_right].row;
    return {.ranks = ranks,
            .max_left_rank = split.max_left_rank,
            .n_left = split.n_left,
            .node = make_split_node(adjacent_rows, has_missing, is_missing_left, split.n_left),
            .is_swapped = is_swapped};
  }

  const simd::SplitKernels& kernels_ = simd::get_instruction_set().split;
  const RankTable& rank_table_;
  int index_bits_;  // of the sorting network's 32-bit keys; the rank has the other bits
  RankSplit best_split_{};
  Buffer<uint32_t> block_;
  Buffer<uint32_t> ranks_;
  Buffer<uint64_t> run_keys_;
  Buffer<simd::BucketScan> scans_{kSortLanes};
};

}  // namespace

SplitterFactory prepare_rank_splitters(const FitContext& context) {
  const RankTable& rank_table = context.table.get_ranks(context.runner);
  return [&context, &rank_table] { return std::make_unique<RankSplitter>(context, rank_table); };
}

}  // namespace hedgerow::forest
