// A forest as flat arrays, for saving and pickling.
#include "bindings/forest/inputs.hpp"

namespace hedgerow::bindings {
namespace {

using namespace forest;

// Returns the concatenation of one member of all trees, and each tree's end offset in it.
template <class Item>
py::tuple flatten_member(const Forest& forest, std::vector<Item> Tree::* member) {
  std::vector<uint64_t> end_offsets;
  uint64_t n_items = 0;
  for (const Tree& tree : forest.trees) {
    n_items += (tree.*member).size();
    end_offsets.push_back(n_items);
  }
  Array<Item> items(n_items);
  Item* output = items.mutable_data();
  for (const Tree& tree : forest.trees) output = std::ranges::copy(tree.*member, output).out;
  return py::make_tuple(items, to_array<uint64_t>(end_offsets));
}

template <class Item>
void restore_member(const py::handle& flattened, std::vector<Item> Tree::* member, Forest& forest) {
  const auto [item_array, offset_array] = flattened.cast<std::pair<Array<Item>, Array<uint64_t>>>();
  const std::span items = as_span(item_array);
  const std::span end_offsets = as_span(offset_array);
  forest.trees.resize(std::max(forest.trees.size(), end_offsets.size()));
  uint64_t begin = 0;
  for (size_t tree = 0; tree < end_offsets.size(); ++tree) {
    const uint64_t end = end_offsets[tree];
    if (end < begin || end > items.size()) throw_damaged_forest("a tree is out of range");
    (forest.trees[tree].*member).assign(items.begin() + begin, items.begin() + end);
    begin = end;
  }
}

}  // namespace

void register_state_dtypes() {
  PYBIND11_NUMPY_DTYPE_EX(KeyEncoding, kind, "kind", offset, "lowered");
  PYBIND11_NUMPY_DTYPE(Node, threshold, column, link);
}

py::dict get_forest_state(const Forest& forest) {
  py::dict state;
  state["n_outputs"] = forest.outputs.n_outputs;
  state["n_classes"] = forest.outputs.n_classes;
  state["codings"] = to_array<KeyEncoding>(forest.encodings);
  state["columns"] = flatten_member(forest, &Tree::columns);
  state["importances"] = flatten_member(forest, &Tree::importances);
  state["nodes"] = flatten_member(forest, &Tree::nodes);
  state["values"] = flatten_member(forest, &Tree::values);
  state["channels"] = flatten_member(forest, &Tree::channels);
  state["levels"] = flatten_member(forest, &Tree::categories);
  return state;
}

Forest restore_forest(const py::dict& state) {
  Forest forest;
  forest.encodings = to_vector(state["codings"].cast<Array<KeyEncoding>>());
  forest.outputs.n_outputs = state["n_outputs"].cast<size_t>();
  forest.outputs.n_classes = state["n_classes"].cast<std::vector<uint32_t>>();
  restore_member(state["nodes"], &Tree::nodes, forest);
  restore_member(state["values"], &Tree::values, forest);
  restore_member(state["channels"], &Tree::channels, forest);
  restore_member(state["levels"], &Tree::categories, forest);
  restore_member(state["columns"], &Tree::columns, forest);
  restore_member(state["importances"], &Tree::importances, forest);
  validate_forest(forest);
  return forest;
}

}  // namespace hedgerow::bindings
