// A splitter finds a node's best split among the columns that the tree builder draws.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "forest/criteria/split_scorer.hpp"
#include "forest/fit.hpp"
#include "forest/splitters/categorical_search.hpp"

namespace hedgerow::forest {

// Heuristic: only work on more samples than this checks for cancellation, so that small nodes do not pay for it.
inline constexpr size_t kCancellationCheckSize = 1000;

// Sample i is on the left side if ranks[i] <= max_left_rank.
struct Partition {
  const uint32_t* ranks;
  uint32_t max_left_rank = 0;
  uint32_t n_left;
  Node node;                // complete except for its child offset
  bool is_swapped = false;  // the node's left child is the right side
  std::vector<uint32_t> categories{};
};

struct ThresholdSplit {
  Key threshold;
  bool is_missing_left;

  bool goes_right(Key key) const { return (key > threshold) & !((key == kMissingKey) & is_missing_left); }
};

inline constexpr ThresholdSplit kMissingValueSplit{.threshold = kMaxPresentKey, .is_missing_left = false};

// Draws a threshold uniformly between the extreme values that are not missing. Missing values take a random side, or
// are separated from the others if those are all equal.
inline ThresholdSplit draw_split(KeyEncoding encoding, Key min_key, Key max_key, bool has_missing, Random& random) {
  if (min_key == max_key) return kMissingValueSplit;
  const Key threshold = encoding.interpolate_threshold(min_key, max_key, random.uniform());
  return {.threshold = threshold, .is_missing_left = has_missing && random.next_bits() >> 63};
}

// One thread's workspace. This class searches categorical columns, and a subclass searches numeric ones.
class Splitter {
 public:
  explicit Splitter(const FitContext& context);
  virtual ~Splitter() = default;

  void begin_tree();
  // first_sample is the index of the node's first sample among the tree's samples.
  void begin_node(const NodeResponses& responses, uint32_t first_sample, SplitScorer& scorer, Random& random);
  void search_columns(std::span<const uint32_t> columns);
  // Searches only the first of the columns that is not constant in the node.
  virtual void search_first_nonconstant(std::span<const uint32_t> columns);
  // How many columns search_first_nonconstant can test at the cost of one.
  virtual size_t get_column_batch_size() const { return 1; }

  // Whether any searched column has two values in the node, even if the constraints allow no split of it.
  bool has_nonconstant_column() const { return has_nonconstant_column_; }
  bool has_split() const { return best_.gain != simd::kNoGain; }
  double get_best_gain() const { return best_.unpenalized_gain; }
  Partition compute_partition();

  // Called once the tree is built.
  virtual void finalize_thresholds(Tree&) {}

 protected:
  struct BestSplit {
    double gain = simd::kNoGain;
    uint32_t priority = 0;  // random for each node and column, so that ties favor no column
    uint32_t column = 0;
    double unpenalized_gain = gain;  // without the penalty for a column's number of categories
  };

  virtual void search_numeric_columns(std::span<const uint32_t> columns) = 0;
  virtual Partition compute_numeric_partition() = 0;

  // The column is then also constant in every descendant of this node, and is not read there.
  void mark_constant(uint32_t column) {
    constant_ranges_[column] = node_range_;
    has_constant_column_ = true;
  }

  // A bijective hash of the column, so that two columns never tie. Each multiplier is odd.
  uint32_t compute_priority(uint32_t column) const {
    uint32_t hash = (column + salt_) * 0x9E3779B1u;
    hash = (hash ^ (hash >> 16)) * 0x85EBCA6Bu;
    return (hash ^ (hash >> 13)) * 0xC2B2AE35u;
  }

