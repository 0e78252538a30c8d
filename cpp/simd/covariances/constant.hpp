// The constant kernel and white noise. The only parameter of each is its variance.
#pragma once

#include "simd/covariances/leaf.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

bool is_valid_constant(const KernelTerm& term) { return term.parameters.count == 1 && term.inputs.count == 0; }

void evaluate_constant(const KernelTerm&, const double* parameters, const PairBatch& pairs, const TermOutput& output) {
  fill_row(output.values, pairs.size, parameters[0]);
  if (output.parameter_derivatives) fill_row(output.parameter_derivatives, pairs.size, parameters[0]);
}

void evaluate_white(const KernelTerm& term, const double* parameters, const PairBatch& pairs,
                    const TermOutput& output) {
  const double variance = pairs.include_white_noise ? parameters[0] : 0;
  evaluate_constant(term, &variance, pairs, output);
}

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
