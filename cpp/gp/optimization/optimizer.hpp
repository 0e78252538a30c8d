// A trust-region Newton method with an approximate curvature, which maximizes a log likelihood in few evaluations.
#pragma once

#include <span>
#include <vector>

#include "gp/optimization/objective.hpp"

namespace hedgerow::gp {

// The optimizer's variable is the logarithm of a positive parameter.
struct ParameterDomain {
  double log_lower;
  double log_upper;
  // While the parameter has little effect, the objective is nearly quadratic in this power of it, and not in its
  // logarithm. It is 1 for a variance and -2 for a length scale.
  double box_cox_power;
};

struct LocalOptimum {
  std::vector<double> log_parameters;
  double objective_value;
};

struct OptimizerOptions {
  double initial_radius;       // of the trust region, in logarithms
  double tolerance;            // it stops when the predicted improvement is below about this
  double min_objective_value;  // or when the optimum is clearly below this
};

// `start` must be the point at which `objective` was last evaluated, and its value.
LocalOptimum maximize(Objective& objective, std::span<const ParameterDomain> domains, LocalOptimum start,
                      const OptimizerOptions& options);

}  // namespace hedgerow::gp
