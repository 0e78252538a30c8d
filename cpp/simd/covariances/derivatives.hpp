// The covariance between a stationary process and its partial derivatives, or between the axes of a vector field.
//
// The last input is each point's code: the column in which the process is differentiated there, or -1 for none.
// Parameters: the variance and the length scales. Settings: a DifferentialOperator, and then a scale for the derivative
// in each of the other inputs.
//
// Let u be the difference in length scales, a and b the codes, and n the number of codes that are not -1. Let A = -u_a
// and B = u_b, or 1 for a code of -1. The covariance is G[n] A B + [a = b] G[1], times a scale for each point. A
// curl-free field is such a gradient. A divergence-free field has the trace of that matrix minus the matrix. Fields are
// normalized to the variance, using the geometric mean of the length scales.
#pragma once

#include <cmath>

#include "simd/covariances/elementary_functions.hpp"
#include "simd/covariances/leaf.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

// The template parameter TwiceNu is twice the order of a Matern, or this value for the RBF.
constexpr int kRbfOrder = 0;

// G[k] is (-2)^k times the k-th derivative of the profile in r^2.
template <int TwiceNu>
XSIMD_INLINE void compute_profile_derivatives(DoubleBatch r_squared, DoubleBatch (&G)[4]) {
  if constexpr (TwiceNu == kRbfOrder) {
    const DoubleBatch exponential = exp_negative(0.5 * r_squared);
    for (DoubleBatch& derivative : G) derivative = exponential;
  } else {
    constexpr double kMinScaledDistance = 1e-40;  // keeps 1 / t^3 finite
    const DoubleBatch t = xsimd::max(xsimd::sqrt(TwiceNu * r_squared), DoubleBatch(kMinScaledDistance));
    const DoubleBatch exponential = exp_negative(t);
    if constexpr (TwiceNu == 3) {
      G[0] = (1 + t) * exponential;
      G[1] = 3 * exponential;
      G[2] = 9 * exponential / t;
      G[3] = 27 * G[0] / (t * t * t);
    } else {
      static_assert(TwiceNu == 5);
      G[0] = (1 + t + t * t / 3) * exponential;
      G[1] = 5.0 / 3 * (1 + t) * exponential;
      G[2] = 25.0 / 3 * exponential;
      G[3] = 5 * G[2] / t;
    }
  }
}

inline bool is_valid_derivative_kernel(const KernelTerm& term) {
  const size_t n_length_scales = term.parameters.count - 1;
  return term.inputs.count > 1 && term.n_settings == term.inputs.count &&
         (n_length_scales == 1 || n_length_scales == term.inputs.count - 1);
}

