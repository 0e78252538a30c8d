// The periodic kernel: an RBF of the chords 2 sin(pi (x - y) / period) of its inputs.
// Parameters: the variance, the length scales, the periods. Setting: the number of length scales.
#pragma once

#include "simd/covariances/matern.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

struct PeriodicLayout {
  PerInputParameters length_scales;
  PerInputParameters periods;

  explicit PeriodicLayout(const KernelTerm& term)
      : length_scales{.first = 1, .count = term.settings[0] == 1 ? 1 : term.inputs.count},
        periods{.first = 1 + length_scales.count, .count = term.parameters.count - 1 - length_scales.count} {}
};

bool is_valid_periodic(const KernelTerm& term) {
  return term.n_settings == 1 && PeriodicLayout(term).periods.is_valid_for(term);
}

void evaluate_periodic(const KernelTerm& term, const double* parameters, const PairBatch& pairs,
                       const TermOutput& output) {
  constexpr PerInputParameters kSingleRow{.first = 0, .count = 1};
  const PeriodicLayout layout(term);
  const PerInputParameters length_scales = layout.length_scales;
  const PerInputParameters periods = layout.periods;
  for (size_t input = 0; input < term.inputs.count; ++input) {
    const PairCoordinates x(pairs, term.columns[input]);
    const double scale = 2 / parameters[length_scales.get_index(input)];
    const double frequency = 1 / parameters[periods.get_index(input)];
    for_each_vector(pairs.size, [&](size_t i) {
      const DoubleBatch cycles = (x.left(i) - x.right(i)) * frequency;
      const DoubleBatch phase = cycles - xsimd::nearbyint(cycles);
      const DoubleBatch chord = scale * sin_pi(phase);
      kSingleRow.accumulate(output.values, input, i, chord * chord);
      if (!needs_derivatives(output)) return;
      // d (chord^2 / 2) / d cycles
      const DoubleBatch cycle_derivative = (kPi * scale) * chord * sin_pi(0.5 - xsimd::abs(phase));
      if (output.input_derivatives) {
        store(get_row(output.input_derivatives, input) + i, -frequency * cycle_derivative);
      } else {
        length_scales.accumulate(output.parameter_derivatives, input, i, chord * chord);
        periods.accumulate(output.parameter_derivatives, input, i, cycles * cycle_derivative);
      }
    });
  }
  apply_profile<ExponentialProfile<Rbf>>(term, parameters, pairs.size, output);
}

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
