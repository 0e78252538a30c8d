#include "gp/optimization/box_quadratic.hpp"

#include <algorithm>
#include <numeric>

#include "gp/matrix.hpp"

namespace hedgerow::gp {
namespace {

// Heuristic limits.
constexpr int kMaxIterations = 20;
constexpr double kRelativeTolerance = 1e-6;
constexpr double kMinLineSearchStep = 1e-4;
// These make a singular curvature positive definite.
constexpr double kRelativeRidge = 1e-8;
constexpr double kAbsoluteRidge = 1e-100;

struct BoxQuadratic {
  std::span<const double> gradient;
  std::span<const double> curvature;
  std::span<const double> lower;
  std::span<const double> upper;

  size_t size() const { return gradient.size(); }

  double get_regularized_diagonal(size_t i) const {
    return std::max(curvature[i * size() + i], 0.0) * (1 + kRelativeRidge) + kAbsoluteRidge;
  }

  double compute_partial(const std::vector<double>& step, size_t i) const {
    return gradient[i] - std::inner_product(step.begin(), step.end(), &curvature[i * size()], 0.0);
  }

  double evaluate(const std::vector<double>& step) const {
    double twice_value = 0;
    for (size_t i = 0; i < size(); ++i) twice_value += step[i] * (gradient[i] + compute_partial(step, i));
    return twice_value / 2;
  }

  // One sweep of coordinate ascent. Returns the coordinates that are not at a bound.
  std::vector<size_t> sweep_coordinates(BoxQuadraticSolution& solution) const {
    std::vector<double>& step = solution.step;
    std::vector<size_t> interior;
    for (size_t i = 0; i < size(); ++i) {
      step[i] = std::clamp(step[i] + compute_partial(step, i) / get_regularized_diagonal(i), lower[i], upper[i]);
      if (lower[i] < step[i] && step[i] < upper[i]) interior.push_back(i);
    }
    solution.value = evaluate(step);
    return interior;
  }

  // A projected Newton step in the `interior` coordinates, with backtracking.
  void take_newton_step(const std::vector<size_t>& interior, BoxQuadraticSolution& solution) const {
    const Matrix system(interior.size(), interior.size());
    const Matrix direction(interior.size(), 1);
    for (size_t j = 0; j < interior.size(); ++j) {
      system(j, j) = get_regularized_diagonal(interior[j]);
      for (size_t i = j + 1; i < interior.size(); ++i) system(i, j) = curvature[interior[i] * size() + interior[j]];
      direction(j, 0) = compute_partial(solution.step, interior[j]);
    }
    if (!lapack::potrf(system)) return;
    lapack::trsm(lapack::kLeft, system, lapack::kNoTranspose, direction);
    lapack::trsm(lapack::kLeft, system, lapack::kTranspose, direction);
    for (double step_size = 1; step_size > kMinLineSearchStep; step_size /= 2) {
      std::vector<double> trial = solution.step;
      for (size_t j = 0; j < interior.size(); ++j) {
        const size_t i = interior[j];
        trial[i] = std::clamp(trial[i] + step_size * direction(j, 0), lower[i], upper[i]);
      }
      const double trial_value = evaluate(trial);
      if (trial_value >= solution.value) {
        solution = {std::move(trial), trial_value};
        return;
      }
    }
  }
};

}  // namespace

// Coordinate ascent identifies the active bounds. Newton steps in the other coordinates handle ill-conditioning.
BoxQuadraticSolution maximize_box_quadratic(std::span<const double> gradient, std::span<const double> curvature,
                                            std::span<const double> lower, std::span<const double> upper) {
  const BoxQuadratic problem{.gradient = gradient, .curvature = curvature, .lower = lower, .upper = upper};
  BoxQuadraticSolution solution{.step = std::vector<double>(problem.size()), .value = 0};
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    const double previous_value = solution.value;
    const std::vector<size_t> interior = problem.sweep_coordinates(solution);
    problem.take_newton_step(interior, solution);
    if (!(solution.value > previous_value * (1 + kRelativeTolerance))) break;
  }
  return solution;
}

}  // namespace hedgerow::gp
