#include "gp/inference/laplace.hpp"

#include <cmath>

#include "gp/inference/kriging.hpp"

namespace hedgerow::gp {
namespace {

// The Newton decrement is the sum of W (the step in f)^2. The error of the log determinant is about its square root.
constexpr double kDecrementTolerance = 1e-7;
// The remaining constants are heuristic limits.
constexpr double kStalledDecrement = 1e-2;  // a smaller step without improvement is limited by rounding
constexpr int kMaxNewtonSteps = 100;
constexpr int kMaxStepHalvings = 30;

constexpr int kMaxRefinementIterations = 40;
constexpr double kRefinementTolerance = 1e-3;
constexpr double kInitialRefinementStep = 0.8;
constexpr double kRefinementStepDecay = 0.6;
constexpr double kMinRefinementStep = 0.1;
constexpr double kMinCavityVariance = 1e-12;

}  // namespace

LaplaceApproximation::LaplaceApproximation(const Observations& observations, std::unique_ptr<Likelihood> likelihood,
                                           const SolverFactory& create_solver)
    : sites_(observations.size(), 2),
      pseudo_observations_{.points = Points(clone_matrix(observations.points)),
                           .trend_basis = clone_matrix(observations.trend_basis),
                           .y = {sites_.column(0), n_points()},
                           .noise_variances = {sites_.column(1), n_points()}},
      likelihood_(std::move(likelihood)),
      solver_(create_solver(pseudo_observations_)) {}

void LaplaceApproximation::linearize_at(std::span<const double> f) {
  for (size_t i = 0; i < n_points(); ++i) {
    const LogDensity density = likelihood_->evaluate(i, f[i]);
    get_noise_variance(i) = 1 / std::max(density.precision, kMinPrecision);
    get_target(i) = f[i] + density.gradient * get_noise_variance(i);
  }
}

// The latent function includes the kernel's white noise, which a solver counts as part of the nugget.
void LaplaceApproximation::solve_pseudo_regression(LatentState& state, double* variances, Runner& runner) const {
  const Matrix columns = solver_->compute_residual_columns(variances != nullptr);
  const Matrix fitted = clone_matrix(columns);
  const auto interpolant = solver_->create_interpolant(clone_matrix(columns), runner);
  interpolant->predict_at_observations(pseudo_observations_.points, fitted, variances, runner);
  state.f.resize(n_points());
  state.alpha.resize(n_points());
  for (size_t i = 0; i < n_points(); ++i) {
    const double nugget = solver_->get_nugget(i);
    const double noise_variance = get_noise_variance(i);
    state.alpha[i] = (columns(i, 0) - fitted(i, 0)) / nugget;
    state.f[i] = get_target(i) - noise_variance * state.alpha[i];
    if (!variances) continue;
    for (size_t k = 1; k < columns.n_columns; ++k) variances[i] += std::pow(columns(i, k) - fitted(i, k), 2);
    const double noise_fraction = noise_variance / nugget;
    variances[i] = noise_fraction * (nugget - noise_variance + noise_fraction * variances[i]);
  }
}

double LaplaceApproximation::compute_log_posterior(const LatentState& state) const {
  // With an intercept, alpha sums to 0, so subtracting a constant from f only reduces the rounding error.
  const double offset = solver_->n_trend_terms() > 0 ? state.f[0] : 0;
  double sum = 0;
  for (size_t i = 0; i < n_points(); ++i) {
    sum += likelihood_->evaluate(i, state.f[i]).value - state.alpha[i] * (state.f[i] - offset) / 2;
  }
  return sum;
}

// Halves the step from `current` until `proposal` is an improvement.
void LaplaceApproximation::backtrack(const LatentState& current, LatentState& proposal) const {
  for (int halving = 0; halving < kMaxStepHalvings && !(proposal.log_posterior > current.log_posterior); ++halving) {
    for (size_t i = 0; i < n_points(); ++i) {
      proposal.f[i] = (proposal.f[i] + current.f[i]) / 2;
      proposal.alpha[i] = (proposal.alpha[i] + current.alpha[i]) / 2;
    }
    proposal.log_posterior = compute_log_posterior(proposal);
  }
}

// The first step linearizes at the previous mode. That mode's alpha belongs to other hyperparameters, so its log
// posterior is unknown, and the step is compared with a constant function.
std::optional<Factorization> LaplaceApproximation::find_mode(Runner& runner) {
  const double constant = solver_->n_trend_terms() > 0 ? likelihood_->estimate_constant_latent() : 0;
  LatentState current{.f = std::vector(n_points(), constant), .alpha = std::vector(n_points(), 0.0)};
  current.log_posterior = compute_log_posterior(current);
  std::vector<double> expansion_point = mode_.f;
  for (size_t i = expansion_point.size(); i < n_points(); ++i)
    expansion_point.push_back(likelihood_->estimate_latent(i));

  LatentState proposal;
  for (int step = 0; step < kMaxNewtonSteps; ++step) {
    linearize_at(expansion_point);
    const std::optional<Factorization> factorization = solver_->factorize(covariance_parameters_, runner);
    if (!factorization) break;
    solve_pseudo_regression(proposal, nullptr, runner);
    proposal.log_posterior = compute_log_posterior(proposal);

    double decrement = 0;
    for (size_t i = 0; i < n_points(); ++i) {
      decrement += std::pow(proposal.f[i] - expansion_point[i], 2) / get_noise_variance(i);
    }
    const bool is_stalled =
        step > 0 && decrement < kStalledDecrement && proposal.log_posterior <= current.log_posterior;
    if (decrement < kDecrementTolerance || is_stalled) {
      mode_ = std::move(proposal);
      return factorization;
    }

    backtrack(current, proposal);
    if (proposal.log_posterior > current.log_posterior) {
      std::swap(current, proposal);
    } else if (step > 0) {
      break;
    }
    expansion_point = current.f;
  }
  return std::nullopt;
}

double LaplaceApproximation::evaluate(std::span<const double> hyperparameters, Runner& runner) {
  const size_t n_kernel = solver_->kernel().n_parameters();
  const size_t n_likelihood = likelihood_->n_parameters();
  if (hyperparameters.size() != n_kernel + n_likelihood + 1) {
    throw std::invalid_argument("hyperparameters must have the kernel's parameters, the likelihood's, and the noise.");
  }
  covariance_parameters_.kernel_parameters.assign(hyperparameters.begin(), hyperparameters.begin() + n_kernel);
  likelihood_->set_parameters(hyperparameters.subspan(n_kernel, n_likelihood));
  const std::optional<Factorization> factorization = find_mode(runner);
  if (!factorization) {
    plugin_value_ = -INFINITY;
    return plugin_value_;
  }
  const double noise_log_determinant = sum_logs(pseudo_noise_variances().data(), n_points());
  plugin_value_ = mode_.log_posterior - (factorization->log_determinant - noise_log_determinant) / 2;
  return plugin_value_ - factorization->trend_log_determinant / 2;
}

// The mode depends on the hyperparameters, and the log determinant term has the gradient s = -variance (dW/df) / 2 in
// it. Let N be the noise variances. A kernel parameter changes the mode by N P D alpha. A likelihood parameter changes
// z by v = N dg, and so the mode by v - N P v.
//
// Adds the terms that do not involve P to `result`. Returns a column for each v, and then N s.
Matrix LaplaceApproximation::add_likelihood_derivatives(std::span<const double> variances,
                                                        ObjectiveDerivatives& result) const {
  const size_t n_kernel = solver_->kernel().n_parameters();
  const size_t n_likelihood = likelihood_->n_parameters();
  const size_t n_hyperparameters = result.gradient.size();
  Matrix extra_vectors(n_points(), n_likelihood + 1);
  std::vector<ParameterSensitivity> sensitivities(n_likelihood);
  for (size_t i = 0; i < n_points(); ++i) {
    const LogDensity density = likelihood_->evaluate(i, mode_.f[i]);
    const double precision_weight = density.precision > kMinPrecision ? -variances[i] / 2 : 0;
    const double mode_gradient = precision_weight * density.precision_gradient;  // s
    extra_vectors(i, n_likelihood) = get_noise_variance(i) * mode_gradient;
    likelihood_->differentiate_parameters(i, mode_.f[i], sensitivities);
    for (size_t j = 0; j < n_likelihood; ++j) {
      const ParameterSensitivity& sensitivity = sensitivities[j];
      const size_t k = n_kernel + j;
      extra_vectors(i, j) = get_noise_variance(i) * sensitivity.gradient;
      result.gradient[k] +=
          sensitivity.value + precision_weight * sensitivity.precision + mode_gradient * extra_vectors(i, j);
      result.curvature[k * n_hyperparameters + k] += sensitivity.curvature;
    }
  }
  return extra_vectors;
}

ObjectiveDerivatives LaplaceApproximation::differentiate(DerivativeOrder, Runner& runner) {
  const size_t n_kernel = solver_->kernel().n_parameters();
  const size_t n_active = n_kernel + likelihood_->n_parameters();  // the noise hyperparameter has no effect
  const size_t n_hyperparameters = n_active + 1;
  std::vector<double> variances(n_points());
  LatentState unused_state;
  solve_pseudo_regression(unused_state, variances.data(), runner);
  ObjectiveDerivatives result{.gradient = std::vector<double>(n_hyperparameters),
                              .curvature = std::vector<double>(n_hyperparameters * n_hyperparameters)};
  const Matrix extra_vectors = add_likelihood_derivatives(variances, result);
  const SolverDerivatives terms = solver_->differentiate_with_extra_vectors(extra_vectors, runner);

  // The rows of the information are the kernel's parameters, the noise, the likelihood's parameters, and N s.
  const size_t information_size = n_hyperparameters + 1;
  const auto get_information_index = [&](size_t k) { return k < n_kernel ? k : k + 1; };
  // The kernel's block is half the information. The signs differ because z and C change the mode in opposite
  // directions.
  const auto get_factor = [&](size_t k) { return k < n_kernel ? std::sqrt(0.5) : -1; };
  for (size_t k = 0; k < n_active; ++k) {
    const double* information_row = &terms.information[get_information_index(k) * information_size];
    const double implicit_term = information_row[information_size - 1];
    result.gradient[k] +=
        k < n_kernel ? (terms.quadratic_forms[k] - terms.traces[k]) / 2 + implicit_term : -implicit_term;
    for (size_t j = 0; j < n_active; ++j) {
      const bool has_penalty = !terms.penalty_curvature.empty() && std::max(j, k) < n_kernel;
      const double penalty = has_penalty ? terms.penalty_curvature[k * (n_kernel + 1) + j] / 2 : 0;
      result.curvature[k * n_hyperparameters + j] +=
          get_factor(k) * get_factor(j) * information_row[get_information_index(j)] + penalty;
    }
  }
  return result;
}

// Takes a damped step toward the site that fits the cavity of a leave-one-out residual. Returns about the square of the
// resulting change in the point's f, in posterior standard deviations.
double LaplaceApproximation::update_site(size_t i, double residual, double residual_variance, double step_size) {
  const double noise_variance = get_noise_variance(i);
  const Gaussian cavity{.mean = get_target(i) - residual,
                        .variance = std::max(residual_variance - noise_variance, kMinCavityVariance)};
  const Gaussian site = likelihood_->fit_site(i, cavity);
  // The natural parameters, relative to the cavity's mean.
  const double precision = std::lerp(1 / noise_variance, 1 / site.variance, step_size);
  const double precision_times_mean =
      std::lerp(residual / noise_variance, (site.mean - cavity.mean) / site.variance, step_size);
  get_noise_variance(i) = 1 / std::max(precision, kMinPrecision);
  get_target(i) = cavity.mean + precision_times_mean * get_noise_variance(i);

  const double variance_ratio = 1 + cavity.variance * precision;  // of the cavity to the posterior
  const double alpha_change = precision_times_mean / variance_ratio - residual / residual_variance;
  return std::pow(alpha_change, 2) * cavity.variance * variance_ratio;
}

// All sites are updated in parallel, so the steps are damped, and more so if the changes grow.
void LaplaceApproximation::refine_sites(Runner& runner) {
  std::vector<double> residuals(n_points());
  std::vector<double> variances(n_points());
  double step_size = kInitialRefinementStep;
  double previous_change = INFINITY;
  for (int iteration = 0; iteration < kMaxRefinementIterations; ++iteration) {
    UniversalKriging(*solver_, runner).compute_leave_one_out(residuals.data(), variances.data(), runner);
    double change = 0;
    for (size_t i = 0; i < n_points(); ++i) {
      if (std::isfinite(variances[i])) change += update_site(i, residuals[i], variances[i], step_size);
    }
    change /= step_size * step_size;
    if (change < kRefinementTolerance || !solver_->factorize(covariance_parameters_, runner)) break;
    if (change > previous_change) step_size = std::max(kRefinementStepDecay * step_size, kMinRefinementStep);
    previous_change = change;
  }
}

}  // namespace hedgerow::gp
