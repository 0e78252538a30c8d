#include "forest/tree.hpp"

#include <stdexcept>
#include <string>

namespace hedgerow::forest {
namespace {

void check_state(bool condition, const char* reason) {
  if (!condition) throw_damaged_forest(reason);
}

void validate_leaf(const Forest& forest, const Tree& tree, const Node& leaf, size_t n_channels) {
  const Outputs& outputs = forest.outputs;
  check_state(leaf.column == forest.n_columns() && (leaf.link & ~Node::kValueList) == 0, "a leaf reads a column");
  if (outputs.is_scalar()) return;
  if (leaf.link & Node::kValueList) {
    check_state(leaf.range_begin() + leaf.range_size() <= tree.values.size(), "a leaf's values are out of range");
    check_state(outputs.is_classification() || leaf.range_size() == outputs.n_outputs, "a leaf lacks an output");
  } else {
    check_state(outputs.is_classification() && leaf.threshold < n_channels, "a leaf's class is out of range");
  }
}

void validate_tree(const Forest& forest, const Tree& tree) {
  const size_t n_channels = forest.outputs.n_channels();
  const size_t n_probabilities = forest.outputs.is_classification() ? tree.values.size() : 0;
  check_state(!tree.nodes.empty(), "a tree is empty");
  check_state(tree.channels.size() == n_probabilities, "a probability has no class");
  for (const uint32_t channel : tree.channels) {
    check_state(channel < n_channels, "a probability's class is out of range");
  }
  check_state(tree.columns.size() == tree.importances.size(), "an importance has no column");
  for (const uint32_t column : tree.columns) {
    check_state(column < forest.n_columns(), "an importance's column is out of range");
  }
  std::vector<bool> has_parent(tree.nodes.size());
  for (size_t index = 0; index < tree.nodes.size(); ++index) {
    const Node& node = tree.nodes[index];
    check_state(index == 0 || has_parent[index], "a node has no parent");
    if (node.is_leaf()) {
      validate_leaf(forest, tree, node, n_channels);
      continue;
    }
    const size_t left = tree.get_left_child(index);
    check_state(node.column < forest.n_columns(), "a split's column is out of range");
    check_state(left + 1 < tree.nodes.size() && !has_parent[left] && !has_parent[left + 1],
                "a child is out of range or has two parents");
    check_state(!(node.link & Node::kCategoryList) || node.range_begin() + node.range_size() <= tree.categories.size(),
                "a split's categories are out of range");
    has_parent[left] = true;
    has_parent[left + 1] = true;
  }
}

bool are_outputs_valid(const Outputs& outputs) {
  if (outputs.n_outputs == 0 || outputs.n_channels() > UINT32_MAX) return false;
  if (!outputs.is_classification()) return true;
  return outputs.n_classes.size() == outputs.n_outputs && std::ranges::min(outputs.n_classes) > 0;
}

}  // namespace

std::vector<uint8_t> find_used_columns(const Forest& forest) {
  std::vector<uint8_t> is_used(forest.n_columns() + 1);  // leaves read the sentinel column
  for (const Tree& tree : forest.trees) {
    for (const Node& node : tree.nodes) is_used[node.column] = 1;
  }
  is_used.pop_back();
  return is_used;
}

std::vector<double> sum_importances(const Forest& forest, TreeRange trees) {
  std::vector<double> sums(forest.n_columns());
  for (const Tree& tree : std::span(forest.trees).subspan(trees.begin, trees.size())) {
    for (size_t i = 0; i < tree.columns.size(); ++i) sums[tree.columns[i]] += tree.importances[i];
  }
  return sums;
}

void throw_damaged_forest(const char* reason) {
  throw std::invalid_argument(std::string("The stored forest is damaged: ") + reason + ".");
}

void validate_forest(const Forest& forest) {
  check_state(!forest.trees.empty() && !forest.encodings.empty(), "it has no trees or no columns");
  check_state(are_outputs_valid(forest.outputs), "its outputs do not match its classes");
  for (const KeyEncoding& encoding : forest.encodings) {
    check_state(encoding.kind <= KeyEncoding::kCategorical, "a column's type is unknown");
  }
  for (const Tree& tree : forest.trees) validate_tree(forest, tree);
}

}  // namespace hedgerow::forest
