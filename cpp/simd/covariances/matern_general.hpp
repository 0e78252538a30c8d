// The Matern profile of any order nu, without a Bessel function. It is a gamma mixture of RBFs:
//
//   profile(r^2) = integral of exp(nu (v - expm1(v)) - c(nu)) exp(-r^2 exp(-v) / 2) dv,
//   c(nu) = log Gamma(nu) - nu log(nu) + nu.
//
// The trapezoid rule gives that to about 1e-15 with a few dozen nodes. Its weights are positive, so the result is
// itself a valid kernel, and the same exponentials give the derivative in nu.
#pragma once

#include <cmath>

#include "simd/covariances/elementary_functions.hpp"
#include "simd/covariances/stationary.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

struct LogNormalizer {
  double value;       // c(nu)
  double derivative;  // in nu
};

// Stirling's series, after the recurrence Gamma(x + 1) = x Gamma(x) has raised x to where the series is accurate.
inline LogNormalizer compute_log_normalizer(double nu) {
  constexpr double kMinSeriesArgument = 12;
  constexpr double kHalfLog2Pi = 0.91893853320467274;
  double x = nu;
  double product = 1;
  double derivative = 0;
  for (; x < kMinSeriesArgument; x += 1) {
    product *= x;
    derivative -= 1 / x;
  }
  const double w = 1 / (x * x);
  const double log_ratio = std::log(x / nu);
  const double log_gamma_series =
      (1.0 / 12 - w * (1.0 / 360 - w * (1.0 / 1260 - w * (1.0 / 1680 - w * (1.0 / 1188 - w / 521.5))))) / x;
  const double digamma_series = w * (1.0 / 12 - w * (1.0 / 120 - w * (1.0 / 252 - w * (1.0 / 240 - w / 132))));
  const double value = kHalfLog2Pi - 0.5 * std::log(x) + nu * log_ratio + (x - nu) * (std::log(x) - 1) -
                       std::log(product) + log_gamma_series;
  derivative += log_ratio - 0.5 / x - digamma_series;
  return {value, derivative};
}

struct GeneralMaternProfile {
  static constexpr size_t kNumShapeParameters = 1;
  static constexpr double kNanosecondsPerPair = 20;
  static constexpr double kNegligibleExponent = 50;       // nodes whose terms are below exp(-50) are omitted
  static constexpr double kCoincidentThreshold = 1e-100;  // of r^2 / 2

  static void apply(DoubleBatch variance, double nu, size_t size, double* values, double* radial_derivatives,
                    double* nu_derivatives) {
    // A coincident pair gets the variance here, and an infinite distance, so that the quadrature adds nothing.
    alignas(64) double half_squares[kPairBatchSize];
    DoubleBatch min_half_square(1e100);
    for_each_vector(size, [&](size_t i) {
      const DoubleBatch half_square = 0.5 * clamp_squared_distance(load(values + i));
      const auto is_distinct = half_square > kCoincidentThreshold;
      store(half_squares + i, xsimd::select(is_distinct, half_square, DoubleBatch(INFINITY)));
      min_half_square = xsimd::min(min_half_square, load(half_squares + i));
      store(values + i, xsimd::select(is_distinct, DoubleBatch(0), variance));
    });
    if (radial_derivatives) fill_row(radial_derivatives, size, 0);
    if (nu_derivatives) fill_row(nu_derivatives, size, 0);

    const LogNormalizer normalizer = compute_log_normalizer(nu);
    const double step = 1 / std::sqrt(20 + 2.5 * nu);  // the integrand's width is about 1 / sqrt(nu)
    const double min_v = std::log(xsimd::reduce_min(min_half_square) / kNegligibleExponent);
    const double max_v = std::log1p(kNegligibleExponent / nu + std::sqrt(2 * kNegligibleExponent / nu));
    for (double node = std::ceil(max_v / step); node * step > min_v; --node) {
      const double v = node * step;
      const double exponent_per_nu = v - std::expm1(v);
      if (nu * exponent_per_nu < -kNegligibleExponent && v < 0) break;
      const double rate = std::exp(-v);
      const DoubleBatch weight = variance * (step * std::exp(nu * exponent_per_nu - normalizer.value));
      const DoubleBatch log_weight_derivative(nu * (exponent_per_nu - normalizer.derivative));
      for_each_vector(size, [&](size_t i) {
        const DoubleBatch term = weight * exp_negative(rate * load(half_squares + i));
        store(values + i, load(values + i) + term);
        if (radial_derivatives) {
          store(radial_derivatives + i, xsimd::fma(term, DoubleBatch(rate), load(radial_derivatives + i)));
        }
        if (nu_derivatives)
          store(nu_derivatives + i, xsimd::fma(term, log_weight_derivative, load(nu_derivatives + i)));
      });
    }
  }
};

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
