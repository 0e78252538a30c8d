// Prepared tables, tasks, tree parameters, and the functions that create forests.
#include "forest/fit.hpp"

#include <pybind11/native_enum.h>

#include "bindings/forest/inputs.hpp"
#include "forest/random_partitions.hpp"

namespace hedgerow::bindings {
namespace {

using namespace forest;
using namespace py::literals;

struct BoundTable {
  py::object X;
  PreparedTable table;

  BoundTable(py::object owner, Table view, std::vector<KeyEncoding> encodings)
      : X(std::move(owner)), table(std::move(view), std::move(encodings)) {}
};

struct BoundTask {
  py::object owner;  // of the arrays that the task views
  ForestTask task;
};

std::unique_ptr<BoundTable> prepare_table(const py::object& X, const std::vector<uint32_t>& categorical_columns,
                                          const Forest* initial_forest,
                                          const std::optional<Array<KeyEncoding>>& key_encodings) {
  check_argument(!initial_forest || !key_encodings, "At most one of initial_forest and key_encodings is allowed.");
  Table table = view_table(X);
  std::vector<KeyEncoding> encodings =
      key_encodings ? to_vector(*key_encodings) : infer_key_encodings(table, categorical_columns);
  if (initial_forest) copy_used_encodings(*initial_forest, encodings);
  return std::make_unique<BoundTable>(X, std::move(table), std::move(encodings));
}

BoundTask make_task(const BoundTargets& targets, Criterion criterion) {
  return {.owner = get_owner(targets), .task = make_supervised_task(targets.targets, criterion)};
}

TreeParameters make_parameters(size_t max_tree_features, size_t max_features, SplitterKind splitter,
                               std::optional<size_t> max_depth, std::optional<size_t> max_leaf_nodes,
                               size_t min_samples_split, size_t min_samples_leaf, double min_weight_fraction_leaf,
                               double min_impurity_decrease, double ccp_alpha, std::vector<int8_t> monotonic_cst) {
  check_argument(max_features > 0 && max_features <= max_tree_features,
                 "max_features must be in [1, max_tree_features].");
  check_argument(min_samples_leaf > 0 && min_samples_leaf <= UINT32_MAX, "min_samples_leaf must be in [1, 2^32).");
  check_argument(max_leaf_nodes != size_t{0}, "max_leaf_nodes must be positive or None.");
  return {.splitter = splitter,
          .max_tree_features = max_tree_features,
          .max_features = max_features,
          .max_depth = max_depth.value_or(kNoLimit),
          .max_leaf_nodes = max_leaf_nodes.value_or(kNoLimit),
          .min_samples_split = std::max(min_samples_split, 2 * min_samples_leaf),
          .min_samples_leaf = min_samples_leaf,
          .min_weight_fraction_leaf = min_weight_fraction_leaf,
          .min_impurity_decrease = min_impurity_decrease,
          .ccp_alpha = ccp_alpha,
          .monotonic_cst = std::move(monotonic_cst)};
}

void check_initial_forest(const Forest& forest, const PreparedTable& table, const Targets& targets, size_t n_trees) {
  check_argument(n_trees >= forest.trees.size(), "n_trees must be at least the number of trees in initial_forest.");
  check_argument(forest.outputs == targets.outputs, "initial_forest and the task have different outputs.");
  std::vector<KeyEncoding> encodings = table.encodings();
  copy_used_encodings(forest, encodings);
  check_argument(encodings == table.encodings(), "table must be prepared with the same initial_forest.");
}

Forest run_fit(const BoundTable& bound_table, const BoundTask& bound_task, const BoundSampler& bound_sampler,
               const TreeParameters& parameters, size_t n_trees, size_t n_threads, size_t tree_offset,
               const Forest* initial_forest, const py::object& report_progress) {
  const PreparedTable& table = bound_table.table;
  const Targets& targets = bound_task.task.targets;
  check_argument(targets.n_rows() == table.n_rows() && bound_sampler.n_rows == table.n_rows(),
                 "table, task and sampler must have the same number of rows.");
  check_argument(parameters.max_tree_features <= table.n_columns(),
                 "max_tree_features must not exceed the number of columns.");
  check_argument(parameters.monotonic_cst.empty() ||
                     (parameters.monotonic_cst.size() == table.n_columns() && targets.outputs.is_scalar()),
                 "monotonic_cst requires a value for each column, and one output of real values or two classes.");
  if (initial_forest) check_initial_forest(*initial_forest, table, targets, n_trees);
  const auto fit = [&](Runner& runner) {
    const FitContext context{.table = table,
                             .task = bound_task.task,
                             .sampler = bound_sampler.sampler,
                             .parameters = parameters,
                             .runner = runner};
    return fit_forest(context, n_trees, tree_offset, initial_forest ? initial_forest->trees : std::vector<Tree>());
  };
  return run_without_gil(n_threads, fit, report_progress);
}

Forest build_partitions(const Array<double>& X, const BoundSampler& sampler, size_t n_outputs, size_t n_trees,
                        size_t depth, bool is_centered, size_t n_threads) {
  constexpr size_t kMaxDepth = 64;  // bounds the recursion
  const DesignMatrix points{.data = X.data(), .n_rows = get_extent(X, 0), .n_features = get_extent(X, 1)};
  check_argument(points.n_features > 0 && points.n_rows == sampler.n_rows,
                 "X must have at least one column, and the sampler's number of rows.");
  check_argument(depth <= kMaxDepth && points.n_rows * depth <= kMaxRows,
                 "The partitions would be too large: depth must be at most 64, and n_rows * depth at most 2^27.");
  const PartitionParameters parameters{
      .n_outputs = n_outputs, .n_trees = n_trees, .depth = depth, .is_centered = is_centered};
  return run_without_gil(
      n_threads, [&](Runner& runner) { return build_random_partitions(points, sampler.sampler, parameters, runner); });
}

void bind_enums(py::module_& module) {
  py::native_enum<Criterion> criterion(module, "Criterion", "enum.Enum");
#define HEDGEROW_BIND_CRITERION(name, python_name) criterion.value(#python_name, Criterion::k##name);
  HEDGEROW_FOR_EACH_CRITERION(HEDGEROW_BIND_CRITERION)
#undef HEDGEROW_BIND_CRITERION
  criterion.finalize();
  py::native_enum<SplitterKind>(module, "SplitterKind", "enum.Enum")
      .value("BEST", SplitterKind::kBest)
      .value("RANDOM", SplitterKind::kRandom)
      .finalize();
}

}  // namespace

void bind_forest_fit(py::module_& module) {
  bind_enums(module);
  py::class_<BoundTable>(module, "PreparedTable")
      .def(py::init(&prepare_table), "X"_a, py::kw_only(), "categorical_columns"_a = py::tuple(),
           "initial_forest"_a = py::none(), "key_encodings"_a = py::none())
      .def_property_readonly("n_rows", [](const BoundTable& self) { return self.table.n_rows(); })
      .def_property_readonly("n_columns", [](const BoundTable& self) { return self.table.n_columns(); });
  py::class_<BoundTask>(module, "ForestTask").def(py::init(&make_task), "targets"_a, "criterion"_a);
  py::class_<TreeParameters>(module, "TreeParameters")
      .def(py::init(&make_parameters), py::kw_only(), "max_tree_features"_a, "max_features"_a,
           "splitter"_a = SplitterKind::kBest, "max_depth"_a = py::none(), "max_leaf_nodes"_a = py::none(),
           "min_samples_split"_a = 2, "min_samples_leaf"_a = 1, "min_weight_fraction_leaf"_a = 0.0,
           "min_impurity_decrease"_a = 0.0, "ccp_alpha"_a = 0.0, "monotonic_cst"_a = py::tuple());
  module.def("fit_forest", run_fit, "table"_a, "task"_a, "sampler"_a, "parameters"_a, py::kw_only(), "n_trees"_a,
             "n_threads"_a, "tree_offset"_a = 0, "initial_forest"_a = py::none(), "report_progress"_a = py::none());
  module.def("build_random_partitions", build_partitions, "X"_a, "sampler"_a, py::kw_only(), "n_outputs"_a, "n_trees"_a,
             "depth"_a, "is_centered"_a, "n_threads"_a);
}

}  // namespace hedgerow::bindings
