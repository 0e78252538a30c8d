#include "gp/optimization/optimizer.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <utility>

#include "gp/optimization/box_quadratic.hpp"

namespace hedgerow::gp {
namespace {

using Vector = std::vector<double>;

// Except where a source is named, the constants of this file are heuristics that reduce the number of evaluations.
constexpr int kMaxIterations = 200;
constexpr double kMaxRadius = 2;
// Far from the optimum, the curvature changes too fast for a secant to be informative.
constexpr double kMaxSecantImprovement = 8;
constexpr size_t kMaxSecants = 3;

struct Iterate {
  Vector x;
  ObjectiveDerivatives derivatives;
};

struct Secant {
  Iterate start;
  Iterate end;
};

struct TrustRegionStep {
  Vector log_step;
  double predicted_improvement;
  double used_radius;  // the smallest radius that would have allowed it
};

double dot(const Vector& a, const double* b) { return std::inner_product(a.begin(), a.end(), b, 0.0); }

// A quadratic model in Box-Cox coordinates: a step d in a logarithm is (exp(power d) - 1) / power. The power tends to 0
// as the information about a parameter grows. So one step can remove an irrelevant column, or restore it.
class QuadraticModel {
 public:
  QuadraticModel(const Iterate& iterate, const std::deque<Secant>& secants, std::span<const ParameterDomain> domains)
      : domains_(domains),
        n_(domains.size()),
        x_(iterate.x),
        gradient_(iterate.derivatives.gradient),
        curvature_(iterate.derivatives.curvature) {
    constexpr double kPowerDecayRate = 4;
    // Along the ridge of a smooth function, the approximate curvature is near 0 and the true curvature is not.
    constexpr double kRidgeCurvature = 0.3;
    for (size_t i = 0; i < n_; ++i) {
      information_.push_back(std::fabs(curvature_[i * n_ + i]));
      powers_.push_back(domains[i].box_cox_power / (1 + kPowerDecayRate * information_[i]));
      curvature_[i * n_ + i] += kRidgeCurvature * std::pow(1 - powers_[i] / domains[i].box_cox_power, 4);
    }
    for (const Secant& secant : secants) apply_secant_update(secant, iterate.derivatives.curvature);
  }

  TrustRegionStep compute_step(double radius) const {
    std::vector<Interval> regions;
    Vector lower(n_);
    Vector upper(n_);
    for (size_t i = 0; i < n_; ++i) {
      regions.push_back(compute_trust_region(i, radius));
      lower[i] = std::max(regions[i].lower, to_box_cox(i, std::min(domains_[i].log_lower - x_[i], 0.0)));
      upper[i] = std::min(regions[i].upper, to_box_cox(i, std::max(domains_[i].log_upper - x_[i], 0.0)));
    }
    const BoxQuadraticSolution solution = maximize_box_quadratic(gradient_, curvature_, lower, upper);
    TrustRegionStep result{.log_step = Vector(n_), .predicted_improvement = solution.value, .used_radius = 0};
    for (size_t i = 0; i < n_; ++i) {
      const double step = solution.step[i];
      result.log_step[i] = std::log1p(powers_[i] * step) / powers_[i];
      const double used_fraction = step / (step < 0 ? regions[i].lower : regions[i].upper);
      result.used_radius = std::max(result.used_radius, radius * used_fraction);
    }
    return result;
  }

 private:
  struct Interval {
    double lower;
    double upper;
  };

  double to_box_cox(size_t i, double log_step) const { return std::expm1(powers_[i] * log_step) / powers_[i]; }

  Interval compute_trust_region(size_t i, double radius) const {
    // Along the typical ridge, the noise decreases several times as fast as the length scales increase.
    constexpr double kVarianceRadiusFactor = 1.7;
    constexpr double kMinInformation = 1e-100;
    const double full_power = domains_[i].box_cox_power;
    const double max_log_step =
        radius * (full_power > 0 ? kVarianceRadiusFactor : 1) * (1 + 0.5 * powers_[i] / full_power);
    Interval region{.lower = to_box_cox(i, -max_log_step), .upper = to_box_cox(i, max_log_step)};
    // A parameter that has no effect may regain it by about a standard error, however far that is in its logarithm.
    const double standard_errors = radius / std::sqrt(information_[i] + kMinInformation);
    if (full_power > 0) region.upper = std::max(region.upper, standard_errors);
    if (full_power < 0) region.lower = std::min(region.lower, -standard_errors);
    return region;
  }

  // Adds to `y` one endpoint's gradient times `sign`, minus its half of the trapezoid rule for curvature * s.
  void add_endpoint_term(const Iterate& endpoint, double sign, const Vector& s, Vector& y) const {
    Vector jacobian(n_);  // d log / d Box-Cox coordinate, at the endpoint
    Vector log_step(n_);
    for (size_t i = 0; i < n_; ++i) {
      jacobian[i] = std::exp(powers_[i] * (x_[i] - endpoint.x[i]));
      log_step[i] = jacobian[i] * s[i];
    }
    const ObjectiveDerivatives& derivatives = endpoint.derivatives;
    for (size_t i = 0; i < n_; ++i) {
      y[i] += jacobian[i] * (sign * derivatives.gradient[i] - 0.5 * dot(log_step, &derivatives.curvature[i * n_]));
    }
  }

