#include "gp/inference/normal_mixture.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace hedgerow::gp {
namespace {

constexpr int kMaxIterations = 100;
constexpr double kBracketTolerance = 1e-13;  // relative to the initial bracket
constexpr double kLogTailTolerance = 1e-6;   // one more Newton step then squares the error
constexpr double kMinScale = 1e-300;

// Both are twice their true values.
struct UpperTail {
  double probability;
  double density;
};

// Of the mixture multiplied by `sign`.
UpperTail compute_upper_tail(const NormalMixture& mixture, double sign, double x) {
  UpperTail tail{};
  for (size_t i = 0; i < mixture.means.size(); ++i) {
    const double inverse_scale = 1 / std::max(std::numbers::sqrt2 * mixture.stds[i], kMinScale);
    const double z = (x - sign * mixture.means[i]) * inverse_scale;
    tail.probability += mixture.weights[i] * std::erfc(z);
    tail.density += mixture.weights[i] * 2 * std::numbers::inv_sqrtpi * std::exp(-z * z) * inverse_scale;
  }
  return tail;
}

}  // namespace

// Newton's method on the logarithm of the smaller tail, safeguarded by bisection. The components' quantiles bracket the
// result.
double compute_mixture_quantile(const NormalMixture& mixture, double z_score) {
  if (std::isinf(z_score)) return z_score;
  if (mixture.means.size() == 1) return mixture.means[0] + z_score * mixture.stds[0];
  const double sign = z_score > 0 ? 1 : -1;
  const double target_probability = std::erfc(sign * z_score / std::numbers::sqrt2);
  double lower = INFINITY;
  double upper = -INFINITY;
  double x = 0;
  for (size_t i = 0; i < mixture.means.size(); ++i) {
    const double component_quantile = sign * (mixture.means[i] + z_score * mixture.stds[i]);
    lower = std::min(lower, component_quantile);
    upper = std::max(upper, component_quantile);
    x += component_quantile * mixture.weights[i];
  }
  const double tolerance = kBracketTolerance * (upper - lower);
  for (int iteration = 0; iteration < kMaxIterations && upper - lower > tolerance; ++iteration) {
    const UpperTail tail = compute_upper_tail(mixture, sign, x);
    if (tail.probability > target_probability) {
      lower = x;
    } else {
      upper = x;
    }
    const double log_error = std::log(tail.probability / target_probability);
    const double newton_x = x + log_error * tail.probability / tail.density;
    if (std::fabs(log_error) < kLogTailTolerance && newton_x >= lower && newton_x <= upper) return sign * newton_x;
    x = newton_x > lower && newton_x < upper ? newton_x : lower / 2 + upper / 2;
  }
  return sign * x;
}

}  // namespace hedgerow::gp
