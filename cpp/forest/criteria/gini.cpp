// The Gini criterion.
//
// With class weights L and R on the two sides, whose sums are W and V, a split has the gain |L|^2 / W + |R|^2 / V.
// A node with two classes uses the faster VarianceScorer.
#include <numbers>

#include "forest/criteria/class_counts.hpp"
#include "forest/criteria/criterion.hpp"
#include "forest/criteria/variance_scorer.hpp"
#include "simd/dispatch.hpp"

namespace hedgerow::forest {
namespace {

using simd::kMinDenominator;

// The Gini impurity of two classes is twice the variance of a 0/1 target.
constexpr double kBinaryTargetScale = std::numbers::sqrt2 / 2;

class GiniScorer final : public VectorizedScorer {
 public:
  GiniScorer(const ClassCounts& counts, size_t n_channels)
      : counts_(counts), left_weights_(n_channels * simd::kSortLanes) {}

  // Loads the node whose weights the class counts have summed.
  void load_node(size_t n_samples) {
    n_samples_ = n_samples;
    node_weight_ = counts_.node_weight();
  }

  SplitCandidate find_best_split(const SortedRun& run) override {
    std::fill_n(left_weights_.begin(), counts_.n_present(), 0);
    return sweep_run(make_accumulator(0, 0, counts_.sum_of_squares()), run);
  }

  double get_baseline_gain() const override { return counts_.sum_of_squares() / counts_.total_weight(); }

  double compute_impurity_decrease(double gain) const override {
    return std::max(gain - get_baseline_gain(), 0.0) * (node_weight_ / counts_.total_weight()) / counts_.n_outputs();
  }

  VectorizedScorer* as_vectorized() override { return counts_.n_outputs() == 1 ? this : nullptr; }

  // Heuristic: the cost of a histogram grows with the number of classes.
  size_t get_max_samples_to_sort(size_t n_columns, size_t) const override {
    return 16 * n_columns * counts_.n_present();
  }

  void score_thresholds(const int64_t* block, simd::KeyLanes& lanes) override {
    kernels_.score_classes(block, get_node_classes(), lanes);
  }

  void sweep_lanes(const uint32_t* block, int index_bits, size_t lane_step, simd::LaneSplits& splits) override {
    kernels_.sweep_classes(block, index_bits, lane_step, get_node_classes(), splits);
  }

  // Heuristic: two samples for each class and bucket.
  size_t get_max_buckets() const override {
    return std::clamp<size_t>(n_samples_ / (2 * counts_.n_present()), 2, simd::kMaxBuckets);
  }

  // A histogram has a row of zeros and then a row for each bucket: each class's weight, then the number of samples.
  void fill_histograms(const uint32_t* ranks, size_t stride, std::span<const simd::Bucketing> bucketings) override {
    const size_t n_samples = n_samples_;
    const size_t n_classes = counts_.n_present();
    const size_t histogram_stride = (get_max_buckets() + 1) * (n_classes + 1);
    histogram_stride_ = histogram_stride;
    histograms_.ensure_capacity(bucketings.size() * histogram_stride);
    for (size_t slot = 0; slot < bucketings.size(); ++slot) {
      std::fill_n(get_histogram_row(slot, 0), (bucketings[slot].n_buckets + 1) * (n_classes + 1), 0);
    }
    // Columns are interleaved so that consecutive samples in one bucket do not stall on the previous store.
    const simd::WeightedLabel* labels = counts_.labels();
    double* const first_bucket = get_histogram_row(0, 1);
    for (size_t i = 0; i < n_samples; ++i) {
      const auto [weight, label] = labels[i];
      for (size_t slot = 0; slot < bucketings.size(); ++slot) {
        const size_t bucket = (ranks[slot * stride + i] - bucketings[slot].min_rank) >> bucketings[slot].shift;
        double* sums = first_bucket + slot * histogram_stride + bucket * (n_classes + 1);
        sums[label] += weight;
        sums[n_classes] += 1;
      }
    }
  }

  // Makes the histogram cumulative. The gain inside a bucket has two upper bounds, and the smaller is used:
  // - a side's weighted impurity never decreases as samples join it, so at best the bucket's samples add none;
  // - the gain is the baseline plus total |L - W p|^2 / (W V), where p holds the node's class proportions, and the
  //   bucket's class weights limit each component of L - W p.
  void scan_histogram(size_t slot, size_t n_buckets, simd::BucketScan& scan) override {
    const size_t n_classes = counts_.n_present();
    const double* class_weights = counts_.class_weights();
    const double total_weight = counts_.total_weight();
    const double inverse_total = 1 / total_weight;
    double left_weight = 0;
    double left_squares = 0;
    scan.n_rows_before[0] = 0;
    scan.edge_gain[0] = simd::kNoGain;
    for (size_t bucket = 0; bucket < n_buckets; ++bucket) {
      const double* previous = get_histogram_row(slot, bucket);
      double* current = get_histogram_row(slot, bucket + 1);
      double bucket_weight = 0;
      for (size_t label = 0; label < n_classes; ++label) bucket_weight += current[label];

      double max_excess_squares = 0;
      double next_left_squares = 0;
      double right_squares = 0;
      for (size_t label = 0; label < n_classes; ++label) {
        const double proportion = class_weights[label] * inverse_total;
        const double excess = previous[label] - proportion * left_weight;
        const double max_excess = std::max(excess + (1 - proportion) * current[label],
                                           proportion * (bucket_weight - current[label]) - excess);
        current[label] += previous[label];
        max_excess_squares += max_excess * max_excess;
        next_left_squares += current[label] * current[label];
        right_squares += (class_weights[label] - current[label]) * (class_weights[label] - current[label]);
      }
      current[n_classes] += previous[n_classes];

      const double next_left_weight = left_weight + bucket_weight;
      const double right_weight = total_weight - next_left_weight;
      const double min_product = std::min(left_weight * (total_weight - left_weight), next_left_weight * right_weight);
      const double impurity_bound = bucket_weight + left_squares / std::max(left_weight, kMinDenominator) +
                                    right_squares / std::max(right_weight, kMinDenominator);
      const double excess_bound = counts_.sum_of_squares() * inverse_total +
                                  total_weight * max_excess_squares / std::max(min_product, kMinDenominator);
      scan.gain_bound[bucket] = std::min(impurity_bound, excess_bound);
      scan.n_rows_before[bucket + 1] = current[n_classes];
      scan.edge_gain[bucket + 1] = make_accumulator(next_left_weight, next_left_squares, right_squares).compute_gain();
      left_weight = next_left_weight;
      left_squares = next_left_squares;
    }
  }

