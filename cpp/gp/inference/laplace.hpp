// Laplace's approximation (Rasmussen and Williams, 2006, sections 3.4 and 5.5), with the trend integrated out.
//
// Near its mode f, the posterior is that of Gaussian pseudo-observations z = f + g / W with noise variances 1 / W. So a
// solver does all the linear algebra, and each Newton step is a kriging of z. Any Likelihood works with any Solver that
// implements `differentiate_with_extra_vectors`.
#pragma once

#include "gp/inference/marginal_likelihood.hpp"
#include "gp/likelihoods/likelihood.hpp"
#include "gp/solvers/solver.hpp"

namespace hedgerow::gp {

class LaplaceApproximation final : public MarginalLikelihood {
 public:
  using SolverFactory = std::function<std::unique_ptr<Solver>(const Observations&)>;

  // Uses only the points and the trend basis of `observations`. `likelihood` has a row for each point.
  LaplaceApproximation(const Observations& observations, std::unique_ptr<Likelihood> likelihood,
                       const SolverFactory& create_solver);

  double evaluate(std::span<const double> hyperparameters, Runner& runner) override;
  ObjectiveDerivatives differentiate(DerivativeOrder order, Runner& runner) override;
  double plugin_value() const override { return plugin_value_; }

  std::span<const double> pseudo_targets() const { return pseudo_observations_.y; }
  std::span<const double> pseudo_noise_variances() const { return pseudo_observations_.noise_variances; }

  // Refits each pseudo-observation to its cavity distribution. The mode of a skewed posterior is far from its mean, so
  // separable classes would otherwise get probabilities near 1/2. Call it after `evaluate`, and last.
  void refine_sites(Runner& runner);

 private:
  struct LatentState {
    std::vector<double> f;  // the trend plus K alpha
    std::vector<double> alpha;
    double log_posterior = 0;
  };

  size_t n_points() const { return sites_.n_rows; }
  double& get_target(size_t i) const { return sites_(i, 0); }
  double& get_noise_variance(size_t i) const { return sites_(i, 1); }

  std::optional<Factorization> find_mode(Runner& runner);
  void linearize_at(std::span<const double> f);
  void solve_pseudo_regression(LatentState& state, double* variances_or_null, Runner& runner) const;
  double compute_log_posterior(const LatentState& state) const;
  void backtrack(const LatentState& current, LatentState& proposal) const;
  Matrix add_likelihood_derivatives(std::span<const double> variances, ObjectiveDerivatives& result) const;
  double update_site(size_t i, double residual, double residual_variance, double step_size);

  Matrix sites_;  // two columns: z and its noise variance
  Observations pseudo_observations_;
  std::unique_ptr<Likelihood> likelihood_;
  std::unique_ptr<Solver> solver_;
  CovarianceParameters covariance_parameters_;
  LatentState mode_;  // the last one found, which is the warm start of the next evaluation
  double plugin_value_ = 0;
};

}  // namespace hedgerow::gp
