// The subproblem of a trust-region method whose region is a box.
#pragma once

#include <span>
#include <vector>

namespace hedgerow::gp {

struct BoxQuadraticSolution {
  std::vector<double> step;
  double value;
};

// Maximizes gradient' s - s' curvature s / 2 over lower <= s <= upper. The box must contain 0, and `curvature` must be
// positive semi-definite.
BoxQuadraticSolution maximize_box_quadratic(std::span<const double> gradient, std::span<const double> curvature,
                                            std::span<const double> lower, std::span<const double> upper);

}  // namespace hedgerow::gp