  // Returns whether the split becomes the best. A tie with another column goes to the higher priority, and a tie within
  // a column follows wins_tie_in_column.
  bool update_best_split(double gain, uint32_t column, bool wins_tie_in_column = false) {
    if (gain < best_.gain || gain == simd::kNoGain) return false;
    const uint32_t priority = compute_priority(column);
    if (gain == best_.gain) {
      const bool wins_tie = priority == best_.priority ? wins_tie_in_column : priority > best_.priority;
      if (!wins_tie) return false;
    }
    best_ = {.gain = gain, .priority = priority, .column = column};
    return true;
  }

  // Rounds off the gain's low 16 bits, so that a weighted row and its repetitions produce the same ties.
  bool update_best_random_split(double gain, uint32_t column) {
    constexpr uint64_t kRoundingStep = uint64_t{1} << 16;
    const uint64_t rounded_bits = (std::bit_cast<uint64_t>(gain) + kRoundingStep / 2) & ~(kRoundingStep - 1);
    return update_best_split(std::bit_cast<double>(rounded_bits), column);
  }

  // Whether any constraint other than min_samples_leaf applies.
  bool has_extra_constraints() const { return scorer_->constraints.min_weight_leaf > 0 || !monotonic_cst_.empty(); }

  int get_direction(uint32_t column) const { return monotonic_cst_.empty() ? 0 : monotonic_cst_[column]; }

  // Returns the node of the best split. If the samples have no missing value, missing values go to the larger child.
  Node make_split_node(Key threshold, bool has_missing, bool is_missing_left, uint32_t n_left) const {
    const bool sends_missing_left = has_missing ? is_missing_left : 2 * size_t{n_left} > samples_.size();
    return {.threshold = threshold, .column = best_.column, .link = Node::kMissingLeft * sends_missing_left};
  }

  // Partitions the samples by get_key(i), exactly as the fitted node will.
  template <class GetKey>
  Partition partition_by_keys(ThresholdSplit split, GetKey get_key) {
    uint32_t* sides = sides_.ensure_capacity(samples_.size());
    uint32_t n_left = 0;
    bool has_missing = false;
    for (size_t i = 0; i < samples_.size(); ++i) {
      const Key key = get_key(i);
      const uint32_t side = split.goes_right(key);
      has_missing |= key == kMissingKey;
      sides[i] = side;
      n_left += 1 - side;
    }
    const Node node = make_split_node(split.threshold, has_missing, split.is_missing_left, n_left);
    return {.ranks = sides, .n_left = n_left, .node = node};
  }

  const Table& table_;
  const std::span<const KeyEncoding> encodings_;
  Runner& runner_;
  const bool is_random_;
  Samples samples_;
  SplitScorer* scorer_ = nullptr;
  Random* random_ = nullptr;
  BestSplit best_;
  bool has_nonconstant_column_ = false;
  Buffer<uint32_t> sides_;

 private:
  // The indices of a node's samples among the tree's. A child's range is inside its parent's.
  struct SampleRange {
    uint32_t begin = 0;
    uint32_t end = 0;

    bool contains(SampleRange other) const { return (begin <= other.begin) & (other.end <= end); }
  };

  void search_categorical_column(uint32_t column);
  Partition compute_categorical_partition();

  const std::span<const int8_t> monotonic_cst_;
  const bool has_categorical_column_;
  bool has_constant_column_ = false;
  uint32_t salt_ = 0;
  const double* row_weights_ = nullptr;
  SampleRange node_range_;
  std::vector<SampleRange> constant_ranges_;  // for each column, the last node in which it was constant
  CategoricalSearch categorical_search_;
  Buffer<uint32_t> numeric_columns_;
};

using SplitterFactory = std::function<std::unique_ptr<Splitter>()>;

// Computes the representation of the table that the splitter reads, unless an earlier fit has. The factory then creates
// a splitter for each thread.
SplitterFactory prepare_splitters(const FitContext& context);

// The implementations, between which prepare_splitters chooses.
SplitterFactory prepare_rank_splitters(const FitContext& context);
SplitterFactory prepare_random_splitters(const FitContext& context);
SplitterFactory prepare_sparse_splitters(const FitContext& context);

}  // namespace hedgerow::forest
