// A function to maximize, with its gradient and an approximation of its curvature.
#pragma once

#include <span>
#include <vector>

namespace hedgerow::gp {

enum class DerivativeOrder { kGradient, kCurvature };  // the highest that is requested

struct ObjectiveDerivatives {
  std::vector<double> gradient;
  std::vector<double> curvature;  // a square, positive semi-definite approximation of minus the Hessian
};

class Objective {
 public:
  virtual ~Objective() = default;

  // Returns minus infinity where the value cannot be computed.
  virtual double evaluate(std::span<const double> x) = 0;
  // At the point last passed to `evaluate`.
  virtual ObjectiveDerivatives differentiate(DerivativeOrder order) = 0;
};

}  // namespace hedgerow::gp
