// A log marginal likelihood. Its hyperparameters are the kernel's, then any of the likelihood's, and last the noise.
#pragma once

#include <functional>
#include <memory>

#include "gp/optimization/objective.hpp"
#include "support/runner.hpp"

namespace hedgerow::gp {

// These apply to Gaussian noise only.
struct MarginalLikelihoodOptions {
  bool profile_scale = false;    // multiply the whole covariance by the factor that maximizes the likelihood
  bool integrate_trend = false;  // use the restricted likelihood
  double jitter = 0;
  double scale = 1;  // the factor, if it is not profiled
};

class MarginalLikelihood {
 public:
  virtual ~MarginalLikelihood() = default;

  // Returns minus infinity if the covariance cannot be factorized. The other methods require a finite result.
  virtual double evaluate(std::span<const double> hyperparameters, Runner& runner) = 0;
  // In the logarithms of the hyperparameters. The curvature is the average information.
  virtual ObjectiveDerivatives differentiate(DerivativeOrder order, Runner& runner) = 0;

  // The factor by which the whole covariance is multiplied.
  virtual double scale() const { return 1; }
  // The log likelihood at that scale, with the trend at its estimate and not integrated out.
  virtual double plugin_value() const = 0;
};

// Each start of an optimization, and each chain of a sampler, creates a separate instance.
using MarginalLikelihoodFactory = std::function<std::unique_ptr<MarginalLikelihood>()>;

}  // namespace hedgerow::gp
