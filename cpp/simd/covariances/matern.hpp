// The Matern family at half-integer orders, and its limit, the RBF.
#pragma once

#include "simd/covariances/elementary_functions.hpp"
#include "simd/covariances/stationary.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

// The profile factor(s) exp(-s), where s = exponent(r^2). A Form has those two functions, and
// derivative_factor(s) = -2 exp(s) d(factor(s) exp(-s)) / d r^2.
template <class Form>
struct ExponentialProfile {
  static constexpr size_t kNumShapeParameters = 0;

  static void apply(DoubleBatch variance, double, size_t size, double* values, double* radial_derivatives, double*) {
    // Short loop bodies let the processor overlap the long dependency chains of consecutive vectors.
    for_each_vector(size,
                    [&](size_t i) { store(values + i, Form::exponent(clamp_squared_distance(load(values + i)))); });
    for_each_vector(size, [&](size_t i) {
      const DoubleBatch s = load(values + i);
      const DoubleBatch exponential = variance * exp_negative(s);
      store(values + i, Form::factor(s) * exponential);
      if (radial_derivatives) store(radial_derivatives + i, Form::derivative_factor(s) * exponential);
    });
  }
};

struct Matern12 {
  static DoubleBatch exponent(DoubleBatch r_squared) { return xsimd::sqrt(r_squared); }
  static DoubleBatch factor(DoubleBatch) { return DoubleBatch(1); }
  static DoubleBatch derivative_factor(DoubleBatch s) { return 1 / xsimd::max(s, DoubleBatch(kMinDistance)); }
};

struct Matern32 {
  static DoubleBatch exponent(DoubleBatch r_squared) { return xsimd::sqrt(3 * r_squared); }
  static DoubleBatch factor(DoubleBatch s) { return 1 + s; }
  static DoubleBatch derivative_factor(DoubleBatch) { return DoubleBatch(3); }
};

struct Matern52 {
  static DoubleBatch exponent(DoubleBatch r_squared) { return xsimd::sqrt(5 * r_squared); }
  static DoubleBatch factor(DoubleBatch s) { return xsimd::fma(s * (1.0 / 3), s, 1 + s); }
  static DoubleBatch derivative_factor(DoubleBatch s) { return (5.0 / 3) * (1 + s); }
};

struct Rbf {
  static DoubleBatch exponent(DoubleBatch r_squared) { return 0.5 * r_squared; }
  static DoubleBatch factor(DoubleBatch) { return DoubleBatch(1); }
  static DoubleBatch derivative_factor(DoubleBatch) { return DoubleBatch(1); }
};

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
