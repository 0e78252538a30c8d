// Observations, and the creation of a model with each solver.
#include <string_view>

#include "bindings/gp_model.hpp"
#include "gp/likelihoods/grouped.hpp"
#include "gp/likelihoods/registry.hpp"
#include "gp/neighbors/cluster_sample.hpp"
#include "gp/solvers/dense.hpp"
#include "gp/solvers/inducing.hpp"
#include "gp/solvers/state_space.hpp"
#include "gp/solvers/vecchia.hpp"
#include "support/blas_threads.hpp"

namespace hedgerow::bindings {
namespace {

using namespace gp;
using namespace py::literals;

using OptionalArray = std::optional<Array<double>>;
using SharedData = std::shared_ptr<OwnedObservations>;
using SharedKernel = std::shared_ptr<Kernel>;
using ModelPointer = std::unique_ptr<GaussianProcessModel>;

void* find_scipy_routine(const char* library, const char* name) {
  const py::module_ scipy_module = py::module_::import((std::string("scipy.linalg.cython_") + library).c_str());
  const auto capsule = scipy_module.attr("__pyx_capi__")[name].cast<py::capsule>();
  const std::string_view c_signature = capsule.name();
  if (c_signature.find(", int *") == std::string_view::npos) {
    throw py::import_error("hedgerow needs a SciPy whose BLAS takes 32-bit integers.");
  }
  return capsule.get_pointer();
}

// `accessors` has the addresses of the getter and the setter of each thread-local limit.
void configure_blas(size_t max_concurrent_calls, const std::vector<std::pair<uintptr_t, uintptr_t>>& accessors) {
  check_argument(max_concurrent_calls > 0, "max_concurrent_calls must be positive.");
  std::vector<ThreadLocalLimit> limits;
  for (const auto& [getter, setter] : accessors) {
    limits.push_back({reinterpret_cast<int (*)()>(getter), reinterpret_cast<void (*)(int)>(setter)});
  }
  configure_blas_threads(max_concurrent_calls, std::move(limits));
}

SharedData create_observations(const Array<double>& points, const Array<double>& trend_basis, const Array<double>& y,
                               const OptionalArray& replicate_counts, const OptionalArray& within_sum_squares,
                               const OptionalArray& noise_variances) {
  const size_t n_points = get_extent(points, 0);
  check_argument(
      n_points > 0 && n_points < INT32_MAX && as_span(y).size() == n_points && get_extent(trend_basis, 0) == n_points,
      "points, trend_basis and y must have the same positive number of rows.");
  std::vector<Array<double>> arrays{y};
  const auto retain_array = [&](const OptionalArray& array) {
    if (!array || array->size() == 0) return std::span<const double>();
    check_argument(as_span(*array).size() == n_points, "An optional array must be empty or have one value per point.");
    return as_span(arrays.emplace_back(*array));
  };
  Observations observations{.points = Points(to_matrix(points)),
                            .trend_basis = to_matrix(trend_basis),
                            .y = as_span(y),
                            .replicate_counts = retain_array(replicate_counts),
                            .within_sum_squares = retain_array(within_sum_squares),
                            .noise_variances = retain_array(noise_variances)};
  check_argument(observations.replicate_counts.size() == observations.within_sum_squares.size(),
                 "replicate_counts and within_sum_squares must be given together.");
  return std::make_shared<OwnedObservations>(OwnedObservations{std::move(arrays), std::move(observations)});
}

// `y` and `offsets` have a value per row. Point i has the rows [row_starts[i], row_starts[i + 1]).
void set_likelihood(OwnedObservations& data, const std::string& name, size_t n_parameters, const Array<double>& y,
                    const OptionalArray& offsets, const Array<uint32_t>& row_starts) {
  check_argument(!data.create_likelihood, "The likelihood is already set.");  // models point into its data
  std::vector<uint32_t> starts = to_vector(row_starts);
  check_argument(starts.size() == data.observations.size() + 1 && starts.front() == 0 &&
                     starts.back() == as_span(y).size() &&
                     std::ranges::adjacent_find(starts, std::greater_equal()) == starts.end(),
                 "row_starts must increase strictly from 0 to the size of y, with one interval per point.");
  std::vector<double> row_offsets = offsets ? to_vector(*offsets) : std::vector<double>();
  auto factory = [name, n_parameters, row_y = to_vector(y), row_offsets = std::move(row_offsets),
                  starts = std::move(starts)] {
    std::unique_ptr<Likelihood> likelihood =
        create_likelihood(name, {.y = row_y, .offsets = row_offsets, .n_parameters = n_parameters});
    const bool has_one_row_per_point = starts.size() == row_y.size() + 1;
    return has_one_row_per_point ? std::move(likelihood) : group_rows(std::move(likelihood), starts);
  };
  factory();  // throws now if the arguments are invalid
  data.create_likelihood = std::move(factory);
}

template <class ExactSolver>
ModelPointer create_exact_model(const SharedData& data, const SharedKernel& kernel) {
  const auto create_solver = [](const Kernel& solver_kernel, const Observations& observations) {
    return std::make_unique<ExactSolver>(solver_kernel, observations);
  };
  return std::make_unique<GaussianProcessModel>(data, kernel, create_solver);
}

ModelPointer create_inducing_model(const SharedData& data, const SharedKernel& kernel,
                                   const Array<double>& inducing_points) {
  check_argument(get_extent(inducing_points, 0) > 0, "inducing_points must have at least one row.");
  const auto points = std::make_shared<Points>(to_points(*kernel, inducing_points));
  const auto create_solver = [points](const Kernel& solver_kernel, const Observations& observations) {
    return std::make_unique<InducingSolver>(solver_kernel, observations, *points);
  };
  return std::make_unique<GaussianProcessModel>(data, kernel, create_solver);
}

ModelPointer create_vecchia_model(const SharedData& data, const SharedKernel& kernel,
                                  std::shared_ptr<const NeighborGraph> graph, size_t n_prediction_neighbors) {
  const auto is_valid_axis = [&](const MetricAxis& axis) { return axis.column < kernel->n_dimensions(); };
  check_argument(graph->size() == data->observations.size() && std::ranges::all_of(graph->metric().axes, is_valid_axis),
                 "graph must have the rows and columns of the observed points.");
  const auto create_solver = [graph, n_prediction_neighbors](const Kernel& solver_kernel,
                                                             const Observations& observations) {
    return std::make_unique<VecchiaSolver>(solver_kernel, observations, graph, n_prediction_neighbors);
  };
  return std::make_unique<GaussianProcessModel>(data, kernel, create_solver);
}

// Each row of `axes` has the fields of a MetricAxis, in order. Stored models contain this array.
NeighborMetric to_metric(const Array<double>& axes, size_t n_columns) {
  constexpr size_t kNumAxisFields = 5;
  check_argument(get_extent(axes, 0) > 0 && get_extent(axes, 1) == kNumAxisFields, "axes must have shape (n_axes, 5).");
  NeighborMetric metric;
  for (size_t i = 0; i < get_extent(axes, 0); ++i) {
    const double* fields = axes.data(i, 0);
    check_argument(fields[0] >= 0 && fields[0] < n_columns, "axes must refer to columns of points.");
    const MetricAxis axis{.column = static_cast<size_t>(fields[0]),
                          .center = fields[1],
                          .scale = fields[2],
                          .max_squared_distance = fields[3],
                          .period = fields[4]};
    check_argument(std::isfinite(axis.center) && std::isfinite(axis.scale) && axis.max_squared_distance >= 0 &&
                       axis.period < INFINITY,
                   "axes must have finite centers, scales and periods, and non-negative distance limits.");
    metric.axes.push_back(axis);
  }
  return metric;
}

std::shared_ptr<NeighborGraph> create_graph(const Array<double>& X, const Array<double>& axes, size_t n_neighbors,
                                            size_t n_threads) {
  check_argument(get_extent(X, 0) > 0, "points must have at least one row.");
  NeighborMetric metric = to_metric(axes, get_extent(X, 1));
  const Points points(to_matrix(X));
  return run_without_gil(n_threads, [&](Runner& runner) {
    return std::make_shared<NeighborGraph>(std::move(metric), points, n_neighbors, runner);
  });
}

Array<uint32_t> get_ordering(const NeighborGraph& graph) { return to_array(graph.ordering()); }

Array<uint32_t> get_neighborhood(const NeighborGraph& graph, size_t index) {
  return to_array(graph.get_neighborhood(index % graph.size()));
}

Array<uint32_t> sample_clusters(const Array<double>& X, size_t sample_size, uint64_t seed, size_t n_threads) {
  check_argument(sample_size > 0 && sample_size <= get_extent(X, 0),
                 "sample_size must be from 1 to the number of points.");
  const Points points(to_matrix(X));
  return to_array<uint32_t>(run_without_gil(
      n_threads, [&](Runner& runner) { return sample_neighbor_clusters(points, sample_size, seed, runner); }));
}

template <class SolverType>
SolverType& get_solver_as(const GaussianProcessModel& model) {
  auto* solver = dynamic_cast<SolverType*>(&model.solver());
  check_argument(solver != nullptr, "The model's solver does not support this method.");
  return *solver;
}

// A clone shares the data, and is not yet conditioned on any hyperparameters.
ModelPointer clone_with_kernel(const GaussianProcessModel& model, const SharedKernel& kernel) {
  return std::make_unique<GaussianProcessModel>(model.data(), kernel, model.solver_factory());
}

ModelPointer clone_with_prediction_neighbors(const GaussianProcessModel& model, size_t n_prediction_neighbors) {
  return create_vecchia_model(model.data(), model.kernel(), get_solver_as<VecchiaSolver>(model).graph(),
                              n_prediction_neighbors);
}

void reuse_factorization(GaussianProcessModel& model, const GaussianProcessModel& previous) {
  get_solver_as<DenseSolver>(model).reuse_factorization(get_solver_as<DenseSolver>(previous));
}

Array<double> compute_conditional_variances(const GaussianProcessModel& model, const std::vector<uint32_t>& rows,
                                            size_t n_neighbors, size_t n_threads) {
  const VecchiaSolver& solver = get_solver_as<VecchiaSolver>(model);
  check_argument(std::ranges::all_of(rows, [&](uint32_t row) { return row < solver.n_points(); }),
                 "rows must be less than the number of points.");
  return to_array<double>(run_without_gil(
      n_threads, [&](Runner& runner) { return solver.compute_conditional_variances(rows, n_neighbors, runner); }));
}

}  // namespace

void bind_gp(py::module_& module) {
  module.def("load_lapack", [] { lapack::load(find_scipy_routine); });
  module.def("configure_blas_threads", configure_blas, "max_concurrent_calls"_a, "accessors"_a);
  module.def("sample_neighbor_clusters", sample_clusters, "points"_a, "sample_size"_a, "seed"_a, "n_threads"_a);
  module.def("get_likelihood_names", get_likelihood_names);
  py::class_<NeighborGraph, std::shared_ptr<NeighborGraph>>(module, "NeighborGraph", py::is_final())
      .def(py::init(&create_graph), "points"_a, "axes"_a, "n_neighbors"_a, "n_threads"_a)
      .def("get_ordering", get_ordering)
      .def("get_neighborhood", get_neighborhood, "index"_a);
  py::class_<GaussianProcessModel> model_class(module, "GaussianProcessModel", py::is_final());
  model_class.def("clone_with_kernel", clone_with_kernel, "kernel"_a)
      .def("clone_with_prediction_neighbors", clone_with_prediction_neighbors, "n_prediction_neighbors"_a)
      .def("reuse_factorization", reuse_factorization, "previous"_a)
      .def("compute_conditional_variances", compute_conditional_variances, "rows"_a, "n_neighbors"_a, "n_threads"_a);
  py::class_<OwnedObservations, SharedData>(module, "Observations", py::is_final())
      .def(py::init(&create_observations), "points"_a, "trend_basis"_a, "y"_a, "replicate_counts"_a = py::none(),
           "within_sum_squares"_a = py::none(), "noise_variances"_a = py::none())
      .def("set_likelihood", set_likelihood, "name"_a, "n_parameters"_a, "y"_a, "offsets"_a, "row_starts"_a)
      .def("create_dense_model", create_exact_model<DenseSolver>, "kernel"_a)
      .def("create_state_space_model", create_exact_model<StateSpaceSolver>, "kernel"_a)
      .def("create_vecchia_model", create_vecchia_model, "kernel"_a, "graph"_a, "n_prediction_neighbors"_a)
      .def("create_inducing_model", create_inducing_model, "kernel"_a, "inducing_points"_a);
  bind_gp_fitting(module, model_class);
  bind_gp_prediction(module, model_class);
}

}  // namespace hedgerow::bindings
