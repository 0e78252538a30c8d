// Brownian motions in one input. The first setting of each is the origin, the time at which it is 0.
#pragma once

#include "simd/covariances/leaf.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

bool is_valid_brownian(const KernelTerm& term) {
  return term.parameters.count == 1 && term.inputs.count == 1 && term.n_settings == 2;
}

// variance * (min(s, t) - s t / duration). The second setting is the duration, which is finite only for a bridge.
void evaluate_brownian(const KernelTerm& term, const double* parameters, const PairBatch& pairs,
                       const TermOutput& output) {
  const PairCoordinates times(pairs, term.columns[0], term.settings[0]);
  const double variance = parameters[0];
  const double duration = term.settings[1];
  for_each_vector(pairs.size, [&](size_t i) {
    const DoubleBatch s = times.left(i);
    const DoubleBatch t = times.right(i);
    const DoubleBatch earlier = xsimd::min(s, t);
    const DoubleBatch later = xsimd::max(s, t);
    // At negative times there is a second, independent motion.
    const DoubleBatch overlap = xsimd::max(xsimd::max(earlier, -later), DoubleBatch(0));
    const DoubleBatch value = variance * overlap * (1 - later / duration);
    store(output.values + i, value);
    if (output.parameter_derivatives) store(output.parameter_derivatives + i, value);
    if (output.input_derivatives) {
      store(output.input_derivatives + i, variance * (0.5 * (xsimd::sign(s) - xsimd::sign(s - t)) - t / duration));
    }
  });
}

bool is_valid_fractional_brownian(const KernelTerm& term) {
  return term.parameters.count == 2 && term.inputs.count == 1 && term.n_settings == 1;
}

// variance * (|s|^2H + |t|^2H - |s - t|^2H) / 2. Parameters: the variance and H.
void evaluate_fractional_brownian(const KernelTerm& term, const double* parameters, const PairBatch& pairs,
                                  const TermOutput& output) {
  struct Power {
    DoubleBatch value;  // variance |base|^2H / 2
    DoubleBatch hurst_derivative;
    DoubleBatch base_derivative;  // valid only with input derivatives
  };
  const double variance = parameters[0];
  const double exponent = 2 * parameters[1];
  const auto compute_power = [&](DoubleBatch base) {
    const DoubleBatch nonzero_base = xsimd::select(base == 0, DoubleBatch(1), base);
    const DoubleBatch log_power = exponent * xsimd::log(xsimd::abs(nonzero_base));
    const DoubleBatch value = xsimd::select(base == 0, DoubleBatch(0), 0.5 * variance * xsimd::exp(log_power));
    return Power{value, value * log_power, output.input_derivatives ? exponent * value / nonzero_base : value};
  };
  const PairCoordinates times(pairs, term.columns[0], term.settings[0]);
  const Power shared_left = compute_power(times.left(0));
  for_each_vector(pairs.size, [&](size_t i) {
    const Power left = pairs.is_left_shared ? shared_left : compute_power(times.left(i));
    const Power right = compute_power(times.right(i));
    const Power lag = compute_power(times.left(i) - times.right(i));
    const DoubleBatch value = left.value + right.value - lag.value;
    store(output.values + i, value);
    if (output.input_derivatives) store(output.input_derivatives + i, left.base_derivative - lag.base_derivative);
    if (!output.parameter_derivatives) return;
    store(output.parameter_derivatives + i, value);
    store(get_row(output.parameter_derivatives, 1) + i,
          left.hurst_derivative + right.hurst_derivative - lag.hurst_derivative);
  });
}

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
