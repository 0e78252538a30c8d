// Forest weights, proximities, Shapley values and importances.
#include "bindings/forest/inputs.hpp"
#include "forest/inspection/corrected_impurity.hpp"
#include "forest/inspection/neighbors.hpp"
#include "forest/inspection/permutation.hpp"
#include "forest/inspection/shapley.hpp"

namespace hedgerow::bindings {
namespace {

using namespace forest;
using namespace py::literals;
using BoundWeights = WithForestOwner<ForestWeights>;
using BoundProximities = WithForestOwner<Proximities>;
using BoundExplainer = WithForestOwner<TreeExplainer>;
using TreeMask = std::optional<Array<bool>>;

const bool* view_tree_mask(const TreeMask& tree_mask, const Forest& forest, const Table& table) {
  if (!tree_mask) return nullptr;
  check_argument(as_span(*tree_mask).size() == forest.trees.size() * table.n_rows,
                 "tree_mask must have the shape (n_trees, n_rows).");
  return tree_mask->data();
}

template <class Base>
std::unique_ptr<WithForestOwner<Base>> construct_from_training_set(const BoundTrainingSet& bound, size_t n_threads) {
  return construct_without_gil<Base>(bound.forest_owner, n_threads, bound.training_set);
}

std::unique_ptr<BoundProximities> make_proximities(const Forest& forest, const py::handle& X, size_t n_threads) {
  const RoutedRows rows{.forest = forest, .table = view_queries(forest, X)};
  check_argument(rows.table.n_rows <= kMaxRows, "Proximities support at most 2^27 reference rows.");
  return construct_without_gil<Proximities>(get_owner(forest), n_threads, rows);
}

// Returns the values, column indices and row lengths of a CSR matrix.
template <class Neighbors>
py::tuple compute_matrix(const Neighbors& self, const py::handle& X, size_t top_k, bool is_square, size_t n_threads) {
  const Table table = view_queries(self.forest(), X);
  std::vector<SparseChunk> chunks = run_without_gil(n_threads, [&](Runner& runner) {
    return self.compute_matrix(table, {.top_k = top_k, .is_square = is_square}, runner);
  });
  size_t n_entries = 0;
  for (const SparseChunk& chunk : chunks) n_entries += chunk.values.size();
  Array<double> values(n_entries);
  Array<int32_t> columns(n_entries);
  Array<int64_t> row_lengths(table.n_rows);
  double* next_value = values.mutable_data();
  int32_t* next_column = columns.mutable_data();
  int64_t* next_length = row_lengths.mutable_data();
  for (SparseChunk& chunk : chunks) {
    next_value = std::ranges::copy(chunk.values, next_value).out;
    next_column = std::ranges::copy(chunk.columns, next_column).out;
    next_length = std::ranges::copy(chunk.row_lengths, next_length).out;
    chunk = {};  // limits the peak memory
  }
  return py::make_tuple(values, columns, row_lengths);
}

Array<double> compute_quantiles(const BoundWeights& self, const py::handle& X, const Array<double>& y,
                                const Array<double>& quantile_levels, size_t n_threads) {
  const Table table = view_queries(self.forest(), X);
  const std::span levels = as_span(quantile_levels);
  return compute_array<double>({table.n_rows, levels.size()}, n_threads, [&](double* result, Runner& runner) {
    self.compute_quantiles(table, as_span(y), levels, result, runner);
  });
}

Array<double> explain_rows(const BoundExplainer& self, const py::handle& X, const Array<double>& quadrature_points,
                           const Array<double>& quadrature_weights, size_t n_threads) {
  const Table table = view_queries(self.forest, X);
  const Quadrature quadrature{.points = as_span(quadrature_points), .weights = as_span(quadrature_weights)};
  check_argument(table.n_rows > 0, "X must have at least one row.");
  check_argument(!quadrature.points.empty() && quadrature.points.size() == quadrature.weights.size(),
                 "quadrature_points and quadrature_weights must have the same positive length.");
  const auto fill = [&](double* result, Runner& runner) {
    compute_shapley_values(self, quadrature, table, result, runner);
  };
  return compute_array<double>({table.n_rows, table.n_columns, self.forest.outputs.n_stored_channels()}, n_threads,
                               fill);
}

Array<double> compute_block_impurities(const BoundExplainer& self, const py::handle& X, const BoundTargets& bound,
                                       const TreeMask& tree_mask, const Array<uint32_t>& block_of_row,
                                       size_t n_threads) {
  const RoutedRows rows{.forest = self.forest, .table = view_queries(self.forest, X)};
  const std::span blocks = as_span(block_of_row);
  check_argument(bound.targets.outputs == self.forest.outputs, "targets and the forest have different outputs.");
  check_argument(bound.targets.n_rows() == rows.table.n_rows && blocks.size() == rows.table.n_rows,
                 "X, targets and block_of_row must have the same number of rows.");
  const EvaluationSet evaluation{.rows = rows,
                                 .targets = bound.targets,
                                 .tree_mask = view_tree_mask(tree_mask, self.forest, rows.table),
                                 .block_of_row = blocks,
                                 .n_blocks = size_t{std::ranges::max(blocks)} + 1};
  const auto fill = [&](double* result, Runner& runner) {
    compute_corrected_impurity(self.node_weights, evaluation, result, runner);
  };
  return compute_array<double>({rows.table.n_columns, evaluation.n_blocks}, n_threads, fill);
}

Array<double> compute_permutation_sums(const Forest& forest, const py::handle& X, const py::handle& X_permuted,
                                       const Array<int32_t>& group_of_column, const TreeMask& tree_mask,
                                       size_t n_threads) {
  const Table table = view_queries(forest, X);
  const Table permuted_table = view_queries(forest, X_permuted);
  const std::span groups = as_span(group_of_column);
  check_argument(table.n_rows > 0 && permuted_table.n_rows == table.n_rows,
                 "X and X_permuted must have the same positive number of rows.");
  check_argument(groups.size() == table.n_columns, "group_of_column must have one value for each column of X.");
  const PermutationProblem problem{.table = table,
                                   .permuted_table = permuted_table,
                                   .group_of_column = groups,
                                   .n_groups = static_cast<size_t>(int64_t{std::ranges::max(groups)} + 1),
                                   .tree_mask = view_tree_mask(tree_mask, forest, table)};
  check_argument(problem.n_groups <= kMaxPermutationGroups, "group_of_column must be below MAX_PERMUTATION_GROUPS.");
  const auto fill = [&](double* result, Runner& runner) { sum_permutation_changes(forest, problem, result, runner); };
  return compute_array<double>({table.n_rows, problem.n_groups, forest.outputs.n_stored_channels()}, n_threads, fill);
}

}  // namespace

void bind_forest_explanation(py::module_& module) {
  py::class_<BoundWeights>(module, "ForestWeights")
      .def(py::init(&construct_from_training_set<ForestWeights>), "training_set"_a, "n_threads"_a)
      .def("compute_matrix", compute_matrix<BoundWeights>, "X"_a, "top_k"_a, "is_square"_a, "n_threads"_a)
      .def("compute_quantiles", compute_quantiles, "X"_a, "y"_a, "quantile_levels"_a, "n_threads"_a);
  py::class_<BoundProximities>(module, "Proximities")
      .def(py::init(&make_proximities), "forest"_a, "X"_a, "n_threads"_a)
      .def("compute_matrix", compute_matrix<BoundProximities>, "X"_a, "top_k"_a, "is_square"_a, "n_threads"_a);
  py::class_<BoundExplainer>(module, "TreeExplainer")
      .def(py::init(&construct_from_training_set<TreeExplainer>), "training_set"_a, "n_threads"_a)
      .def_readonly("tree_means", &TreeExplainer::tree_means)
      .def_readonly("max_path_columns", &TreeExplainer::max_path_columns)
      .def("compute_shapley_values", explain_rows, "X"_a, "quadrature_points"_a, "quadrature_weights"_a, "n_threads"_a)
      .def("compute_corrected_impurity", compute_block_impurities, "X"_a, "targets"_a, "tree_mask"_a, "block_of_row"_a,
           "n_threads"_a);
  module.attr("MAX_PERMUTATION_GROUPS") = kMaxPermutationGroups;
  module.def("sum_permutation_changes", compute_permutation_sums, "forest"_a, "X"_a, "X_permuted"_a,
             "group_of_column"_a, "tree_mask"_a, "n_threads"_a);
}

}  // namespace hedgerow::bindings
