#include "gp/optimization/posterior.hpp"

#include <algorithm>
#include <cmath>

namespace hedgerow::gp {

LogPriorDensity FreeParameter::evaluate_log_prior(double log_value) const {
  if (custom_log_prior) return custom_log_prior(log_value);
  const double offset = log_value - log_prior_median;
  // A normal prior with this precision has the same gradient here, so the precision approximates the curvature.
  const double precision = 2 / (prior_scale * prior_scale + offset * offset);
  return {
      .value = -std::log1p(std::pow(offset / prior_scale, 2)), .gradient = -precision * offset, .curvature = precision};
}

double LogPosterior::evaluate(std::span<const double> log_parameters) {
  if (is_factorization_valid_ && std::ranges::equal(log_parameters, log_parameters_)) return objective_value_;
  log_parameters_.assign(log_parameters.begin(), log_parameters.end());
  log_priors_.clear();
  double log_prior = 0;
  for (size_t i = 0; i < free_parameters_.size(); ++i) {
    values_[free_parameters_[i].index] = std::exp(log_parameters[i]);
    log_priors_.push_back(free_parameters_[i].evaluate_log_prior(log_parameters[i]));
    log_prior += log_priors_[i].value;
  }
  runner_.increment_progress();
  objective_value_ = likelihood_.evaluate(values_, runner_) + log_prior;
  is_factorization_valid_ = true;
  return objective_value_;
}

ObjectiveDerivatives LogPosterior::differentiate(DerivativeOrder order) {
  is_factorization_valid_ = false;
  const ObjectiveDerivatives likelihood_derivatives = likelihood_.differentiate(order, runner_);
  const size_t n_hyperparameters = likelihood_derivatives.gradient.size();
  ObjectiveDerivatives result;
  for (size_t i = 0; i < free_parameters_.size(); ++i) {
    const size_t row = free_parameters_[i].index;
    result.gradient.push_back(likelihood_derivatives.gradient[row] + log_priors_[i].gradient);
    if (order == DerivativeOrder::kGradient) continue;
    for (size_t j = 0; j < free_parameters_.size(); ++j) {
      const double prior_curvature = i == j ? log_priors_[i].curvature : 0;
      const size_t column = free_parameters_[j].index;
      result.curvature.push_back(likelihood_derivatives.curvature[row * n_hyperparameters + column] + prior_curvature);
    }
  }
  return result;
}

}  // namespace hedgerow::gp
