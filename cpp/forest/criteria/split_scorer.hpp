// A scorer holds one node's targets in the form that scores its splits.
//
//   gain         the score of a split, comparable within one node
//   run          some of the node's samples in a column's order, as keys: rank << 32 | the sample's index in the node
//   accumulator  the sums over the left side of a split, to which a sweep adds one sample at a time
//
// "Left" is the side on which the run starts. A splitter may also sweep a column in descending order.
#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "forest/sampling/sample.hpp"
#include "simd/split.hpp"

namespace hedgerow::forest {

// The range that monotonic constraints allow for a node's value.
struct ValueBounds {
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
};

struct SplitConstraints {
  size_t min_samples_leaf = 1;
  double min_weight_leaf = 0;
  ValueBounds bounds;
};

constexpr uint64_t make_run_key(uint64_t rank, size_t sample_index) { return rank << 32 | sample_index; }
constexpr uint32_t get_rank(uint64_t run_key) { return static_cast<uint32_t>(run_key >> 32); }
constexpr uint32_t get_sample_index(uint64_t run_key) { return static_cast<uint32_t>(run_key); }

// The key that terminates a run if a split may follow its last sample.
inline constexpr uint64_t kEndOfRun = ~uint64_t{0};

struct SortedRun {
  const uint64_t* keys;  // keys[size] is readable, and determines whether a split may follow the last sample
  size_t size;
  int direction = 0;    // +1 if the left value must not exceed the right value, -1 for the reverse
  size_t n_before = 0;  // the number of samples on the left before the run starts

  bool can_split_after(size_t i) const { return (keys[i] ^ keys[i + 1]) >> 32 != 0; }
};

struct SplitCandidate {
  double gain = simd::kNoGain;
  size_t n_left = 0;  // of the run's samples
};

// The predictions of the two children.
struct ChildValues {
  double left;
  double right;
};

class VectorizedScorer;

class SplitScorer {
 public:
  virtual ~SplitScorer() = default;

  // Returns the first of the best splits in a run that starts with an empty left side.
  virtual SplitCandidate find_best_split(const SortedRun& run) = 0;
  // Converts a gain to the decrease in weight times impurity.
  virtual double compute_impurity_decrease(double gain) const = 0;
  // The gain of a split that does not decrease the impurity.
  virtual double get_baseline_gain() const { return 0; }
  // Returns null if only find_best_split can score this node.
  virtual VectorizedScorer* as_vectorized() { return nullptr; }

  SplitConstraints constraints;

 protected:
  // Implements find_best_split. An Accumulator has add_sample(index), compute_gain(), get_left_fraction() of the
  // node's weight, and compute_child_values().
  template <class Accumulator>
  SplitCandidate sweep_run(Accumulator accumulator, const SortedRun& run) const {
    SplitCandidate best;
    const size_t min_left = constraints.min_samples_leaf;
    const size_t max_left = n_samples_ - min_left;
    for (size_t i = 0; i < run.size; ++i) {
      const size_t n_left = run.n_before + i + 1;
      if (n_left > max_left) break;
      accumulator.add_sample(get_sample_index(run.keys[i]));
      if (!run.can_split_after(i) || n_left < min_left) continue;
      const double gain = accumulator.compute_gain();
      if (gain > best.gain && is_feasible(accumulator, run.direction)) best = {.gain = gain, .n_left = i + 1};
    }
    return best;
  }

  // Checks min_weight_leaf and the monotonic constraint.
  template <class Accumulator>
  bool is_feasible(const Accumulator& accumulator, int direction) const {
    if (constraints.min_weight_leaf > 0) {
      const double left_fraction = accumulator.get_left_fraction();
      if (std::min(left_fraction, 1 - left_fraction) * node_weight_ < constraints.min_weight_leaf) return false;
    }
    if (direction == 0) return true;
    auto [lower, upper] = accumulator.compute_child_values();
    if (direction < 0) std::swap(lower, upper);
    return constraints.bounds.lower <= lower && lower <= upper && upper <= constraints.bounds.upper;
  }

  // A subclass sets these for each node.
  size_t n_samples_ = 0;
  double node_weight_ = 0;
};

// A scorer that can also sweep several sorted columns at once, and score the histograms of a large node.
// A bucket is a range of consecutive ranks, an edge is the split between two buckets, and a slot indexes a histogram.
class VectorizedScorer : public SplitScorer {
 public:
  VectorizedScorer* as_vectorized() override { return this; }

  // The node size up to which sorting is faster than histograms.
  virtual size_t get_max_samples_to_sort(size_t n_columns, size_t n_ranks) const = 0;
  // These two apply no constraint except min_samples_leaf.
  virtual void score_thresholds(const int64_t* block, simd::KeyLanes& lanes) = 0;
  virtual void sweep_lanes(const uint32_t* block, int index_bits, size_t lane_step, simd::LaneSplits& splits) = 0;

  virtual size_t get_max_buckets() const = 0;
  virtual void fill_histograms(const uint32_t* ranks, size_t stride, std::span<const simd::Bucketing> bucketings) = 0;
  virtual void scan_histogram(size_t slot, size_t n_buckets, simd::BucketScan& scan) = 0;
  virtual bool is_edge_feasible(size_t slot, size_t bucket, int direction) = 0;
  // Like find_best_split, for a run that starts at a bucket's lower edge.
  virtual SplitCandidate find_best_split_in_bucket(size_t slot, size_t bucket, const SortedRun& run) = 0;
};

}  // namespace hedgerow::forest
