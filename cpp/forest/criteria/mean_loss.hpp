// Criteria whose loss is minimized by the mean, on any number of real outputs.
#pragma once

#include <cmath>
#include <vector>

#include "forest/criteria/criterion.hpp"
#include "support/buffer.hpp"

namespace hedgerow::forest {

// A Loss has these static members:
//   kIsShiftInvariant  whether adding a constant to y leaves the loss unchanged
//   kDegree            1 or 2: multiplying y by c multiplies the loss by c^kDegree
//   compute_gain(left_sums, total_sums, left_weight, right_weight), from each output's weighted sum of y
template <class Loss>
class MeanLossCriterion final : public SplitCriterion, private SplitScorer {
 public:
  explicit MeanLossCriterion(const Targets& targets)
      : targets_(targets), n_outputs_(targets.outputs.n_outputs), total_sums_(n_outputs_), left_sums_(n_outputs_) {}

  SplitScorer* prepare_node(Samples samples, const double* row_weights) override {
    if (targets_.are_all_equal(samples)) return nullptr;
    load_rows(samples, row_weights);
    if (absolute_sum_ < simd::kMinDeviation) return nullptr;
    round_terms();
    return this;
  }

 private:
  struct Accumulator {
    const MeanLossCriterion& node;
    std::span<double> left_sums;
    double weight = 0;

    void add_sample(size_t i) {
      const double* row = &node.rows_[i * (left_sums.size() + 1)];
      weight += row[0];
      for (size_t output = 0; output < left_sums.size(); ++output) left_sums[output] += row[1 + output];
    }
    double compute_gain() const {
      return Loss::compute_gain(left_sums, node.total_sums_.data(), weight, node.grid_weight_ - weight);
    }
    double get_left_fraction() const { return weight / node.grid_weight_; }
    ChildValues compute_child_values() const {
      const double scale = node.absolute_sum_ / node.node_weight_;
      return {.left = node.origin_ + scale * left_sums[0] / get_left_fraction(),
              .right = node.origin_ + scale * (node.total_sums_[0] - left_sums[0]) / (1 - get_left_fraction())};
    }
  };

  void load_rows(Samples samples, const double* row_weights) {
    n_samples_ = samples.size();
    node_weight_ = sum_sample_weights(samples, row_weights);
    const std::span first_y = targets_.get_row(samples[0].row);
    origin_ = Loss::kIsShiftInvariant ? first_y[0] : 0;
    absolute_sum_ = 0;
    grid_weight_ = 0;
    double* row = rows_.ensure_capacity(n_samples_ * (n_outputs_ + 1));
    for (const Sample& sample : samples) {
      const std::span y = targets_.get_row(sample.row);
      const double weight = get_sample_weight(sample, row_weights);
      row[0] = compute_grid_weight(sample, row_weights, node_weight_);
      grid_weight_ += row[0];
      for (size_t output = 0; output < n_outputs_; ++output) {
        const double term = weight * (y[output] - (Loss::kIsShiftInvariant ? first_y[output] : 0));
        row[1 + output] = term;
        absolute_sum_ += std::fabs(term);
      }
      row += n_outputs_ + 1;
    }
  }

  void round_terms() {
    std::ranges::fill(total_sums_, 0);
    for (size_t i = 0; i < n_samples_; ++i) {
      for (size_t output = 0; output < n_outputs_; ++output) {
        double& term = rows_[i * (n_outputs_ + 1) + 1 + output];
        const double rounded = round_to_grid(term / absolute_sum_);
        const bool must_stay_positive = !Loss::kIsShiftInvariant && term > 0;
        term = must_stay_positive ? std::max(rounded, simd::kGridStep) : rounded;
        total_sums_[output] += term;
      }
    }
  }

  SplitCandidate find_best_split(const SortedRun& run) override {
    std::ranges::fill(left_sums_, 0);
    return sweep_run(Accumulator{.node = *this, .left_sums = left_sums_}, run);
  }

  double compute_impurity_decrease(double gain) const override {
    const double scale = absolute_sum_ / targets_.scale;
    const double second_factor = Loss::kDegree == 2 ? scale * grid_weight_ / node_weight_ : 1;
    return gain * scale * second_factor / n_outputs_;
  }

  const Targets& targets_;
  size_t n_outputs_;
  double origin_ = 0;        // of the first output
  double absolute_sum_ = 0;  // of w (y - origin), over samples and outputs
  double grid_weight_ = 0;   // the sum of the samples' grid weights
  std::vector<double> total_sums_;
  std::vector<double> left_sums_;
  Buffer<double> rows_;  // for each sample: its grid weight, then each output's term w (y - origin) / absolute_sum_
};

}  // namespace hedgerow::forest
