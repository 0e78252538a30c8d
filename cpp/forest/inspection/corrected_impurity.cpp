#include "forest/inspection/corrected_impurity.hpp"

#include "forest/prediction/leaf_reader.hpp"

namespace hedgerow::forest {
namespace {

// One thread's workspace.
class SplitCovariances {
 public:
  explicit SplitCovariances(const EvaluationSet& evaluation)
      : evaluation_(evaluation),
        outputs_(evaluation.rows.forest.outputs),
        reader_(outputs_),
        n_channels_(reader_.n_stored_channels()) {}

  // contributions (n_columns, n_blocks). row_mask is null to select every row.
  void add_tree(const Tree& tree, std::span<const double> node_weights, const uint32_t* leaves, const bool* row_mask,
                double* contributions) {
    compute_child_differences(tree, node_weights);
    // Calls visit(row, split, weight, side, projection) for each split on each row's path.
    const auto for_each_path_split = [&](auto visit) {
      for (size_t row = 0; row < evaluation_.block_of_row.size(); ++row) {
        if (row_mask && !row_mask[row]) continue;
        const double weight = evaluation_.targets.get_weight(row);
        for (uint32_t node = leaves[row]; node != 0; node = parents_[node]) {
          const uint32_t split = parents_[node];
          const auto left = static_cast<uint32_t>(tree.get_left_child(split));
          visit(row, split, weight, node - left, project_target(left, row));
        }
      }
    };
    moments_.assign(tree.nodes.size(), {});
    for_each_path_split([&](size_t, uint32_t split, double weight, double side, double projection) {
      moments_[split].weight += weight;
      moments_[split].side += weight * side;
      moments_[split].projection += weight * projection;
    });
    const double total_weight = moments_[0].weight;
    if (total_weight == 0) return;
    for (SplitMoments& moments : moments_) {
      if (!(moments.weight > 0)) continue;
      moments.side /= moments.weight;
      moments.projection /= moments.weight;
    }
    for_each_path_split([&](size_t row, uint32_t split, double weight, double side, double projection) {
      const SplitMoments& means = moments_[split];
      contributions[tree.nodes[split].column * evaluation_.n_blocks + evaluation_.block_of_row[row]] +=
          weight / total_weight * (side - means.side) * (projection - means.projection);
    });
  }

 private:
  // Weighted sums, which are then converted to means.
  struct SplitMoments {
    double weight = 0;
    double side = 0;
    double projection = 0;
  };

  // Computes the node means bottom-up. Once a left child's mean is used, it is replaced by (right - left) / scale.
  void compute_child_differences(const Tree& tree, std::span<const double> node_weights) {
    node_values_.assign(tree.nodes.size() * n_channels_, 0);
    parents_.resize(tree.nodes.size());
    for (size_t node = 0; node < tree.nodes.size(); ++node) {
      if (!tree.nodes[node].is_leaf()) continue;
      reader_.for_each_value(tree, tree.nodes[node],
                             [&](size_t channel, double value) { node_values_[node * n_channels_ + channel] = value; });
    }
    for_each_split_bottom_up(tree, [&](size_t node, size_t left) {
      const size_t right = left + 1;
      parents_[left] = static_cast<uint32_t>(node);
      parents_[right] = static_cast<uint32_t>(node);
      for (size_t channel = 0; channel < n_channels_; ++channel) {
        double& left_value = node_values_[left * n_channels_ + channel];
        const double difference = node_values_[right * n_channels_ + channel] - left_value;
        const double right_fraction = node_weights[right] / node_weights[node];
        node_values_[node * n_channels_ + channel] = left_value + difference * right_fraction;
        left_value = difference / evaluation_.targets.scale;
      }
    });
  }

  // The dot product of a split's child difference with a row's centered y, or with the indicators of its classes.
  double project_target(size_t left_child, size_t row) const {
    const double* difference = &node_values_[left_child * n_channels_];
    const double* root_means = node_values_.data();
    const std::span y = evaluation_.targets.get_row(row);
    const bool uses_indicators = outputs_.is_classification() && !outputs_.is_scalar();
    double sum = 0;
    for (size_t output = 0; output < y.size(); ++output) {
      if (uses_indicators) {
        sum += difference[static_cast<size_t>(y[output])];
      } else {
        sum += difference[output] * ((y[output] - root_means[output]) / evaluation_.targets.scale);
      }
    }
    return sum;
  }

  const EvaluationSet& evaluation_;
  const Outputs& outputs_;
  LeafReader reader_;
  size_t n_channels_;
  std::vector<double> node_values_;  // (n_nodes, n_channels)
  std::vector<uint32_t> parents_;
  std::vector<SplitMoments> moments_;
};

}  // namespace

void compute_corrected_impurity(const NodeTotals& node_weights, const EvaluationSet& evaluation, double* result,
                                Runner& runner) {
  const Forest& forest = evaluation.rows.forest;
  const size_t n_rows = evaluation.block_of_row.size();
  const size_t result_size = forest.n_columns() * evaluation.n_blocks;
  // Each tree of a group has a separate result, and those are summed in order. The group size limits their memory.
  const size_t group_size = 4 * runner.n_threads();
  // Of two classes only the second is summed, but the Gini impurity counts both.
  const bool is_binary = forest.outputs.is_classification() && forest.outputs.is_scalar();
  const double factor = (is_binary ? 2.0 : 1.0) / static_cast<double>(forest.trees.size() * forest.outputs.n_outputs);
  PerWorker<SplitCovariances> workspaces(runner);
  std::vector<double> tree_results;
  std::fill_n(result, result_size, 0);
  evaluation.rows.for_each_tree_batch(runner, [&](TreeRange trees, const uint32_t* leaves) {
    for (size_t first_tree = trees.begin; first_tree < trees.end; first_tree += group_size) {
      const size_t n_trees = std::min(group_size, trees.end - first_tree);
      tree_results.assign(n_trees * result_size, 0);
      runner.for_each(n_trees, 50.0 * n_trees * n_rows, [&](size_t i, size_t worker) {
        const size_t tree = first_tree + i;
        const bool* row_mask = evaluation.tree_mask ? evaluation.tree_mask + tree * n_rows : nullptr;
        SplitCovariances& workspace = workspaces.get(worker, evaluation);
        workspace.add_tree(forest.trees[tree], node_weights[tree], leaves + (tree - trees.begin) * n_rows, row_mask,
                           &tree_results[i * result_size]);
      });
      for (size_t i = 0; i < n_trees; ++i) {
        for (size_t j = 0; j < result_size; ++j) result[j] += factor * tree_results[i * result_size + j];
      }
    }
  });
}

}  // namespace hedgerow::forest
