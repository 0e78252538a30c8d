#include "forest/leaves/leaf_estimator.hpp"

#include <stdexcept>

#include "forest/criteria/class_counts.hpp"
#include "forest/criteria/weighted_median.hpp"

namespace hedgerow::forest {
namespace {

template <class GetTarget>
double compute_weighted_mean(Samples samples, const double* row_weights, GetTarget get_target) {
  const double origin = get_target(samples[0]);  // so that the mean of equal targets is exact
  if (samples.size() == 1) return origin;
  double total_weight = 0;
  double sum = 0;
  for (const Sample& sample : samples) {
    const double weight = get_sample_weight(sample, row_weights);
    total_weight += weight;
    sum += weight * (get_target(sample) - origin);
  }
  return origin + sum / total_weight;
}

// Appends get_value(i) for i < n_values to the tree's values, and points the leaf at them.
template <class GetValue>
void store_value_list(size_t n_values, GetValue get_value, Node& leaf, Tree& tree) {
  const size_t begin = tree.values.size();
  for (size_t i = 0; i < n_values; ++i) tree.values.push_back(get_value(i));
  if (tree.values.size() > UINT32_MAX) throw std::length_error("A tree's leaves have 2^32 or more values.");
  leaf.link = Node::kValueList;
  leaf.set_range(begin, tree.values.size());
}

// One real output, or the probability of the second of two classes.
class ScalarMeanEstimator final : public LeafEstimator {
 public:
  void estimate_leaf(Samples samples, const double* row_weights, Node& leaf, Tree&) override {
    leaf.set_value(compute_weighted_mean(samples, row_weights, [](const Sample& sample) { return sample.y; }));
  }
};

class MultiOutputMeanEstimator final : public LeafEstimator {
 public:
  explicit MultiOutputMeanEstimator(const Targets& targets) : targets_(targets) {}

  void estimate_leaf(Samples samples, const double* row_weights, Node& leaf, Tree& tree) override {
    const auto compute_mean = [&](size_t output) {
      const auto get_target = [&](const Sample& sample) { return targets_.get_row(sample.row)[output]; };
      return compute_weighted_mean(samples, row_weights, get_target);
    };
    store_value_list(targets_.outputs.n_outputs, compute_mean, leaf, tree);
  }

 private:
  const Targets& targets_;
};

class MedianEstimator final : public LeafEstimator {
 public:
  explicit MedianEstimator(const Targets& targets) : targets_(targets), median_(targets) {}

  void estimate_leaf(Samples samples, const double* row_weights, Node& leaf, Tree& tree) override {
    if (samples.size() > 1) median_.load_node(samples, row_weights);
    const auto compute_median = [&](size_t output) {
      return samples.size() > 1 ? median_.compute_median(output) : targets_.get_row(samples[0].row)[output];
    };
    if (targets_.outputs.n_outputs == 1) return leaf.set_value(compute_median(0));
    store_value_list(targets_.outputs.n_outputs, compute_median, leaf, tree);
  }

 private:
  const Targets& targets_;
  WeightedMedian median_;
};

class ClassProbabilityEstimator final : public LeafEstimator {
 public:
  explicit ClassProbabilityEstimator(const Targets& targets) : counts_(targets) {}

  void estimate_leaf(Samples samples, const double* row_weights, Node& leaf, Tree& tree) override {
    const std::span channels = counts_.find_classes(samples);
    if (channels.size() == 1) {
      leaf.threshold = channels[0];
      return;
    }
    counts_.sum_weights</*StoresLabels=*/false>(samples, row_weights);
    tree.channels.insert(tree.channels.end(), channels.begin(), channels.end());
    const auto get_probability = [&](size_t label) { return counts_.class_weights()[label] / counts_.total_weight(); };
    store_value_list(channels.size(), get_probability, leaf, tree);
  }

 private:
  ClassCounts counts_;
};

}  // namespace

std::unique_ptr<LeafEstimator> create_mean_estimator(const Targets& targets) {
  if (targets.outputs.is_scalar()) return std::make_unique<ScalarMeanEstimator>();
  return std::make_unique<MultiOutputMeanEstimator>(targets);
}

std::unique_ptr<LeafEstimator> create_median_estimator(const Targets& targets) {
  return std::make_unique<MedianEstimator>(targets);
}

std::unique_ptr<LeafEstimator> create_class_probability_estimator(const Targets& targets) {
  if (targets.outputs.is_scalar()) return std::make_unique<ScalarMeanEstimator>();
  return std::make_unique<ClassProbabilityEstimator>(targets);
}

}  // namespace hedgerow::forest
