// The spherical profile, 1 - 3 r / 2 + r^3 / 2 up to r = 1: the relative volume of the intersection of two balls.
#pragma once

#include "simd/covariances/stationary.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

struct SphericalProfile {
  static constexpr size_t kNumShapeParameters = 0;

  static void apply(DoubleBatch variance, double, size_t size, double* values, double* radial_derivatives, double*) {
    for_each_vector(size, [&](size_t i) {
      const DoubleBatch r = xsimd::sqrt(xsimd::min(clamp_squared_distance(load(values + i)), DoubleBatch(1)));
      const DoubleBatch complement = 1 - r;
      store(values + i, variance * complement * complement * (1 + 0.5 * r));
      if (!radial_derivatives) return;
      store(radial_derivatives + i, 1.5 * variance * complement * (1 + r) / xsimd::max(r, DoubleBatch(kMinDistance)));
    });
  }
};

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