  // The change of the gradient over a step, minus the change that the approximate curvature predicts, is the error of
  // that approximation. A BFGS update with Powell's damping applies the same correction at the current point.
  void apply_secant_update(const Secant& secant, const Vector& approximate_curvature) {
    constexpr double kMinCurvature = 1e-10;
    constexpr double kDampingThreshold = 0.2;  // Powell's
    Vector s(n_);
    Vector y(n_);
    Vector Bs(n_);
    for (size_t i = 0; i < n_; ++i) {
      s[i] = to_box_cox(i, secant.end.x[i] - x_[i]) - to_box_cox(i, secant.start.x[i] - x_[i]);
    }
    for (size_t i = 0; i < n_; ++i) {
      y[i] = dot(s, &approximate_curvature[i * n_]);
      Bs[i] = dot(s, &curvature_[i * n_]);
    }
    add_endpoint_term(secant.start, 1, s, y);
    add_endpoint_term(secant.end, -1, s, y);

    const double sBs = dot(s, Bs.data());
    const double undamped_sy = dot(s, y.data());
    if (!(sBs > kMinCurvature) || !std::isfinite(undamped_sy)) return;
    const double theta =
        undamped_sy < kDampingThreshold * sBs ? (1 - kDampingThreshold) * sBs / (sBs - undamped_sy) : 1;
    for (size_t i = 0; i < n_; ++i) y[i] = theta * y[i] + (1 - theta) * Bs[i];
    const double sy = dot(s, y.data());
    for (size_t i = 0; i < n_; ++i) {
      for (size_t j = 0; j < n_; ++j) curvature_[i * n_ + j] += y[i] * y[j] / sy - Bs[i] * Bs[j] / sBs;
    }
  }

  std::span<const ParameterDomain> domains_;
  size_t n_;
  Vector x_;
  Vector gradient_;
  Vector curvature_;
  Vector information_;  // the diagonal of the curvature, before any correction
  Vector powers_;
};

// `ratio` is the actual improvement over the predicted one. It may be NaN.
double update_radius(double radius, double used_radius, double ratio) {
  constexpr double kShrinkThreshold = 0.25;
  constexpr double kExpandThreshold = 0.6;
  constexpr double kShrinkFactor = 0.5;
  constexpr double kFailureShrinkFactor = 0.3;  // if the value fell by more than it was predicted to rise
  if (ratio > kExpandThreshold) return std::min(kMaxRadius, std::max(radius, 2 * used_radius));
  if (ratio >= kShrinkThreshold) return radius;
  return used_radius * (ratio > -1 ? kShrinkFactor : kFailureShrinkFactor);
}

// Whether a step is not worth evaluating.
bool should_skip_step(double value, double predicted_improvement, const OptimizerOptions& options) {
  constexpr double kNegligibleFraction = 0.1;  // of the tolerance
  const double optimistic_value = value + 2 * predicted_improvement + 1;
  return !(predicted_improvement > kNegligibleFraction * options.tolerance) ||
         optimistic_value < options.min_objective_value;
}

// After a small step that matches its prediction, little improvement remains, and stopping saves a matrix inversion.
// A step that greatly exceeds its prediction may be crossing a plateau.
bool has_converged(double predicted_improvement, double ratio, double tolerance) {
  constexpr double kMinAccurateRatio = 0.75;
  constexpr double kMaxAccurateRatio = 1.25;
  constexpr double kAccurateToleranceFactor = 5;
  if (ratio > kMaxAccurateRatio) return false;
  return predicted_improvement < tolerance * (ratio > kMinAccurateRatio ? kAccurateToleranceFactor : 1);
}

}  // namespace

LocalOptimum maximize(Objective& objective, std::span<const ParameterDomain> domains, LocalOptimum start,
                      const OptimizerOptions& options) {
  LocalOptimum best = std::move(start);
  if (!std::isfinite(best.objective_value)) return best;
  double radius = options.initial_radius;
  Iterate iterate{best.log_parameters, objective.differentiate(DerivativeOrder::kCurvature)};
  std::deque<Secant> secants;
  QuadraticModel model(iterate, secants, domains);
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    const TrustRegionStep step = model.compute_step(radius);
    if (should_skip_step(best.objective_value, step.predicted_improvement, options)) break;
    Vector candidate = best.log_parameters;
    for (size_t i = 0; i < candidate.size(); ++i) candidate[i] += step.log_step[i];
    const double candidate_value = objective.evaluate(candidate);

    const double improvement = candidate_value - best.objective_value;
    const double ratio = improvement / step.predicted_improvement;
    const bool is_accepted = improvement > 0;
    radius = update_radius(radius, step.used_radius, ratio);
    if (is_accepted) best = {std::move(candidate), candidate_value};
    if (has_converged(step.predicted_improvement, ratio, options.tolerance)) break;
    if (!is_accepted) continue;

    Iterate previous = std::move(iterate);
    iterate = {best.log_parameters, objective.differentiate(DerivativeOrder::kCurvature)};
    if (improvement < kMaxSecantImprovement) secants.push_back({std::move(previous), iterate});
    if (secants.size() > kMaxSecants) secants.pop_front();
    model = QuadraticModel(iterate, secants, domains);
  }
  return best;
}

}  // namespace hedgerow::gp
