// Honest trees (Athey, Tibshirani and Wager, 2019): the leaves are estimated from rows that did not choose the splits.
#include "forest/prediction/traversal.hpp"
#include "forest/tree_builder.hpp"

namespace hedgerow::forest {
namespace {

// Writes the samples that go left and then those that go right. Returns the number that go left.
uint32_t partition_by_split(Samples samples, const Tree& tree, const Node& split, const PreparedTable& table,
                            Sample* output) {
  const KeyEncoding encoding = table.encodings()[split.column];
  const auto partition_by_key = [&](auto get_key) {
    size_t left = 0;
    size_t right = samples.size();
    for (const Sample& sample : samples) {
      const size_t goes_right = choose_side<TraversalMode::kCategorical>(split, get_key(sample.row), &tree);
      output[goes_right ? right - 1 : left] = sample;
      left += 1 - goes_right;
      right -= goes_right;
    }
    return static_cast<uint32_t>(left);
  };
  if (const std::optional<SparseRows>& sparse = table.table().sparse) {
    const auto column = static_cast<int32_t>(split.column);
    return sparse->values.visit([&](auto values) {
      return partition_by_key([&](size_t row) {
        const int32_t* end = sparse->columns + sparse->starts[row + 1];
        const int32_t* entry = std::lower_bound(sparse->columns + sparse->starts[row], end, column);
        const bool is_stored = entry < end && *entry == column;
        return is_stored ? encoding.encode(values[entry - sparse->columns]) : encoding.encode(0);
      });
    });
  }
  return table.table().columns[split.column].visit(
      [&](auto values) { return partition_by_key([&](size_t row) { return encoding.encode(values[row]); }); });
}

}  // namespace

// Rebuilds the tree with the estimation samples. A split that sends all of them to one side is removed.
void TreeBuilder::estimate_honest_leaves() {
  const Tree source_tree = tree_;
  const PendingNode root = create_root(Bag::kEstimation);
  std::vector<std::pair<PendingNode, const Node*>> stack{{root, source_tree.nodes.data()}};
  while (!stack.empty()) {
    const auto [node, source] = stack.back();
    stack.pop_back();
    if (source->is_leaf()) {
      add_leaf(node);
      continue;
    }
    const Samples samples = get_samples(node);
    if (samples.size() > kCancellationCheckSize) context_.runner.check_cancelled();
    const uint32_t n_left = partition_by_split(samples, source_tree, *source, context_.table, get_child_buffer(node));
    const Node* source_left = source + source->child_offset();
    const Node* source_right = source_left + 1;
    if (n_left == 0 || n_left == samples.size()) {
      stack.emplace_back(node, n_left == 0 ? source_right : source_left);
      continue;
    }
    PendingSplit split{};
    split.parent = node;
    split.node = *source;
    split.node.link -= source->child_offset();
    if (source->link & Node::kCategoryList) {
      const std::span categories = source_tree.get_category_list(*source);
      split.categories.assign(categories.begin(), categories.end());
    }
    initialize_children(split, n_left);
    add_split(split);
    stack.emplace_back(split.right, source_right);
    stack.emplace_back(split.left, source_left);
  }
}

}  // namespace hedgerow::forest
