// The predictions of a conditioned model.
#include "bindings/gp_model.hpp"
#include "gp/inference/normal_mixture.hpp"

namespace hedgerow::bindings {
namespace {

using namespace gp;
using namespace py::literals;

Queries to_queries(const GaussianProcessModel& model, const Array<double>& X, const Array<double>& trend_basis) {
  check_argument(
      get_extent(trend_basis, 0) == get_extent(X, 0) && get_extent(trend_basis, 1) == model.solver().n_trend_terms(),
      "trend_basis must have a row per point and a column per trend term.");
  return {.points = to_points(*model.kernel(), X), .trend_basis = to_matrix(trend_basis)};
}

// Returns the means and the variances, which are empty unless requested.
py::tuple predict_moments(const GaussianProcessModel& model, const Array<double>& X, const Array<double>& trend_basis,
                          bool return_variances, size_t n_threads) {
  const Queries queries = to_queries(model, X, trend_basis);
  Array<double> means(queries.points.n_rows);
  Array<double> variances(return_variances ? queries.points.n_rows : 0);
  double* mean_data = means.mutable_data();
  double* variance_data = return_variances ? variances.mutable_data() : nullptr;
  run_without_gil(
      n_threads, [&](Runner& runner) { model.get_kriging(runner).predict(queries, mean_data, variance_data, runner); });
  return py::make_tuple(means, variances);
}

py::tuple predict_covariance(const GaussianProcessModel& model, const Array<double>& X,
                             const Array<double>& trend_basis, size_t n_threads) {
  const Queries queries = to_queries(model, X, trend_basis);
  const size_t n_queries = queries.points.n_rows;
  Array<double> means(n_queries);
  Array<double> covariance({n_queries, n_queries});
  double* mean_data = means.mutable_data();
  const MatrixView view = view_transposed(covariance);
  run_without_gil(n_threads, [&](Runner& runner) {
    model.get_kriging(runner).predict_covariance(queries, mean_data, view, runner);
  });
  return py::make_tuple(means, covariance);
}

// Returns shape (rows of X, rows of Y). It is fastest if X is the smaller set.
Array<double> predict_cross_covariance(const GaussianProcessModel& model, const Array<double>& X,
                                       const Array<double>& X_trend_basis, const Array<double>& Y,
                                       const Array<double>& Y_trend_basis, size_t n_threads) {
  const Queries X_queries = to_queries(model, X, X_trend_basis);
  const Queries Y_queries = to_queries(model, Y, Y_trend_basis);
  Array<double> covariance({get_extent(X, 0), get_extent(Y, 0)});
  const MatrixView transposed = view_transposed(covariance);
  run_without_gil(n_threads, [&](Runner& runner) {
    model.get_kriging(runner).predict_cross_covariance(Y_queries, X_queries, transposed, runner);
  });
  return covariance;
}

// Returns the means, and errors of shape (n_samples, rows of X).
py::tuple sample_errors(const GaussianProcessModel& model, const Array<double>& X, const Array<double>& trend_basis,
                        size_t n_samples, uint64_t seed, size_t n_threads) {
  const Queries queries = to_queries(model, X, trend_basis);
  Array<double> means(queries.points.n_rows);
  Array<double> errors({n_samples, queries.points.n_rows});
  double* mean_data = means.mutable_data();
  const MatrixView transposed = view_transposed(errors);
  run_without_gil(n_threads, [&](Runner& runner) {
    model.get_kriging(runner).sample_errors(queries, seed, mean_data, transposed, runner);
  });
  return py::make_tuple(means, errors);
}

Array<double> predict_gradients(const GaussianProcessModel& model, const Array<double>& X, size_t n_threads) {
  const Points queries = to_points(*model.kernel(), X);
  Array<double> gradients({queries.n_rows, queries.n_columns});
  const MatrixView transposed = view_transposed(gradients);
  run_without_gil(n_threads,
                  [&](Runner& runner) { model.get_kriging(runner).predict_gradients(queries, transposed, runner); });
  return gradients;
}

// Returns a row of residuals and a row of their variances.
Array<double> compute_leave_one_out(const GaussianProcessModel& model, size_t n_threads) {
  const size_t n_points = model.solver().n_points();
  return compute_array<double>({2, n_points}, n_threads, [&](double* data, Runner& runner) {
    model.get_kriging(runner).compute_leave_one_out(data, data + n_points, runner);
  });
}

Array<double> get_trend_coefficients(const GaussianProcessModel& model) {
  return to_array(model.solver().trend_coefficients());
}

// The upper triangle U, where U' U is the precision of the coefficients. The entries below the diagonal are
// unspecified.
Array<double> get_trend_precision_factor(const GaussianProcessModel& model) {
  const size_t n_terms = model.solver().n_trend_terms();
  Array<double> factor({n_terms, n_terms});
  copy_matrix(model.solver().trend_precision_factor(), view_transposed(factor));
  return factor;
}

// Simple kriging of other targets at a model's points. The model must outlive it.
class SimpleKriging {
 public:
  // `targets` has a column per target.
  SimpleKriging(const GaussianProcessModel& model, const Array<double>& targets, size_t n_threads)
      : kernel_(*model.kernel()), n_targets_(get_extent(targets, 1)) {
    check_argument(get_extent(targets, 0) == model.solver().n_points() && n_targets_ > 0,
                   "targets must have a row per point, and at least one column.");
    Matrix columns = to_matrix(targets);
    interpolant_ = run_without_gil(
        n_threads, [&](Runner& runner) { return model.solver().create_interpolant(std::move(columns), runner); });
  }