template <int TwiceNu>
void evaluate_derivative_kernel(const KernelTerm& term, const double* parameters, const PairBatch& pairs,
                                const TermOutput& output) {
  constexpr double kMaxDifference = 1e50;  // keeps the products with an exponential of 0 from being NaN
  const size_t n_axes = term.inputs.count - 1;
  const PerInputParameters length_scales{.first = 1, .count = term.parameters.count - 1u};
  const bool is_field = term.settings[0] != static_cast<int>(DifferentialOperator::kGradient);
  const bool is_divergence_free = term.settings[0] == static_cast<int>(DifferentialOperator::kDivergenceFree);
  const PairCoordinates codes(pairs, term.columns[n_axes]);
  const auto get_length_scale = [&](size_t axis) { return parameters[length_scales.get_index(axis)]; };

  double mean_length_scale = 1;
  if (is_field) {
    for (size_t axis = 0; axis < n_axes; ++axis) mean_length_scale *= std::pow(get_length_scale(axis), 1.0 / n_axes);
  }
  const double gradient_variance = TwiceNu == kRbfOrder ? 1 : TwiceNu / (TwiceNu - 2.0);  // G[1] at r = 0
  const double sign = is_divergence_free ? -1 : 1;
  // The term for a = b is g1_coefficient G[1] - g2_coefficient G[2] r^2.
  const double g1_coefficient = is_divergence_free ? n_axes - 1 : 1;
  const double g2_coefficient = is_divergence_free ? 1 : 0;
  const double variance = parameters[0] / (is_field ? gradient_variance * g1_coefficient : 1);
  const double mean_length_scale_power = is_field ? 2.0 / n_axes : 0;  // of each length scale in the mean's square

  const DoubleBatch zero(0);
  const DoubleBatch one(1);
  const auto compute_difference = [&](size_t axis, size_t i) {
    const PairCoordinates x(pairs, term.columns[axis]);
    const DoubleBatch difference = (x.left(i) - x.right(i)) * (1 / get_length_scale(axis));
    return xsimd::clip(difference, DoubleBatch(-kMaxDifference), DoubleBatch(kMaxDifference));
  };
  if (output.input_derivatives) fill_row(get_row(output.input_derivatives, n_axes), pairs.size, 0);

  for_each_vector(pairs.size, [&](size_t i) {
    const DoubleBatch a = codes.left(i);
    const DoubleBatch b = codes.right(i);
    DoubleBatch r_squared(0);
    DoubleBatch A(1);
    DoubleBatch B(1);
    // A derivative in a column that this term does not read has a scale of 0.
    DoubleBatch left_scale = xsimd::select(a < 0, one, zero);
    DoubleBatch right_scale = xsimd::select(b < 0, one, zero);
    for (size_t axis = 0; axis < n_axes; ++axis) {
      const double ratio = (is_field ? mean_length_scale : term.settings[1 + axis]) / get_length_scale(axis);
      const DoubleBatch axis_scale(is_divergence_free ? 1 / ratio : ratio);
      const DoubleBatch column(term.columns[axis]);
      const DoubleBatch u = compute_difference(axis, i);
      r_squared = xsimd::fma(u, u, r_squared);
      A = xsimd::select(a == column, -u, A);
      B = xsimd::select(b == column, u, B);
      left_scale = xsimd::select(a == column, axis_scale, left_scale);
      right_scale = xsimd::select(b == column, axis_scale, right_scale);
    }
    DoubleBatch G[4];
    compute_profile_derivatives<TwiceNu>(r_squared, G);
    const auto select_signed_g = [&](size_t k) {  // sign * G[n + k]
      const DoubleBatch lower_order = xsimd::select((a >= 0) | (b >= 0), G[k + 1], G[k]);
      return sign * xsimd::select((a >= 0) & (b >= 0), G[k + 2], lower_order);
    };
    const DoubleBatch scale = variance * left_scale * right_scale;
    const DoubleBatch is_same_axis = xsimd::select((a == b) & (a >= 0), one, zero);
    const DoubleBatch diagonal_term = g1_coefficient * G[1] - g2_coefficient * G[2] * r_squared;
    const DoubleBatch value = scale * (select_signed_g(0) * A * B + is_same_axis * diagonal_term);
    store(output.values + i, value);
    if (!needs_derivatives(output)) return;

    if (output.parameter_derivatives) store(output.parameter_derivatives + i, value);
    const DoubleBatch diagonal_derivative = g1_coefficient * G[2] - g2_coefficient * (G[3] * r_squared - 2 * G[2]);
    const DoubleBatch radial_derivative = select_signed_g(1) * A * B + is_same_axis * diagonal_derivative;
    for (size_t axis = 0; axis < n_axes; ++axis) {
      const DoubleBatch column(term.columns[axis]);
      const DoubleBatch u = compute_difference(axis, i);
      const DoubleBatch is_a = xsimd::select(a == column, one, zero);
      const DoubleBatch is_b = xsimd::select(b == column, one, zero);
      const DoubleBatch u_derivative = scale * (select_signed_g(0) * (is_b * A - is_a * B) - radial_derivative * u);
      if (output.input_derivatives) {
        store(get_row(output.input_derivatives, axis) + i, u_derivative * (1 / get_length_scale(axis)));
      } else {
        const DoubleBatch derivative = sign * value * (mean_length_scale_power - is_a - is_b) - u * u_derivative;
        length_scales.accumulate(output.parameter_derivatives, axis, i, derivative);
      }
    }
  });
}

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
