// The rational quadratic profile, (1 + z)^-alpha with z = r^2 / (2 alpha).
#pragma once

#include "simd/covariances/elementary_functions.hpp"
#include "simd/covariances/stationary.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

struct RationalQuadraticProfile {
  static constexpr size_t kNumShapeParameters = 1;

  static void apply(DoubleBatch variance, double alpha, size_t size, double* values, double* radial_derivatives,
                    double* alpha_derivatives) {
    alignas(64) double logs[kPairBatchSize];  // log(1 + z)
    for_each_vector(size, [&](size_t i) {
      store(values + i, clamp_squared_distance(load(values + i)) * (0.5 / alpha));
      store(logs + i, xsimd::log1p(load(values + i)));
    });
    for_each_vector(size, [&](size_t i) {
      const DoubleBatch z = load(values + i);
      const DoubleBatch value = variance * exp_negative(alpha * load(logs + i));
      store(values + i, value);
      if (!radial_derivatives) return;
      const DoubleBatch radial_derivative = value / (1 + z);
      store(radial_derivatives + i, radial_derivative);
      if (alpha_derivatives) store(alpha_derivatives + i, alpha * (z * radial_derivative - value * load(logs + i)));
    });
  }
};

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
