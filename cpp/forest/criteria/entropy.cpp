// The entropy criterion.
//
// With f(x) = x log x, a side with weight W and class weights L has W * entropy = f(W) - the sum of f(L).
#include <cmath>

#include "forest/criteria/class_counts.hpp"
#include "forest/criteria/criterion.hpp"
#include "forest/criteria/portable_log.hpp"

namespace hedgerow::forest {
namespace {

// f, rounded to a grid so that sums are exact and equal partitions tie.
struct XLogX {
  const double* table;  // for integer arguments, or null
  double rounding_shift;

  double operator()(double x) const {
    const double value = table ? table[static_cast<int>(x)] : x * compute_portable_log(x);
    return (value + rounding_shift) - rounding_shift;
  }
};

class EntropyCriterion final : public SplitCriterion, private SplitScorer {
 public:
  explicit EntropyCriterion(const Targets& targets)
      : counts_(targets), initial_sums_(targets.outputs.n_channels()), class_sums_(initial_sums_.size()) {}

  SplitScorer* prepare_node(Samples samples, const double* row_weights) override {
    counts_.find_classes(samples);
    if (counts_.is_pure()) return nullptr;
    counts_.sum_weights</*StoresLabels=*/true>(samples, row_weights);
    n_samples_ = samples.size();
    node_weight_ = counts_.node_weight();
    prepare_x_log_x(/*has_integer_weights=*/row_weights == nullptr);
    for (size_t label = 0; label < counts_.n_present(); ++label) {
      const double class_weight = counts_.class_weights()[label];
      initial_sums_[label] = {.left = 0, .total = class_weight, .term = x_log_x_(class_weight)};
    }
    return this;
  }

 private:
  static constexpr double kMaxTableSize = 1 << 22;  // heuristic: limits the table to 32 MiB

  struct ClassSums {
    double left;
    double total;
    double term;  // f(left) + f(total - left)
  };

  struct Accumulator {
    const ClassCounts& counts;
    XLogX x_log_x;
    ClassSums* class_sums;
    double total_weight;
    double total_term;  // f(total_weight)
    double weight = 0;
    double term_change = 0;

    void add_sample(size_t i) {
      const std::span labels(counts.labels() + i * counts.n_outputs(), counts.n_outputs());
      for (const auto [sample_weight, label] : labels) {
        ClassSums& sums = class_sums[label];
        sums.left += sample_weight;
        const double term = x_log_x(sums.left) + x_log_x(sums.total - sums.left);
        term_change += term - sums.term;
        sums.term = term;
      }
      weight += labels[0].weight;
    }
    double compute_gain() const {
      const double weight_term = total_term - x_log_x(weight) - x_log_x(total_weight - weight);
      return std::max(0.0, term_change + static_cast<int>(counts.n_outputs()) * weight_term);
    }
    double get_left_fraction() const { return weight / total_weight; }
    ChildValues compute_child_values() const {
      const ClassSums& second_class = class_sums[counts.get_label(1)];
      return {.left = second_class.left / weight,
              .right = (second_class.total - second_class.left) / (total_weight - weight)};
    }
  };

  void prepare_x_log_x(bool has_integer_weights) {
    const double total_weight = counts_.total_weight();
    const bool uses_table = has_integer_weights && total_weight < kMaxTableSize;
    if (uses_table) {
      for (size_t x = table_.size(); x <= total_weight; ++x) table_.push_back(x * compute_portable_log(x));
    }
    // Heuristic margins, so that the shift exceeds every partial sum of terms.
    const double shift = 8 * counts_.n_outputs() * total_weight * (std::abs(compute_portable_log(total_weight)) + 16);
    x_log_x_ = {.table = uses_table ? table_.data() : nullptr, .rounding_shift = shift};
  }

  SplitCandidate find_best_split(const SortedRun& run) override {
    std::copy_n(initial_sums_.begin(), counts_.n_present(), class_sums_.begin());
    const Accumulator accumulator{.counts = counts_,
                                  .x_log_x = x_log_x_,
                                  .class_sums = class_sums_.data(),
                                  .total_weight = counts_.total_weight(),
                                  .total_term = x_log_x_(counts_.total_weight())};
    return sweep_run(accumulator, run);
  }

  double compute_impurity_decrease(double gain) const override {
    return gain * (node_weight_ / counts_.total_weight()) / (counts_.n_outputs() * std::numbers::ln2);
  }

  ClassCounts counts_;
  XLogX x_log_x_{};
  std::vector<ClassSums> initial_sums_;
  std::vector<ClassSums> class_sums_;
  std::vector<double> table_;
};

}  // namespace

const CriterionDefinition kEntropyCriterion{
    .is_classification = true,
    .create_criterion = create_criterion<EntropyCriterion>,
    .create_leaf_estimator = create_class_probability_estimator,
};

}  // namespace hedgerow::forest
