// Trees as flat arrays with an entry for each node, for display and export.
#pragma once

#include <vector>

#include "forest/tree.hpp"

namespace hedgerow::forest {

struct NodeArrays {
  std::vector<int64_t> tree_offsets;  // tree t has the nodes [tree_offsets[t], tree_offsets[t + 1])
  // Children are indices within their tree. These three are -1 at a leaf.
  std::vector<int64_t> children_left;
  std::vector<int64_t> children_right;
  std::vector<int64_t> feature;
  std::vector<double> threshold;  // NaN at a leaf or a categorical split
  std::vector<uint8_t> missing_go_to_left;
  std::vector<uint8_t> is_categorical;
  // At node i, the categories [category_offsets[i], category_offsets[i + 1]) go right.
  std::vector<int64_t> category_offsets;
  std::vector<uint32_t> categories;
  size_t n_channels = 0;
  std::vector<double> value;  // (n_nodes, n_channels); NaN at a split
};

NodeArrays export_nodes(const Forest& forest, TreeRange trees);

}  // namespace hedgerow::forest
