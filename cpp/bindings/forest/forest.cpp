// A fitted forest: predictions, paths, stored row positions, and its nodes as arrays.
#include "bindings/forest/inputs.hpp"
#include "forest/data/split_positions.hpp"
#include "forest/inspection/node_arrays.hpp"
#include "forest/prediction/decision_paths.hpp"
#include "forest/prediction/predict.hpp"

namespace hedgerow::bindings {
namespace {

using namespace forest;
using namespace py::literals;

TreeRange resolve_tree_range(const Forest& forest, size_t first_tree, std::optional<size_t> end_tree) {
  const TreeRange trees{.begin = first_tree, .end = end_tree.value_or(forest.trees.size())};
  check_argument(trees.begin < trees.end && trees.end <= forest.trees.size(),
                 "first_tree and end_tree must satisfy first_tree < end_tree <= n_trees.");
  return trees;
}

std::vector<size_t> get_node_counts(const Forest& forest) {
  std::vector<size_t> counts;
  for (const Tree& tree : forest.trees) counts.push_back(tree.nodes.size());
  return counts;
}

Array<bool> find_used_column_mask(const Forest& forest) { return to_array<uint8_t>(find_used_columns(forest)); }

Array<double> sum_tree_importances(const Forest& forest, size_t first_tree, std::optional<size_t> end_tree) {
  return to_array<double>(sum_importances(forest, resolve_tree_range(forest, first_tree, end_tree)));
}

Array<double> compute_predictions(const Forest& forest, const py::handle& X, size_t first_tree,
                                  std::optional<size_t> end_tree, size_t n_threads) {
  const Table table = view_queries(forest, X);
  const TreeRange trees = resolve_tree_range(forest, first_tree, end_tree);
  const auto fill = [&](double* result, Runner& runner) { predict_mean(forest, table, trees, result, runner); };
  return compute_array<double>({table.n_rows, forest.outputs.n_channels()}, n_threads, fill);
}

Array<double> compute_tree_predictions(const Forest& forest, const py::handle& X, size_t n_threads) {
  const Table table = view_queries(forest, X);
  const auto fill = [&](double* result, Runner& runner) { predict_per_tree(forest, table, result, runner); };
  return compute_array<double>({forest.trees.size(), forest.outputs.n_outputs, table.n_rows}, n_threads, fill);
}

Array<double> compute_leaf_values(const Forest& forest, const py::handle& X, size_t n_threads) {
  const Table table = view_queries(forest, X);
  const auto fill = [&](double* result, Runner& runner) { predict_leaf_values(forest, table, result, runner); };
  return compute_array<double>({forest.trees.size(), table.n_rows, forest.outputs.n_stored_channels()}, n_threads,
                               fill);
}

Array<uint32_t> find_leaf_indices(const Forest& forest, const py::handle& X, size_t first_tree,
                                  std::optional<size_t> end_tree, size_t n_threads) {
  const Table table = view_queries(forest, X);
  const TreeRange trees = resolve_tree_range(forest, first_tree, end_tree);
  const auto fill = [&](uint32_t* result, Runner& runner) { find_leaves(forest, table, trees, result, runner); };
  return compute_array<uint32_t>({trees.size(), table.n_rows}, n_threads, fill);
}

py::tuple find_decision_paths(const Forest& forest, const py::handle& X, size_t n_threads) {
  const Table table = view_queries(forest, X);
  const DecisionPaths paths =
      run_without_gil(n_threads, [&](Runner& runner) { return DecisionPaths(forest, table, runner); });
  const int64_t n_entries = paths.row_starts().back();
  const auto fill = [&](auto* indices, Runner& runner) { paths.write_node_indices(indices, runner); };
  const std::vector shape{static_cast<size_t>(n_entries)};
  // SciPy would copy wider indices into the narrowest type that holds them.
  const py::array indices = std::max(n_entries, paths.n_nodes()) < INT32_MAX
                                ? py::array(compute_array<int32_t>(shape, n_threads, fill))
                                : py::array(compute_array<int64_t>(shape, n_threads, fill));
  return py::make_tuple(indices, to_array(paths.row_starts()));
}

Array<uint8_t> encode_row_positions(const Forest& forest, const py::handle& X, size_t n_threads) {
  const Table table = view_queries(forest, X);
  return to_array<uint8_t>(
      run_without_gil(n_threads, [&](Runner& runner) { return encode_positions(forest, table, runner); }));
}

const char* get_decoded_dtype(ValueType type) {
  switch (type) {
    case ValueType::f64:
      return "f8";
    case ValueType::u64:
      return "u8";
    case ValueType::i64:
      return "i8";
    case ValueType::nullable_i64:
      return "m8[ns]";
    default:
      throw std::logic_error("A decoded column must have an 8-byte type.");
  }
}

// Returns (column index, rows or None if dense, values) for each column that a split reads.
py::list decode_row_positions(const Forest& forest, const Array<uint8_t>& positions, uint32_t n_rows,
                              size_t n_threads) {
  DecodedTable table = run_without_gil(
      n_threads, [&](Runner& runner) { return decode_positions(forest, as_span(positions), n_rows, runner); });
  py::list columns;
  for (DecodedColumn& column : table.columns) {
    const py::object rows = table.is_sparse ? py::object(to_array<uint32_t>(column.rows)) : py::none();
    const py::array values = to_array<uint64_t>(column.values).view(get_decoded_dtype(column.type));
    columns.append(py::make_tuple(column.index, rows, values));
    column = {};  // limits the peak memory
  }
  return columns;
}

NodeArrays export_tree_nodes(const Forest& forest, size_t first_tree, std::optional<size_t> end_tree) {
  return export_nodes(forest, resolve_tree_range(forest, first_tree, end_tree));
}

// Returns a read-only array that shares the memory of a member of `owner`.
py::array view_read_only(const NodeArrays& owner, const py::dtype& dtype, std::vector<size_t> shape, const void* data) {
  py::array array(dtype, std::move(shape), data, get_owner(owner));
  array.attr("setflags")("write"_a = false);
  return array;
}

// Element is the type of the NumPy array, which has the size of Item.
template <class Element, class Item>
void bind_node_array(py::class_<NodeArrays>& binding, const char* name, std::vector<Item> NodeArrays::* member) {
  static_assert(sizeof(Element) == sizeof(Item));
  binding.def_property_readonly(name, [member](const NodeArrays& self) {
    return view_read_only(self, py::dtype::of<Element>(), {(self.*member).size()}, (self.*member).data());
  });
}

void bind_node_arrays(py::module_& module) {
  py::class_<NodeArrays> binding(module, "NodeArrays");
  bind_node_array<int64_t>(binding, "tree_offsets", &NodeArrays::tree_offsets);
  bind_node_array<int64_t>(binding, "children_left", &NodeArrays::children_left);
  bind_node_array<int64_t>(binding, "children_right", &NodeArrays::children_right);
  bind_node_array<int64_t>(binding, "feature", &NodeArrays::feature);
  bind_node_array<double>(binding, "threshold", &NodeArrays::threshold);
  bind_node_array<bool>(binding, "missing_go_to_left", &NodeArrays::missing_go_to_left);
  bind_node_array<bool>(binding, "is_categorical", &NodeArrays::is_categorical);
  bind_node_array<int64_t>(binding, "category_offsets", &NodeArrays::category_offsets);
  bind_node_array<uint32_t>(binding, "categories", &NodeArrays::categories);
  binding.def_property_readonly("value", [](const NodeArrays& self) {
    return view_read_only(self, py::dtype::of<double>(), {self.feature.size(), self.n_channels}, self.value.data());
  });
}

}  // namespace

void bind_forest(py::module_& module) {
  register_state_dtypes();
  module.attr("MAX_FOREST_ROWS") = kMaxRows;
  bind_node_arrays(module);
  const py::arg_v first_tree = "first_tree"_a = 0;
  const py::arg_v end_tree = "end_tree"_a = py::none();
  py::class_<Forest>(module, "Forest")
      .def(py::init(&restore_forest), "state"_a)
      .def("get_state", get_forest_state)
      .def_property_readonly("n_trees", [](const Forest& self) { return self.trees.size(); })
      .def_property_readonly("n_columns", &Forest::n_columns)
      .def("get_node_counts", get_node_counts)
      .def("find_used_columns", find_used_column_mask)
      .def("sum_importances", sum_tree_importances, first_tree, end_tree)
      .def("predict", compute_predictions, "X"_a, first_tree, end_tree, "n_threads"_a = 1)
      .def("predict_per_tree", compute_tree_predictions, "X"_a, "n_threads"_a)
      .def("predict_leaf_values", compute_leaf_values, "X"_a, "n_threads"_a)
      .def("find_leaves", find_leaf_indices, "X"_a, first_tree, end_tree, "n_threads"_a = 1)
      .def("find_decision_paths", find_decision_paths, "X"_a, "n_threads"_a)
      .def("encode_positions", encode_row_positions, "X"_a, "n_threads"_a)
      .def("decode_positions", decode_row_positions, "positions"_a, "n_rows"_a, "n_threads"_a)
      .def("export_nodes", export_tree_nodes, first_tree, end_tree);
  bind_forest_inputs(module);
  bind_forest_fit(module);
}

}  // namespace hedgerow::bindings
