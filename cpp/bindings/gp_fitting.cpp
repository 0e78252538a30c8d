// Evaluation, maximization and sampling of a model's marginal likelihood.
#include <array>
#include <cmath>

#include "bindings/gp_model.hpp"
#include "gp/optimization/multistart.hpp"
#include "gp/optimization/sampler.hpp"

namespace hedgerow::bindings {
namespace {

using namespace gp;
using namespace py::literals;

struct HyperparameterFit {
  std::vector<double> values;
  double scale;           // MarginalLikelihood::scale
  double log_likelihood;  // MarginalLikelihood::plugin_value
};

// log_prior(log_value) returns the fields of a LogPriorDensity. The engine never copies it, which would need the GIL.
FreeParameter create_free_parameter(size_t index, double log_lower, double log_upper, double box_cox_power,
                                    double log_prior_median, double prior_scale, const py::object& log_prior) {
  FreeParameter parameter{.index = index,
                          .domain = {.log_lower = log_lower, .log_upper = log_upper, .box_cox_power = box_cox_power},
                          .log_prior_median = log_prior_median,
                          .prior_scale = prior_scale};
  if (log_prior.is_none()) return parameter;
  parameter.custom_log_prior = [log_prior](double log_value) {
    const py::gil_scoped_acquire acquire_gil;
    const auto [value, gradient, curvature] = log_prior(log_value).cast<std::array<double, 3>>();
    return LogPriorDensity{.value = value, .gradient = gradient, .curvature = curvature};
  };
  return parameter;
}

HyperparameterSpace create_space(std::vector<double> values, std::vector<FreeParameter> free_parameters,
                                 bool profile_scale, bool integrate_trend, double jitter) {
  for (const FreeParameter& parameter : free_parameters) {
    check_argument(parameter.index < values.size(), "A free parameter's index must be less than the size of values.");
  }
  return {.values = std::move(values),
          .free_parameters = std::move(free_parameters),
          .likelihood_options = {.profile_scale = profile_scale, .integrate_trend = integrate_trend, .jitter = jitter}};
}

void check_starts(const StartingPoints& starts, const HyperparameterSpace& space) {
  const auto has_valid_size = [&](const std::vector<double>& start) {
    return start.size() == space.free_parameters.size();
  };
  check_argument(!starts.empty() && std::ranges::all_of(starts, has_valid_size),
                 "There must be at least one start, and each must have one value per free parameter.");
}

// Returns the log likelihood of the covariance that is `scale` times that of the hyperparameters.
double condition_model(GaussianProcessModel& model, const std::vector<double>& hyperparameters, double scale,
                       double jitter, size_t n_threads) {
  const auto likelihood = model.get_marginal_likelihood(hyperparameters.size(), {.jitter = jitter, .scale = scale});
  return run_without_gil(n_threads, [&](Runner& runner) { return likelihood->evaluate(hyperparameters, runner); });
}

// Returns the value, the gradient and the flattened curvature. The last two are empty if the value is not finite.
py::tuple compute_likelihood_derivatives(GaussianProcessModel& model, const std::vector<double>& hyperparameters,
                                         bool profile_scale, bool integrate_trend, double jitter, size_t n_threads) {
  const MarginalLikelihoodOptions options{
      .profile_scale = profile_scale, .integrate_trend = integrate_trend, .jitter = jitter};
  const auto likelihood = model.get_marginal_likelihood(hyperparameters.size(), options);
  double value = 0;
  ObjectiveDerivatives derivatives;
  run_without_gil(n_threads, [&](Runner& runner) {
    value = likelihood->evaluate(hyperparameters, runner);
    if (std::isfinite(value)) derivatives = likelihood->differentiate(DerivativeOrder::kCurvature, runner);
  });
  return py::make_tuple(value, to_array<double>(derivatives.gradient), to_array<double>(derivatives.curvature));
}

std::vector<LocalOptimum> maximize_model_from_each_start(const GaussianProcessModel& model,
                                                         const HyperparameterSpace& space, const StartingPoints& starts,
                                                         const OptimizerOptions& options, size_t n_threads,
                                                         const py::object& report_progress) {
  check_starts(starts, space);
  const auto create_likelihood =
      model.create_marginal_likelihood_factory(space.values.size(), space.likelihood_options);
  const auto work = [&](Runner& runner) {
    return maximize_from_each_start(create_likelihood, space, starts, options, runner);
  };
  return run_without_gil(n_threads, work, report_progress);
}

// Leaves the model conditioned on the optimum.
HyperparameterFit maximize_model_from_best_start(GaussianProcessModel& model, const HyperparameterSpace& space,
                                                 const StartingPoints& starts, const OptimizerOptions& options,
                                                 size_t n_threads, const py::object& report_progress) {
  check_starts(starts, space);
  const auto likelihood = model.get_marginal_likelihood(space.values.size(), space.likelihood_options);
  const auto work = [&](Runner& runner) {
    LogPosterior posterior(*likelihood, space, runner);
    maximize_from_best_start(posterior, starts, options);
    return posterior.get_estimate();
  };
  const HyperparameterEstimate estimate = run_without_gil(n_threads, work, report_progress);
  return {.values = estimate.values, .scale = estimate.scale, .log_likelihood = likelihood->plugin_value()};
}

// Returns shape (n_chains, n_draws, n_hyperparameters + 1). The last value of each draw is its scale.
Array<double> sample_model_hyperparameters(const GaussianProcessModel& model, const HyperparameterSpace& space,
                                           const std::vector<double>& mode, const SamplerOptions& options,
                                           size_t n_threads, const py::object& report_progress) {
  check_starts({mode}, space);
  const auto create_likelihood =
      model.create_marginal_likelihood_factory(space.values.size(), space.likelihood_options);
  const auto work = [&](Runner& runner) {
    return sample_hyperparameters(create_likelihood, space, mode, options, runner);
  };
  const std::vector<HyperparameterEstimate> draws = run_without_gil(n_threads, work, report_progress);
  Array<double> result({options.n_chains, options.n_draws, space.values.size() + 1});
  double* destination = result.mutable_data();
  for (const HyperparameterEstimate& draw : draws) {
    destination = std::ranges::copy(draw.values, destination).out;
    *destination++ = draw.scale;
  }
  return result;
}

// Returns the targets and their noise variances, at the hyperparameters last evaluated.
py::tuple compute_pseudo_observations(GaussianProcessModel& model, bool refine, size_t n_threads) {
  LaplaceApproximation* laplace = model.laplace();
  check_argument(laplace != nullptr, "The model must first be evaluated with a non-Gaussian likelihood.");
  if (refine) run_without_gil(n_threads, [&](Runner& runner) { laplace->refine_sites(runner); });
  return py::make_tuple(to_array(laplace->pseudo_targets()), to_array(laplace->pseudo_noise_variances()));
}

void bind_option_structs(py::module_& module) {
  py::class_<FreeParameter>(module, "FreeParameter", py::is_final())
      .def(py::init(&create_free_parameter), py::kw_only(), "index"_a, "log_lower"_a, "log_upper"_a, "box_cox_power"_a,
           "log_prior_median"_a, "prior_scale"_a, "log_prior"_a = py::none())
      .def_readonly("index", &FreeParameter::index)
      .def_property_readonly("log_lower", [](const FreeParameter& self) { return self.domain.log_lower; })
      .def_property_readonly("log_upper", [](const FreeParameter& self) { return self.domain.log_upper; })
      .def_property_readonly("box_cox_power", [](const FreeParameter& self) { return self.domain.box_cox_power; })
      .def_readonly("log_prior_median", &FreeParameter::log_prior_median)
      .def_readonly("prior_scale", &FreeParameter::prior_scale)
      .def_property_readonly("has_custom_prior",
                             [](const FreeParameter& self) { return self.custom_log_prior != nullptr; });
  py::class_<HyperparameterSpace>(module, "HyperparameterSpace", py::is_final())
      .def(py::init(&create_space), py::kw_only(), "values"_a, "free_parameters"_a, "profile_scale"_a = false,
           "integrate_trend"_a = false, "jitter"_a = 0.0);
  py::class_<OptimizerOptions>(module, "OptimizerOptions", py::is_final())
      .def(py::init<double, double, double>(), py::kw_only(), "initial_radius"_a, "tolerance"_a,
           "min_objective_value"_a = -HUGE_VAL)
      .def_readonly("initial_radius", &OptimizerOptions::initial_radius)
      .def_readonly("tolerance", &OptimizerOptions::tolerance)
      .def_readonly("min_objective_value", &OptimizerOptions::min_objective_value);
  py::class_<SamplerOptions>(module, "SamplerOptions", py::is_final())
      .def(py::init<size_t, size_t, size_t, bool, uint64_t>(), py::kw_only(), "n_chains"_a, "n_warmup"_a, "n_draws"_a,
           "use_gradients"_a, "seed"_a);
}

void bind_result_structs(py::module_& module) {
  py::class_<LocalOptimum>(module, "LocalOptimum", py::is_final())
      .def_readonly("log_parameters", &LocalOptimum::log_parameters)
      .def_readonly("objective_value", &LocalOptimum::objective_value);
  py::class_<HyperparameterFit>(module, "HyperparameterFit", py::is_final())
      .def_readonly("values", &HyperparameterFit::values)
      .def_readonly("scale", &HyperparameterFit::scale)
      .def_readonly("log_likelihood", &HyperparameterFit::log_likelihood);
}

}  // namespace

void bind_gp_fitting(py::module_& module, py::class_<GaussianProcessModel>& model_class) {
  bind_option_structs(module);
  bind_result_structs(module);
  model_class.def("condition", condition_model, "hyperparameters"_a, "scale"_a, "jitter"_a, "n_threads"_a)
      .def("compute_likelihood_derivatives", compute_likelihood_derivatives, "hyperparameters"_a, "profile_scale"_a,
           "integrate_trend"_a, "jitter"_a, "n_threads"_a)
      .def("maximize_from_each_start", maximize_model_from_each_start, "space"_a, "starts"_a, "options"_a,
           "n_threads"_a, "report_progress"_a = py::none())
      .def("maximize_from_best_start", maximize_model_from_best_start, "space"_a, "starts"_a, "options"_a,
           "n_threads"_a, "report_progress"_a = py::none())
      .def("sample_hyperparameters", sample_model_hyperparameters, "space"_a, "mode"_a, "options"_a, "n_threads"_a,
           "report_progress"_a = py::none())
      .def("compute_pseudo_observations", compute_pseudo_observations, "refine"_a, "n_threads"_a);
}

}  // namespace hedgerow::bindings
