// Targets, row samplers and training sets.
#include "bindings/forest/inputs.hpp"

#include "forest/prediction/out_of_bag.hpp"

namespace hedgerow::bindings {
namespace {

using namespace forest;
using namespace py::literals;

BoundTargets make_targets(const Array<double>& y, std::vector<uint32_t> n_classes,
                          const std::optional<Array<double>>& weights, bool balance_each_tree, double scale) {
  check_argument(y.ndim() == 2 && y.size() > 0 && get_extent(y, 0) <= kMaxRows,
                 "y must have the shape (n_rows, n_outputs), with 1 to MAX_FOREST_ROWS rows.");
  const Targets targets{.outputs = {.n_outputs = get_extent(y, 1), .n_classes = std::move(n_classes)},
                        .y = as_span(y),
                        .weights = as_span(weights),
                        .balance_each_tree = balance_each_tree,
                        .scale = scale};
  check_argument(targets.weights.empty() || targets.weights.size() == targets.n_rows(),
                 "weights must be empty, or have one value for each row of y.");
  if (targets.outputs.is_classification()) {
    const auto n_channels = static_cast<double>(targets.outputs.n_channels());
    const auto is_channel = [n_channels](double value) { return value >= 0 && value < n_channels; };
    check_argument(targets.outputs.n_classes.size() == targets.outputs.n_outputs,
                   "n_classes must be empty, or have one value for each column of y.");
    check_argument(std::ranges::all_of(targets.y, is_channel), "y must be in [0, sum(n_classes)).");
  } else {
    check_argument(!balance_each_tree, "balance_each_tree requires n_classes.");
  }
  return {.y = y, .weights = weights, .targets = targets};
}

BoundSampler make_sampler(size_t n_rows, uint64_t seed, uint32_t n_draws, uint32_t n_units,
                          const std::optional<Array<uint32_t>>& unit_of_row, bool is_honest,
                          const std::optional<Array<float>>& retention) {
  const RowSampler sampler{.seed = seed,
                           .n_draws = n_draws,
                           .n_units = n_units,
                           .unit_of_row = as_span(unit_of_row),
                           .is_honest = is_honest,
                           .retention = as_span(retention)};
  check_argument(n_units > 0 && n_units <= n_rows, "n_units must be in [1, n_rows].");
  if (sampler.unit_of_row.empty()) {
    check_argument(n_units == n_rows, "n_units must equal n_rows if unit_of_row is empty.");
  } else {
    check_argument(sampler.unit_of_row.size() == n_rows && are_all_below(sampler.unit_of_row, size_t{n_units} + 1),
                   "unit_of_row must have a value in [0, n_units] for each row.");
  }
  const auto is_probability = [](float value) { return value > 0 && value <= 1; };
  check_argument(sampler.retention.empty() ||
                     (sampler.retention.size() == n_rows && std::ranges::all_of(sampler.retention, is_probability)),
                 "retention must be empty, or have a probability in (0, 1] for each row.");
  return {.n_rows = n_rows, .unit_of_row = unit_of_row, .retention = retention, .sampler = sampler};
}

Array<uint32_t> draw_counts(const BoundSampler& self, size_t first_tree, size_t end_tree, size_t n_threads) {
  check_argument(first_tree <= end_tree, "first_tree must not exceed end_tree.");
  const size_t n_trees = end_tree - first_tree;
  return compute_array<uint32_t>({n_trees, self.n_rows}, n_threads, [&](uint32_t* counts, Runner& runner) {
    runner.for_each(n_trees, 2.0 * n_trees * self.n_rows, [&](size_t i, size_t) {
      self.sampler.draw_counts(first_tree + i, {counts + i * self.n_rows, self.n_rows});
    });
  });
}

BoundTrainingSet make_training_set(const Forest& forest, const BoundTargets& targets, const BoundSampler& sampler,
                                   const py::object& X, const std::optional<py::array>& leaf_indices) {
  check_argument(X.is_none() == leaf_indices.has_value(), "Exactly one of X and leaf_indices is required.");
  const py::object source = leaf_indices ? leaf_indices->attr("T") : X;
  Table table = leaf_indices ? view_table(source) : view_queries(forest, source);
  check_argument(!leaf_indices || table.n_columns == forest.trees.size(),
                 "leaf_indices must have a row for each tree.");
  check_argument(targets.targets.outputs == forest.outputs, "targets and the forest have different outputs.");
  check_argument(targets.targets.n_rows() == table.n_rows && sampler.n_rows == table.n_rows,
                 "targets, sampler and the training rows must have the same number of rows.");
  return {.forest_owner = get_owner(forest),
          .other_owners = py::make_tuple(source, get_owner(targets), get_owner(sampler)),
          .training_set = {
              .rows = {.forest = forest, .table = std::move(table), .is_leaf_table = leaf_indices.has_value()},
              .targets = targets.targets,
              .sampler = sampler.sampler,
          }};
}

Array<double> predict_training_rows(const BoundTrainingSet& self, size_t n_threads) {
  const TrainingSet& training_set = self.training_set;
  return compute_array<double>(
      {training_set.n_rows(), training_set.forest().outputs.n_channels()}, n_threads,
      [&](double* result, Runner& runner) { predict_out_of_bag(training_set, result, runner); });
}

Array<double> compute_out_of_bag_errors(const BoundTrainingSet& self, const Array<double>& y, size_t n_threads) {
  const std::span values = as_span(y);
  check_argument(values.size() == self.training_set.targets.y.size(), "y must have the shape of the targets.");
  return to_array<double>(run_without_gil(
      n_threads, [&](Runner& runner) { return compute_error_curve(self.training_set, values, runner); }));
}

Array<double> gather_training_values(const BoundTrainingSet& self, const Array<uint32_t>& rows,
                                     const Array<uint32_t>& channels, size_t n_threads) {
  const TrainingSet& training_set = self.training_set;
  check_argument(rows.size() == channels.size(), "rows and channels must have the same length.");
  check_argument(are_all_below(as_span(rows), training_set.n_rows()), "rows must be indices of training rows.");
  return compute_array<double>(
      {training_set.forest().trees.size(), as_span(rows).size()}, n_threads, [&](double* result, Runner& runner) {
        gather_leaf_values(training_set.rows, as_span(rows), as_span(channels), result, runner);
      });
}

// Concatenates the trees' totals, in the order of NodeArrays.
template <class T, NodeTotals (*ComputeTotals)(const TrainingSet&, Runner&)>
Array<T> compute_flat_totals(const BoundTrainingSet& self, size_t n_threads) {
  size_t n_nodes = 0;
  for (const Tree& tree : self.training_set.forest().trees) n_nodes += tree.nodes.size();
  return compute_array<T>({n_nodes}, n_threads, [&](T* result, Runner& runner) {
    for (const std::vector<double>& totals : ComputeTotals(self.training_set, runner)) {
      for (const double total : totals) *result++ = static_cast<T>(total);
    }
  });
}

}  // namespace

void bind_forest_inputs(py::module_& module) {
  py::class_<BoundTargets>(module, "Targets")
      .def(py::init(&make_targets), "y"_a, py::kw_only(), "n_classes"_a = py::tuple(), "weights"_a = py::none(),
           "balance_each_tree"_a = false, "scale"_a = 1.0);
  py::class_<BoundSampler>(module, "RowSampler")
      .def(py::init(&make_sampler), py::kw_only(), "n_rows"_a, "seed"_a, "n_draws"_a, "n_units"_a,
           "unit_of_row"_a = py::none(), "is_honest"_a = false, "retention"_a = py::none())
      .def("draw_counts", draw_counts, "first_tree"_a, "end_tree"_a, "n_threads"_a);
  py::class_<BoundTrainingSet>(module, "TrainingSet")
      .def(py::init(&make_training_set), "forest"_a, "targets"_a, "sampler"_a, py::kw_only(), "X"_a = py::none(),
           "leaf_indices"_a = py::none())
      .def("predict_out_of_bag", predict_training_rows, "n_threads"_a)
      .def("compute_error_curve", compute_out_of_bag_errors, "y"_a, "n_threads"_a)
      .def("gather_leaf_values", gather_training_values, "rows"_a, "channels"_a, "n_threads"_a)
      .def("compute_node_weights", compute_flat_totals<double, compute_node_weights>, "n_threads"_a)
      .def("count_node_samples", compute_flat_totals<int64_t, count_node_samples>, "n_threads"_a);
}

}  // namespace hedgerow::bindings
