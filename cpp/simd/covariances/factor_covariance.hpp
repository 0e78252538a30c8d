// The covariance W W' + diag(specific variances) between the components of a process.
//
// The only input is the column of component codes, and the settings list the codes. Each component has a parameter for
// its specific variance, and then one for each factor. Those are exp(W), so that a loading may have either sign.
#pragma once

#include <cmath>

#include "simd/covariances/leaf.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

inline bool is_valid_factor_covariance(const KernelTerm& term) {
  const size_t n_components = term.n_settings;
  return term.inputs.count == 1 && n_components > 0 && term.parameters.count >= n_components &&
         term.parameters.count % n_components == 0;
}

inline void evaluate_factor_covariance(const KernelTerm& term, const double* parameters, const PairBatch& pairs,
                                       const TermOutput& output) {
  const size_t n_components = term.n_settings;
  const size_t parameters_per_component = term.parameters.count / n_components;
  const PairCoordinates codes(pairs, term.columns[0]);
  const DoubleBatch zero(0);
  // The current coefficient (a specific variance or a loading) of each pair's two components.
  alignas(64) double left[kPairBatchSize];
  alignas(64) double right[kPairBatchSize];
  fill_row(output.values, pairs.size, 0);
  if (output.input_derivatives) fill_row(output.input_derivatives, pairs.size, 0);

  for (size_t offset = 0; offset < parameters_per_component; ++offset) {
    const bool is_specific_variance = offset == 0;
    fill_row(left, pairs.size, 0);
    fill_row(right, pairs.size, 0);
    for (size_t component = 0; component < n_components; ++component) {
      const double parameter = parameters[component * parameters_per_component + offset];
      const DoubleBatch coefficient(is_specific_variance ? parameter : std::log(parameter));
      const double code = term.settings[component];
      for_each_vector(pairs.size, [&](size_t i) {
        store(left + i, xsimd::select(codes.left(i) == code, coefficient, load(left + i)));
        store(right + i, xsimd::select(codes.right(i) == code, coefficient, load(right + i)));
      });
    }
    for_each_vector(pairs.size, [&](size_t i) {
      const DoubleBatch contribution = is_specific_variance
                                           ? xsimd::select(codes.left(i) == codes.right(i), load(left + i), zero)
                                           : load(left + i) * load(right + i);
      store(output.values + i, load(output.values + i) + contribution);
    });
    if (!output.parameter_derivatives) continue;

    for (size_t component = 0; component < n_components; ++component) {
      double* derivatives = get_row(output.parameter_derivatives, component * parameters_per_component + offset);
      const double code = term.settings[component];
      for_each_vector(pairs.size, [&](size_t i) {
        const auto is_left = codes.left(i) == code;
        const auto is_right = codes.right(i) == code;
        const DoubleBatch derivative = is_specific_variance ? xsimd::select(is_left & is_right, load(left + i), zero)
                                                            : xsimd::select(is_left, load(right + i), zero) +
                                                                  xsimd::select(is_right, load(left + i), zero);
        store(derivatives + i, derivative);
      });
    }
  }
}

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