  bool is_edge_feasible(size_t slot, size_t bucket, int direction) override {
    return is_feasible(make_edge_accumulator(slot, bucket), direction);
  }

  SplitCandidate find_best_split_in_bucket(size_t slot, size_t bucket, const SortedRun& run) override {
    return sweep_run(make_edge_accumulator(slot, bucket), run);
  }

 private:
  struct Accumulator {
    const simd::WeightedLabel* labels;
    size_t n_outputs;
    const double* class_weights;
    double* left_weights;
    double total_weight;
    double weight;
    double left_squares;
    double right_squares;

    void add_sample(size_t i) {
      for (const auto [sample_weight, label] : std::span(labels + i * n_outputs, n_outputs)) {
        const double twice_left_at_midpoint = left_weights[label] + (left_weights[label] + sample_weight);
        left_squares += sample_weight * twice_left_at_midpoint;
        right_squares += sample_weight * (twice_left_at_midpoint - 2 * class_weights[label]);
        left_weights[label] += sample_weight;
      }
      weight += labels[i * n_outputs].weight;
    }
    double compute_gain() const {
      const double right_weight = total_weight - weight;
      // The rounding error of right_squares would dominate if right_weight is small.
      const double max_right_squares = static_cast<int>(n_outputs) * right_weight * right_weight;
      const double bounded_squares = std::min(right_squares, max_right_squares);
      return (left_squares * right_weight + bounded_squares * weight) / (weight * right_weight);
    }
    double get_left_fraction() const { return weight / total_weight; }
    ChildValues compute_child_values() const { return {}; }  // monotonic constraints require two classes
  };

  simd::NodeClasses get_node_classes() {
    return {.rows = counts_.labels(),
            .n_rows = n_samples_,
            .min_samples_leaf = constraints.min_samples_leaf,
            .n_classes = counts_.n_present(),
            .class_weights = counts_.class_weights(),
            .weight = counts_.total_weight(),
            .sum_of_squares = counts_.sum_of_squares(),
            .scratch = left_weights_.data()};
  }

  Accumulator make_accumulator(double weight, double left_squares, double right_squares) {
    return {.labels = counts_.labels(),
            .n_outputs = counts_.n_outputs(),
            .class_weights = counts_.class_weights(),
            .left_weights = left_weights_.data(),
            .total_weight = counts_.total_weight(),
            .weight = weight,
            .left_squares = left_squares,
            .right_squares = right_squares};
  }

  Accumulator make_edge_accumulator(size_t slot, size_t bucket) {
    Accumulator accumulator = make_accumulator(0, 0, 0);
    for (size_t label = 0; label < counts_.n_present(); ++label) {
      const double left = get_histogram_row(slot, bucket)[label];
      const double right = counts_.class_weights()[label] - left;
      left_weights_[label] = left;
      accumulator.weight += left;
      accumulator.left_squares += left * left;
      accumulator.right_squares += right * right;
    }
    return accumulator;
  }

  double* get_histogram_row(size_t slot, size_t row) const {
    return &histograms_[slot * histogram_stride_ + row * (counts_.n_present() + 1)];
  }

  const simd::SplitKernels& kernels_ = simd::get_instruction_set().split;
  const ClassCounts& counts_;
  size_t histogram_stride_ = 0;
  std::vector<double> left_weights_;
  Buffer<double> histograms_;
};

class GiniCriterion final : public SplitCriterion {
 public:
  explicit GiniCriterion(const Targets& targets) : counts_(targets), scorer_(counts_, targets.outputs.n_channels()) {}

  SplitScorer* prepare_node(Samples samples, const double* row_weights) override {
    counts_.find_classes(samples);
    if (counts_.is_pure()) return nullptr;
    if (counts_.n_present() == 2) {
      return binary_scorer_.load_node(samples, row_weights, /*is_binary=*/true) ? &binary_scorer_ : nullptr;
    }
    counts_.sum_weights</*StoresLabels=*/true>(samples, row_weights);
    scorer_.load_node(samples.size());
    return &scorer_;
  }

 private:
  ClassCounts counts_;
  VarianceScorer binary_scorer_{kBinaryTargetScale};
  GiniScorer scorer_;
};

std::unique_ptr<SplitCriterion> create_gini(const Targets& targets) {
  if (targets.outputs.is_scalar()) return std::make_unique<VarianceCriterion>(kBinaryTargetScale);
  return std::make_unique<GiniCriterion>(targets);
}

}  // namespace

const CriterionDefinition kGiniCriterion{
    .is_classification = true,
    .create_criterion = create_gini,
    .create_leaf_estimator = create_class_probability_estimator,
};

}  // namespace hedgerow::forest
