#include "forest/random_partitions.hpp"

namespace hedgerow::forest {
namespace {

struct PartitionBuilder {
  DesignMatrix points;
  bool is_centered;
  Random random;
  Tree& tree;
  Node leaf;
  // The current node's box.
  std::vector<double> lower_bounds = std::vector(points.n_features, 0.0);
  std::vector<double> upper_bounds = std::vector(points.n_features, 1.0);

  void split_node(size_t node, std::span<uint32_t> rows, size_t remaining_depth) {
    if (remaining_depth == 0 || rows.empty()) return;
    const uint32_t column = random.uniform_integer(static_cast<uint32_t>(points.n_features));
    const double lower = lower_bounds[column];
    const double upper = upper_bounds[column];
    const double threshold = lower + (upper - lower) * (is_centered ? 0.5 : random.uniform());
    const size_t left = tree.nodes.size();
    tree.nodes[node] = {
        .threshold = encode_double_key(threshold), .column = column, .link = static_cast<uint32_t>(left - node)};
    tree.nodes.resize(left + 2, leaf);
    const auto goes_left = [&](uint32_t row) { return points.get_row(row)[column] <= threshold; };
    const auto right_rows = std::ranges::partition(rows, goes_left);

    upper_bounds[column] = threshold;
    split_node(left, rows.first(rows.size() - right_rows.size()), remaining_depth - 1);
    upper_bounds[column] = upper;
    lower_bounds[column] = threshold;
    split_node(left + 1, right_rows, remaining_depth - 1);
    lower_bounds[column] = lower;
  }
};

}  // namespace

Forest build_random_partitions(DesignMatrix points, const RowSampler& sampler, const PartitionParameters& parameters,
                               Runner& runner) {
  Forest forest{.encodings = std::vector<KeyEncoding>(points.n_features),
                .outputs = {.n_outputs = parameters.n_outputs, .n_classes = {}},
                .trees = std::vector<Tree>(parameters.n_trees)};
  const double nanoseconds = 8.0 * points.n_rows * parameters.depth * parameters.n_trees;
  runner.for_each(parameters.n_trees, nanoseconds, [&](size_t tree_index, size_t) {
    Tree& tree = forest.trees[tree_index];
    Node leaf{.threshold = 0, .column = static_cast<uint32_t>(points.n_features), .link = 0};
    if (parameters.n_outputs > 1) {  // all leaves share one list of zeros
      leaf.link = Node::kValueList;
      leaf.set_range(0, parameters.n_outputs);
      tree.values.resize(parameters.n_outputs);
    }
    tree.nodes.assign(1, leaf);
    std::vector<uint32_t> rows(points.n_rows);
    std::iota(rows.begin(), rows.end(), 0);
    PartitionBuilder builder{.points = points,
                             .is_centered = parameters.is_centered,
                             .random = sampler.create_split_stream(tree_index),
                             .tree = tree,
                             .leaf = leaf};
    builder.split_node(0, rows, parameters.depth);
  });
  return forest;
}

}  // namespace hedgerow::forest
