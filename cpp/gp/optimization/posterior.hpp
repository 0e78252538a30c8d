// The log marginal likelihood plus the log priors, as a function of the logarithms of the free hyperparameters.
#pragma once

#include <functional>

#include "gp/inference/marginal_likelihood.hpp"
#include "gp/optimization/optimizer.hpp"

namespace hedgerow::gp {

struct LogPriorDensity {
  double value;
  double gradient;
  double curvature;  // a non-negative approximation of minus the second derivative
};

struct FreeParameter {
  size_t index;  // among all the hyperparameters
  ParameterDomain domain;
  // The default prior of the logarithm is Cauchy. An infinite scale makes it flat.
  double log_prior_median;
  double prior_scale;
  // If set, it replaces the default prior. The two fields above are then only the sampler's location and scale.
  std::function<LogPriorDensity(double)> custom_log_prior = {};

  LogPriorDensity evaluate_log_prior(double log_value) const;
};

struct HyperparameterSpace {
  std::vector<double> values;  // used for those that are not free
  std::vector<FreeParameter> free_parameters;
  MarginalLikelihoodOptions likelihood_options;
};

struct HyperparameterEstimate {
  std::vector<double> values;
  double scale;  // see MarginalLikelihood::scale
};

class LogPosterior final : public Objective {
 public:
  LogPosterior(MarginalLikelihood& likelihood, const HyperparameterSpace& space, Runner& runner)
      : likelihood_(likelihood), free_parameters_(space.free_parameters), runner_(runner), values_(space.values) {}

  double evaluate(std::span<const double> log_parameters) override;
  ObjectiveDerivatives differentiate(DerivativeOrder order) override;

  std::span<const FreeParameter> free_parameters() const { return free_parameters_; }
  // At the point last passed to `evaluate`.
  HyperparameterEstimate get_estimate() const { return {values_, likelihood_.scale()}; }

 private:
  MarginalLikelihood& likelihood_;
  std::span<const FreeParameter> free_parameters_;
  Runner& runner_;
  // The rest describe the last evaluation.
  std::vector<double> values_;
  std::vector<double> log_parameters_;
  std::vector<LogPriorDensity> log_priors_;
  double objective_value_ = 0;
  bool is_factorization_valid_ = false;  // differentiation may overwrite it
};

}  // namespace hedgerow::gp
