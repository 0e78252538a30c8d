// The fitted state of a forest.
#pragma once

#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "forest/data/key_encoding.hpp"

namespace hedgerow::forest {

// A tree of n rows has fewer than 2n nodes, and Node::link has 28 bits for the offset.
inline constexpr size_t kMaxRows = size_t{1} << 27;

// Siblings are adjacent, and follow their parent. A row goes right if its key exceeds `threshold`, or is in the split's
// category set. A leaf links to itself and reads a sentinel column whose key is 0, so a step from a leaf has no effect.
// The layout is part of the file format.
struct Node {
  // The top four bits of `link` are flags.
  static constexpr int kFlagBits = 4;
  static constexpr uint32_t kMissingLeft = 1u << 31;
  static constexpr uint32_t kCategoryMask = 1u << 30;  // `threshold` has a bit for each category that goes right
  static constexpr uint32_t kCategoryList = 1u << 29;  // `threshold` is a range of Tree::categories, which go right
  static constexpr uint32_t kValueList = 1u << 31;     // in a leaf: `threshold` is a range of Tree::values
  static constexpr uint32_t kMaxMaskCategories = 64;

  // In a leaf without kValueList: the bits of its value or, with more than two classes, its only class.
  Key threshold;
  uint32_t column;
  uint32_t link;  // the offset from this node to its left child, and the flags

  uint32_t child_offset() const { return link << kFlagBits >> kFlagBits; }
  bool is_leaf() const { return child_offset() == 0; }
  bool is_categorical() const { return link & (kCategoryMask | kCategoryList); }
  bool is_missing_left() const { return link >= kMissingLeft; }

  double value() const { return std::bit_cast<double>(threshold); }
  void set_value(double leaf_value) { threshold = std::bit_cast<Key>(leaf_value); }

  size_t range_begin() const { return threshold >> 32; }
  size_t range_size() const { return static_cast<uint32_t>(threshold); }
  void set_range(size_t begin, size_t end) { threshold = Key{begin} << 32 | (end - begin); }
};
static_assert(sizeof(Node) == 16);

struct Tree {
  std::vector<Node> nodes;
  std::vector<double> values;        // for each leaf, a value per output or a probability per class present
  std::vector<uint32_t> channels;    // in classification, the class of each value
  std::vector<uint32_t> categories;  // ascending within each split
  std::vector<uint32_t> columns;     // those whose splits decrease the impurity, ascending
  std::vector<double> importances;   // for each of those columns, its fraction of the total decrease

  size_t get_left_child(size_t node) const { return node + nodes[node].child_offset(); }
  std::span<const uint32_t> get_category_list(const Node& split) const {
    return {categories.data() + split.range_begin(), split.range_size()};
  }
};

// Calls visit(node, left_child) for each split, children before parents.
template <class Visit>
void for_each_split_bottom_up(const Tree& tree, Visit&& visit) {
  for (size_t node = tree.nodes.size(); node-- > 0;) {
    if (!tree.nodes[node].is_leaf()) visit(node, tree.get_left_child(node));
  }
}

// Calls visit(category) for the categories that go right at a categorical split, in ascending order.
template <class Visit>
void for_each_right_category(const Tree& tree, const Node& split, Visit&& visit) {
  if (split.link & Node::kCategoryList) {
    for (const uint32_t category : tree.get_category_list(split)) visit(category);
    return;
  }
  for (Key mask = split.threshold; mask != 0; mask &= mask - 1) visit(static_cast<uint32_t>(std::countr_zero(mask)));
}

// The shape of a prediction. It has one channel for each real output, or for each class of each output.
struct Outputs {
  size_t n_outputs = 1;
  std::vector<uint32_t> n_classes;  // of each output; empty in regression

  bool operator==(const Outputs&) const = default;
  bool is_classification() const { return !n_classes.empty(); }
  size_t n_channels() const {
    return is_classification() ? std::accumulate(n_classes.begin(), n_classes.end(), size_t{0}) : n_outputs;
  }
  // Whether a leaf is one number: a real value, or the probability of the second of two classes.
  bool is_scalar() const { return n_outputs == 1 && n_channels() <= 2; }
  // The channels that leaves store. The first of two classes is omitted, since its probability is the complement.
  size_t n_stored_channels() const { return is_scalar() ? 1 : n_channels(); }
};

struct Forest {
  std::vector<KeyEncoding> encodings;
  Outputs outputs;
  std::vector<Tree> trees;

  size_t n_columns() const { return encodings.size(); }
};

// The trees [begin, end) of a forest.
struct TreeRange {
  size_t begin;
  size_t end;

  size_t size() const { return end - begin; }
};

// Returns a flag for each column: whether any split reads it.
std::vector<uint8_t> find_used_columns(const Forest& forest);

// Returns each column's impurity importance, summed over the trees.
std::vector<double> sum_importances(const Forest& forest, TreeRange trees);

// Throws std::invalid_argument, with `reason` in its message.
[[noreturn]] void throw_damaged_forest(const char* reason);

// Throws std::invalid_argument unless every index in the forest is in range and its nodes form trees.
void validate_forest(const Forest& forest);

}  // namespace hedgerow::forest