  // Returns shape (n_targets, rows of X).
  Array<double> predict(const Array<double>& X, size_t n_threads) const {
    const Points queries = to_points(kernel_, X);
    Array<double> predictions({n_targets_, queries.n_rows});
    const MatrixView transposed = view_transposed(predictions);
    run_without_gil(n_threads, [&](Runner& runner) { interpolant_->predict(queries, transposed, nullptr, runner); });
    return predictions;
  }

 private:
  const Kernel& kernel_;
  size_t n_targets_;
  std::unique_ptr<Interpolant> interpolant_;
};

// The arrays have shape (n_rows, n_components), and the result (n_rows, n_scores). Without `weights`, all are equal.
Array<double> compute_mixture_quantiles(const Array<double>& means, const Array<double>& stds,
                                        const std::optional<Array<double>>& weights,
                                        const std::vector<double>& z_scores, size_t n_threads) {
  constexpr size_t kRowsPerTask = 256;
  constexpr double kNanosecondsPerComponent = 100;
  const size_t n_rows = get_extent(means, 0);
  const size_t n_components = get_extent(means, 1);
  check_argument(stds.size() == means.size() && (!weights || weights->size() == means.size()),
                 "stds and weights must have the shape of means.");
  const std::vector<double> equal_weights(n_components, 1.0 / n_components);
  const std::span<const double> all_means = as_span(means);
  const std::span<const double> all_stds = as_span(stds);
  const std::span<const double> all_weights = weights ? as_span(*weights) : equal_weights;
  const size_t weight_stride = weights ? n_components : 0;
  const double nanoseconds_per_row = kNanosecondsPerComponent * n_components * z_scores.size();
  return compute_array<double>({n_rows, z_scores.size()}, n_threads, [&](double* quantiles, Runner& runner) {
    runner.for_each_chunk(n_rows, kRowsPerTask, nanoseconds_per_row, [&](size_t first, size_t count, size_t) {
      for (size_t row = first; row < first + count; ++row) {
        const NormalMixture mixture{.means = all_means.subspan(row * n_components, n_components),
                                    .stds = all_stds.subspan(row * n_components, n_components),
                                    .weights = all_weights.subspan(row * weight_stride, n_components)};
        for (size_t k = 0; k < z_scores.size(); ++k)
          quantiles[row * z_scores.size() + k] = compute_mixture_quantile(mixture, z_scores[k]);
      }
    });
  });
}

}  // namespace

void bind_gp_prediction(py::module_& module, py::class_<GaussianProcessModel>& model_class) {
  module.def("compute_mixture_quantiles", compute_mixture_quantiles, "means"_a, "stds"_a, "weights"_a, "z_scores"_a,
             "n_threads"_a);
  py::class_<SimpleKriging>(module, "SimpleKriging", py::is_final())
      .def(py::init<const GaussianProcessModel&, const Array<double>&, size_t>(), py::keep_alive<1, 2>(), "model"_a,
           "targets"_a, "n_threads"_a)
      .def("predict", &SimpleKriging::predict, "X"_a, "n_threads"_a);
  model_class.def("get_trend_coefficients", get_trend_coefficients)
      .def("get_trend_precision_factor", get_trend_precision_factor)
      .def("predict", predict_moments, "X"_a, "trend_basis"_a, "return_variances"_a, "n_threads"_a)
      .def("predict_covariance", predict_covariance, "X"_a, "trend_basis"_a, "n_threads"_a)
      .def("predict_cross_covariance", predict_cross_covariance, "X"_a, "X_trend_basis"_a, "Y"_a, "Y_trend_basis"_a,
           "n_threads"_a)
      .def("predict_gradients", predict_gradients, "X"_a, "n_threads"_a)
      .def("sample_errors", sample_errors, "X"_a, "trend_basis"_a, "n_samples"_a, "seed"_a, "n_threads"_a)
      .def("compute_leave_one_out", compute_leave_one_out, "n_threads"_a);
}

}  // namespace hedgerow::bindings
