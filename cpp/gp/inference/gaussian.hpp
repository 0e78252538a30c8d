// The marginal likelihood of observations with Gaussian noise.
#pragma once

#include "gp/inference/marginal_likelihood.hpp"
#include "gp/solvers/solver.hpp"

namespace hedgerow::gp {

class GaussianMarginalLikelihood final : public MarginalLikelihood {
 public:
  GaussianMarginalLikelihood(std::shared_ptr<Solver> solver, MarginalLikelihoodOptions options);

  double evaluate(std::span<const double> hyperparameters, Runner& runner) override;
  ObjectiveDerivatives differentiate(DerivativeOrder order, Runner& runner) override;
  double scale() const override { return scale_; }
  double plugin_value() const override { return plugin_value_; }

 private:
  void add_replicate_terms(DerivativeOrder order, SolverDerivatives& derivatives) const;

  std::shared_ptr<Solver> solver_;
  const Observations& observations_;
  MarginalLikelihoodOptions options_;
  std::vector<size_t> replicated_points_;  // those with several rows
  double n_extra_rows_ = 0;                // the number of rows minus the number of points
  double sum_log_counts_ = 0;
  double degrees_of_freedom_;
  // From the last evaluation.
  double noise_variance_ = 0;
  double scale_ = 1;
  double plugin_value_ = 0;
};

}  // namespace hedgerow::gp
