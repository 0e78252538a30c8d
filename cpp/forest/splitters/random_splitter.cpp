// Extremely randomized trees on a dense table: each column gets one threshold, uniform over its range in the node.
#include "forest/splitters/splitter.hpp"
#include "simd/dispatch.hpp"

namespace hedgerow::forest {
namespace {

using simd::kKeyLanes;

// Vector lanes hold keys as signed integers with the same order.
Key to_key(int64_t signed_key) { return static_cast<Key>(signed_key) ^ kSignBit; }
int64_t to_signed_key(Key key) { return static_cast<int64_t>(key ^ kSignBit); }

class RandomSplitter final : public Splitter {
 public:
  RandomSplitter(const FitContext& context, const Key* keys) : Splitter(context), keys_(keys) {}

 private:
  struct RandomSplit {
    ThresholdSplit split;
    bool has_missing;
    const int64_t* lane;  // the column's keys in block_, or null once they are overwritten
  };

  void search_numeric_columns(std::span<const uint32_t> columns) override {
    VectorizedScorer* vectorized = has_extra_constraints() ? nullptr : scorer_->as_vectorized();
    for (size_t first = 0; first < columns.size(); first += kKeyLanes) {
      if (samples_.size() > kCancellationCheckSize) runner_.check_cancelled();
      search_batch(vectorized, columns.subspan(first, std::min(kKeyLanes, columns.size() - first)));
    }
  }

  void search_batch(VectorizedScorer* vectorized, std::span<const uint32_t> batch) {
    uint32_t columns[kKeyLanes];  // unused lanes repeat the last column
    for (size_t j = 0; j < kKeyLanes; ++j) columns[j] = batch[std::min(j, batch.size() - 1)];
    simd::KeyLanes lanes{};
    int64_t* block = block_.ensure_capacity(samples_.size() * kKeyLanes);
    best_split_.lane = nullptr;
    kernels_.gather_keys(keys_, encodings_.size(), samples_.data(), samples_.size(), columns, block, lanes);

    ThresholdSplit splits[kKeyLanes];
    bool has_threshold = false;
    for (size_t j = 0; j < batch.size(); ++j) {
      if (lanes.min_key[j] == lanes.max_key[j]) {
        mark_constant(columns[j]);
        continue;
      }
      splits[j] = draw_lane_split(columns[j], block + j, to_key(lanes.min_key[j]), to_key(lanes.max_key[j]));
      lanes.threshold[j] = to_signed_key(splits[j].threshold);
      has_threshold = true;
    }
    has_nonconstant_column_ |= has_threshold;
    if (vectorized && has_threshold) vectorized->score_thresholds(block, lanes);
    for (size_t j = 0; j < batch.size(); ++j) {
      if (lanes.min_key[j] == lanes.max_key[j]) continue;
      const double gain = vectorized ? lanes.gain[j] : score_threshold(columns[j], block + j, lanes.threshold[j]);
      if (update_best_random_split(gain, columns[j])) {
        best_split_ = {.split = splits[j], .has_missing = to_key(lanes.max_key[j]) == kMissingKey, .lane = block + j};
      }
    }
  }

  // If missing values go left, they are replaced by the smallest key in the lane.
  ThresholdSplit draw_lane_split(uint32_t column, int64_t* lane, Key min_key, Key max_key) {
    const size_t end = samples_.size() * kKeyLanes;
    const bool has_missing = max_key == kMissingKey;
    if (has_missing) {
      Key max_successor = 0;  // the successor of kMissingKey wraps around to 0
      for (size_t i = 0; i < end; i += kKeyLanes) max_successor = std::max(max_successor, to_key(lane[i]) + 1);
      max_key = max_successor - 1;
    }
    const ThresholdSplit split = draw_split(encodings_[column], min_key, max_key, has_missing, *random_);
    if (split.is_missing_left) {
      for (size_t i = 0; i < end; i += kKeyLanes) lane[i] = lane[i] == INT64_MAX ? INT64_MIN : lane[i];
    }
    return split;
  }

  double score_threshold(uint32_t column, const int64_t* lane, int64_t threshold) {
    uint64_t* left_samples = run_keys_.ensure_capacity(samples_.size() + 1);
    size_t n_left = 0;
    for (size_t i = 0; i < samples_.size(); ++i) {
      left_samples[n_left] = make_run_key(0, i);
      n_left += lane[i * kKeyLanes] <= threshold;
    }
    left_samples[n_left] = kEndOfRun;
    return scorer_->find_best_split({.keys = left_samples, .size = n_left, .direction = get_direction(column)}).gain;
  }

  Partition compute_numeric_partition() override {
    const auto [split, has_missing, lane] = best_split_;
    if (!lane) {
      const auto get_key = [column = keys_ + best_.column, stride = encodings_.size(), samples = samples_](size_t i) {
        return column[samples[i].row * stride];
      };
      return partition_by_keys(split, get_key);
    }
    const size_t n_samples = samples_.size();
    const int64_t threshold = to_signed_key(split.threshold);
    uint32_t* sides = sides_.ensure_capacity(n_samples);
    auto n_left = static_cast<uint32_t>(n_samples);
    for (size_t i = 0; i < n_samples; ++i) {
      sides[i] = lane[i * kKeyLanes] > threshold;
      n_left -= sides[i];
    }
    const Node node = make_split_node(split.threshold, has_missing, split.is_missing_left, n_left);
    return {.ranks = sides, .n_left = n_left, .node = node};
  }

  const simd::SplitKernels& kernels_ = simd::get_instruction_set().split;
  const Key* keys_;  // (n_rows, n_columns)
  RandomSplit best_split_{};
  Buffer<int64_t> block_;
  Buffer<uint64_t> run_keys_;
};

}  // namespace

SplitterFactory prepare_random_splitters(const FitContext& context) {
  const Key* keys = context.table.get_dense_keys(context.runner);
  return [&context, keys] { return std::make_unique<RandomSplitter>(context, keys); };
}

}  // namespace hedgerow::forest
