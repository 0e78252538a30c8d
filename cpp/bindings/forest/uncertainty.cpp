// Local error models, and the sums of the infinitesimal jackknife.
#include <pybind11/native_enum.h>

#include "bindings/forest/inputs.hpp"
#include "forest/uncertainty/jackknife.hpp"
#include "forest/uncertainty/local_error_model.hpp"

namespace hedgerow::bindings {
namespace {

using namespace forest;
using namespace py::literals;
using BoundErrorModel = WithForestOwner<LocalErrorModel>;

// Returns the model, and the statistics of calibration_rows.
py::tuple fit_local_error_model(const BoundTrainingSet& bound, size_t output, const Array<double>& y,
                                const Array<double>& weights, const Array<double>& residuals, double max_error,
                                const Array<double>& quantile_levels, const Array<uint32_t>& calibration_rows,
                                size_t n_threads) {
  const TrainingSet& training_set = bound.training_set;
  const Outputs& outputs = training_set.targets.outputs;
  const size_t n_rows = training_set.n_rows();
  const RowErrors errors{.output = output,
                         .y = as_span(y),
                         .weights = as_span(weights),
                         .residuals = as_span(residuals),
                         .inverse_max_error = 1 / max_error};
  const std::span levels = as_span(quantile_levels);
  const std::span rows = as_span(calibration_rows);
  check_argument(!outputs.is_classification() && output < outputs.n_outputs, "output must index a real output.");
  check_argument(errors.y.size() == n_rows && errors.residuals.size() == n_rows,
                 "y and residuals must have one value for each training row.");
  check_argument(errors.weights.empty() || errors.weights.size() == n_rows,
                 "weights must be empty, or have one value for each training row.");
  check_argument(are_all_below(rows, n_rows), "calibration_rows must be indices of training rows.");
  Array<double> statistics({rows.size(), kFirstQuantile + levels.size()});
  auto model = construct_without_gil<LocalErrorModel>(bound.forest_owner, n_threads, training_set, errors, levels, rows,
                                                      statistics.mutable_data());
  return py::make_tuple(py::cast(std::move(model)), statistics);
}

Array<double> compute_statistics(const BoundErrorModel& self, const py::handle& X, size_t n_threads) {
  const Table table = view_queries(self.forest(), X);
  const auto fill = [&](double* result, Runner& runner) { self.compute_statistics(table, result, runner); };
  return compute_array<double>({table.n_rows, self.n_statistics()}, n_threads, fill);
}

MemberPredictions view_predictions(const Array<double>& predictions) {
  check_argument(predictions.ndim() == 2, "predictions must have the shape (n_members, n_queries).");
  return {
      .values = predictions.data(), .n_members = get_extent(predictions, 0), .n_queries = get_extent(predictions, 1)};
}

Array<double> make_count_gram(const py::handle& counts, double in_bag_bonus, double mean_score, size_t n_threads) {
  const Table table = view_table(counts);
  return compute_array<double>({table.n_columns, table.n_columns}, n_threads, [&](double* gram, Runner& runner) {
    compute_count_gram(table, in_bag_bonus, mean_score, gram, runner);
  });
}

Array<double> make_prediction_gram(const Array<double>& predictions, size_t n_threads) {
  const MemberPredictions view = view_predictions(predictions);
  const auto fill = [&](double* gram, Runner& runner) { compute_prediction_gram(view, gram, runner); };
  return compute_array<double>({view.n_members, view.n_members}, n_threads, fill);
}

// Returns (2, n_queries): the standard deviations, and the quadratic forms.
Array<double> make_quadratic_forms(const Array<double>& predictions, const Array<double>& gram, size_t n_threads) {
  const MemberPredictions view = view_predictions(predictions);
  check_argument(as_span(gram).size() == view.n_members * view.n_members,
                 "gram must have the shape (n_members, n_members).");
  return compute_array<double>({size_t{2}, view.n_queries}, n_threads, [&](double* result, Runner& runner) {
    compute_quadratic_forms(view, gram.data(), result, result + view.n_queries, runner);
  });
}

}  // namespace

void bind_forest_uncertainty(py::module_& module) {
  py::native_enum<LocalStatistic>(module, "LocalStatistic", "enum.IntEnum")
      .value("MEAN", kMean)
      .value("TREE_STD", kTreeStd)
      .value("TREE_COUNT", kTreeCount)
      .value("MEAN_ABSOLUTE_ERROR", kMeanAbsoluteError)
      .value("NEGATIVE_RMS_ERROR", kNegativeRmsError)
      .value("POSITIVE_RMS_ERROR", kPositiveRmsError)
      .value("FIRST_QUANTILE", kFirstQuantile)
      .finalize();
  py::class_<BoundErrorModel>(module, "LocalErrorModel")
      .def("compute_statistics", compute_statistics, "X"_a, "n_threads"_a);
  module.def("fit_local_error_model", fit_local_error_model, "training_set"_a, py::kw_only(), "output"_a, "y"_a,
             "weights"_a, "residuals"_a, "max_error"_a, "quantile_levels"_a, "calibration_rows"_a, "n_threads"_a);
  module.def("compute_count_gram", make_count_gram, "counts"_a, "in_bag_bonus"_a, "mean_score"_a, "n_threads"_a);
  module.def("compute_prediction_gram", make_prediction_gram, "predictions"_a, "n_threads"_a);
  module.def("compute_quadratic_forms", make_quadratic_forms, "predictions"_a, "gram"_a, "n_threads"_a);
}

}  // namespace hedgerow::bindings
