#include "gp/inference/gaussian.hpp"

#include <cmath>
#include <numbers>

namespace hedgerow::gp {

GaussianMarginalLikelihood::GaussianMarginalLikelihood(std::shared_ptr<Solver> solver,
                                                       MarginalLikelihoodOptions options)
    : solver_(std::move(solver)), observations_(solver_->observations()), options_(options) {
  for (size_t i = 0; i < observations_.replicate_counts.size(); ++i) {
    const double count = observations_.replicate_counts[i];
    if (!(count > 1)) continue;
    replicated_points_.push_back(i);
    n_extra_rows_ += count - 1;
    sum_log_counts_ += std::log(count);
  }
  const size_t n_integrated_terms = options.integrate_trend ? solver_->n_trend_terms() : 0;
  degrees_of_freedom_ = observations_.size() + n_extra_rows_ - n_integrated_terms;
}

double GaussianMarginalLikelihood::evaluate(std::span<const double> hyperparameters, Runner& runner) {
  constexpr double kMinScale = 1e-100;  // for a trend that fits y exactly
  noise_variance_ = hyperparameters.back();
  CovarianceParameters parameters{.kernel_parameters = {hyperparameters.begin(), hyperparameters.end() - 1},
                                  .noise_variance = noise_variance_,
                                  .jitter = options_.jitter};
  const std::optional<Factorization> factorization = solver_->factorize(std::move(parameters), runner);
  if (!factorization) {
    plugin_value_ = -INFINITY;
    return plugin_value_;
  }

  // The solver has the mean of each point. The deviations of the rows from that mean are independent noise.
  double quadratic_form = factorization->quadratic_form;
  double log_determinant = factorization->log_determinant + sum_log_counts_;
  for (const size_t i : replicated_points_) {
    const double row_variance = noise_variance_ + observations_.get_noise_variance(i);
    quadratic_form += observations_.within_sum_squares[i] / row_variance;
    log_determinant += (observations_.replicate_counts[i] - 1) * std::log(row_variance);
  }
  scale_ = options_.profile_scale ? std::max(quadratic_form / degrees_of_freedom_, kMinScale) : options_.scale;
  const double deviance = quadratic_form / scale_ + log_determinant;  // without the constant of each row
  const double row_constant = std::log(2 * std::numbers::pi * scale_);
  plugin_value_ = -0.5 * (deviance + (observations_.size() + n_extra_rows_) * row_constant);
  if (!options_.integrate_trend) return plugin_value_;
  return -0.5 * (deviance + factorization->trend_log_determinant + degrees_of_freedom_ * row_constant);
}

// They depend only on the noise, which is the last hyperparameter.
void GaussianMarginalLikelihood::add_replicate_terms(DerivativeOrder order, SolverDerivatives& derivatives) const {
  for (const size_t i : replicated_points_) {
    const double row_variance = noise_variance_ + observations_.get_noise_variance(i);
    const double fitted_fraction = noise_variance_ / row_variance;
    const double quadratic_form = fitted_fraction * observations_.within_sum_squares[i] / row_variance;
    derivatives.traces.back() += fitted_fraction * (observations_.replicate_counts[i] - 1);
    derivatives.quadratic_forms.back() += quadratic_form;
    if (order == DerivativeOrder::kCurvature) derivatives.information.back() += fitted_fraction * quadratic_form;
  }
}

ObjectiveDerivatives GaussianMarginalLikelihood::differentiate(DerivativeOrder order, Runner& runner) {
  SolverDerivatives terms = solver_->differentiate(options_.integrate_trend, order, runner);
  add_replicate_terms(order, terms);
  const std::vector<double>& quadratic_forms = terms.quadratic_forms;
  const size_t n_hyperparameters = terms.traces.size();
  ObjectiveDerivatives result{.gradient = std::vector<double>(n_hyperparameters),
                              .curvature = std::vector<double>(terms.information.size())};
  for (size_t i = 0; i < n_hyperparameters; ++i) {
    result.gradient[i] = 0.5 * (quadratic_forms[i] / scale_ - terms.traces[i]);
    if (order == DerivativeOrder::kGradient) continue;
    for (size_t j = 0; j < n_hyperparameters; ++j) {
      const size_t entry = i * n_hyperparameters + j;
      // Profiling the scale replaces the curvature by its Schur complement.
      const double schur_term =
          options_.profile_scale ? quadratic_forms[i] * quadratic_forms[j] / (degrees_of_freedom_ * scale_) : 0;
      result.curvature[entry] = 0.5 * (terms.information[entry] - schur_term) / scale_;
      if (!terms.penalty_curvature.empty()) result.curvature[entry] += 0.5 * terms.penalty_curvature[entry];
    }
  }
  return result;
}

}  // namespace hedgerow::gp
