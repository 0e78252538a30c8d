#include "forest/inspection/node_arrays.hpp"

#include <cmath>

#include "forest/prediction/leaf_reader.hpp"

namespace hedgerow::forest {
namespace {

NodeArrays allocate_arrays(std::span<const Tree> trees, size_t n_channels) {
  NodeArrays arrays;
  arrays.tree_offsets.push_back(0);
  for (const Tree& tree : trees) arrays.tree_offsets.push_back(arrays.tree_offsets.back() + std::ssize(tree.nodes));
  const size_t n_nodes = arrays.tree_offsets.back();
  arrays.children_left.assign(n_nodes, -1);
  arrays.children_right.assign(n_nodes, -1);
  arrays.feature.assign(n_nodes, -1);
  arrays.threshold.assign(n_nodes, NAN);
  arrays.missing_go_to_left.assign(n_nodes, false);
  arrays.is_categorical.assign(n_nodes, false);
  arrays.category_offsets.assign(n_nodes + 1, 0);
  arrays.n_channels = n_channels;
  arrays.value.assign(n_nodes * n_channels, NAN);
  return arrays;
}

void write_split(const Forest& forest, const Tree& tree, size_t node, size_t index, NodeArrays& arrays) {
  const Node& split = tree.nodes[node];
  arrays.children_left[index] = static_cast<int64_t>(tree.get_left_child(node));
  arrays.children_right[index] = arrays.children_left[index] + 1;
  arrays.feature[index] = split.column;
  arrays.missing_go_to_left[index] = split.is_missing_left();
  arrays.is_categorical[index] = split.is_categorical();
  if (split.is_categorical()) {
    for_each_right_category(tree, split, [&](uint32_t category) { arrays.categories.push_back(category); });
  } else {
    arrays.threshold[index] = forest.encodings[split.column].decode_threshold(split.threshold);
  }
}

void write_leaf(const LeafReader& reader, const Tree& tree, const Node* leaf, double* values) {
  std::fill_n(values, reader.n_channels(), 0);
  reader.accumulate_leaves(tree, {&leaf, 1}, values);
  reader.average_sums(1, values);
}

}  // namespace

NodeArrays export_nodes(const Forest& forest, TreeRange trees) {
  const LeafReader reader(forest.outputs);
  const std::span selected_trees = std::span(forest.trees).subspan(trees.begin, trees.size());
  NodeArrays arrays = allocate_arrays(selected_trees, reader.n_channels());
  size_t index = 0;
  for (const Tree& tree : selected_trees) {
    for (size_t node = 0; node < tree.nodes.size(); ++node) {
      if (tree.nodes[node].is_leaf()) {
        write_leaf(reader, tree, &tree.nodes[node], &arrays.value[index * reader.n_channels()]);
      } else {
        write_split(forest, tree, node, index, arrays);
      }
      ++index;
      arrays.category_offsets[index] = std::ssize(arrays.categories);
    }
  }
  return arrays;
}

}  // namespace hedgerow::forest
