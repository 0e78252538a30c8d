#include "bootstrap/random/distributions.hpp"

#include <cmath>
#include <numbers>

namespace hedgerow::bootstrap {
namespace {

// The smallest mean, n p, for which BTRS is valid.
constexpr double kMinMeanForRejection = 10;

// Where the base layer's rectangle ends and its tail starts. With these values the top layer closes at x = 0.
constexpr double kExponentialTailStart = 7.69711747013104972;
constexpr double kNormalTailStart = 3.6541528853610088;

// By Stirling's series. std::lgamma writes to a global, so it is not thread-safe.
double compute_log_factorial(double k) {
  constexpr double kMinStirlingArgument = 16;  // the first omitted term, 1 / (1188 x^9), is then about 1e-14
  constexpr double kLogSqrtTwoPi = 0.9189385332046727;
  double x = k + 1;
  double divisor = 1;
  for (; x < kMinStirlingArgument; ++x) divisor *= x;
  const double inverse_square = 1 / (x * x);
  const double series =
      (1.0 / 12 - (1.0 / 360 - (1.0 / 1260 - inverse_square / 1680) * inverse_square) * inverse_square) / x;
  const double log_divisor = divisor == 1 ? 0 : std::log(divisor);
  return (x - 0.5) * std::log(x) - x + kLogSqrtTwoPi + series - log_divisor;
}

double draw_binomial_by_inversion(Random& random, double n, double p) {
  const double mass_at_zero = std::exp(n * std::log1p(-p));
  const double odds = p / (1 - p);
  for (;;) {
    double remaining_mass = random.uniform();
    double mass = mass_at_zero;
    for (double k = 0; k <= n && mass > 0; ++k) {
      if (remaining_mass <= mass) return k;
      remaining_mass -= mass;
      mass *= odds * (n - k) / (k + 1);
    }
  }
}

// Hormann's transformed rejection with a squeeze (BTRS), for p <= 1/2. The letters and coefficients are the paper's.
double draw_binomial_by_rejection(Random& random, double n, double p) {
  const double standard_deviation = std::sqrt(n * p * (1 - p));
  const double b = 1.15 + 2.53 * standard_deviation;
  const double a = -0.0873 + 0.0248 * b + 0.01 * p;
  const double c = n * p + 0.5;
  for (;;) {
    const double u = random.uniform() - 0.5;
    const double v = random.uniform();
    const double margin = 0.5 - std::fabs(u);
    const double k = std::floor((2 * a / margin + b) * u + c);
    if (k < 0 || k > n) continue;
    if (margin >= 0.07 && v <= 0.92 - 4.2 / b) return k;
    const double mode = std::floor((n + 1) * p);
    const double log_mass_ratio = compute_log_factorial(mode) + compute_log_factorial(n - mode) -
                                  compute_log_factorial(k) - compute_log_factorial(n - k) +
                                  (k - mode) * std::log(p / (1 - p));
    if (std::log(v * (2.83 + 5.1 / b) * standard_deviation / (a / (margin * margin) + b)) <= log_mass_ratio) return k;
  }
}

}  // namespace

uint64_t draw_binomial(Random& random, uint64_t n_trials, uint64_t subset_size, uint64_t population_size) {
  if (2 * subset_size > population_size) {
    return n_trials - draw_binomial(random, n_trials, population_size - subset_size, population_size);
  }
  if (n_trials == 0 || subset_size == 0) return 0;
  const auto n = static_cast<double>(n_trials);
  const double p = static_cast<double>(subset_size) / static_cast<double>(population_size);
  if (n * p < kMinMeanForRejection) return static_cast<uint64_t>(draw_binomial_by_inversion(random, n, p));
  return static_cast<uint64_t>(draw_binomial_by_rejection(random, n, p));
}

const Ziggurat& Ziggurat::get_exponential() {
  static const Ziggurat ziggurat(/*is_normal=*/false, kExponentialTailStart);
  return ziggurat;
}

const Ziggurat& Ziggurat::get_half_normal() {
  static const Ziggurat ziggurat(/*is_normal=*/true, kNormalTailStart);
  return ziggurat;
}

double Ziggurat::compute_density(double x) const { return std::exp(is_normal_ ? -x * x / 2 : -x); }

Ziggurat::Ziggurat(bool is_normal, double tail_start) : is_normal_(is_normal) {
  const double base_density = compute_density(tail_start);
  const double tail_area =
      is_normal ? std::sqrt(std::numbers::pi / 2) * std::erfc(tail_start / std::numbers::sqrt2) : base_density;
  const double layer_area = tail_start * base_density + tail_area;
  edges_[0] = layer_area / base_density;
  edges_[1] = tail_start;
  edges_[kLayerCount] = 0;
  for (size_t layer = 1; layer + 1 < kLayerCount; ++layer) {
    const double log_density = std::log(compute_density(edges_[layer]) + layer_area / edges_[layer]);
    edges_[layer + 1] = is_normal ? std::sqrt(-2 * log_density) : -log_density;
  }
  for (size_t layer = 0; layer <= kLayerCount; ++layer) densities_[layer] = compute_density(edges_[layer]);
}

double Ziggurat::draw_from_wedge_or_tail(size_t layer, double x, Random& random) const {
  if (layer > 0) {
    const double y = densities_[layer] + random.uniform() * (densities_[layer + 1] - densities_[layer]);
    return y < compute_density(x) ? x : draw(random);
  }
  const double tail_start = edges_[1];
  if (!is_normal_) return tail_start + draw(random);  // the exponential distribution is memoryless
  for (;;) {
    const double excess = -std::log(random.uniform()) / tail_start;
    if (excess * excess < -2 * std::log(random.uniform())) return tail_start + excess;
  }
}

double draw_standard_gamma(Random& random, double shape) {
  return shape == 1 ? -std::log(random.uniform()) : GammaSampler(shape).draw(random);
}

}  // namespace hedgerow::bootstrap
