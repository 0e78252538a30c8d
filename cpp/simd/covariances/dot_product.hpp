// Kernels of dot products. Their first settings are an origin for each input.
#pragma once

#include "simd/covariances/elementary_functions.hpp"
#include "simd/covariances/leaf.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

constexpr double kMaxDotProductOrder = 100;

bool is_valid_linear(const KernelTerm& term) {
  return PerInputParameters{0, term.parameters.count}.is_valid_for(term) && term.n_settings == term.inputs.count;
}

// Inputs are processed in groups, so that the sums are loaded and stored less often.
template <size_t... Offset>
void add_linear_terms(const KernelTerm& term, const double* parameters, const PairBatch& pairs, size_t first_input,
                      double* sums) {
  const PerInputParameters layout{.first = 0, .count = term.parameters.count};
  const PairCoordinates x[] = {{pairs, term.columns[first_input + Offset], term.settings[first_input + Offset]}...};
  const double variances[] = {parameters[layout.get_index(first_input + Offset)]...};
  for_each_vector(pairs.size, [&](size_t i) {
    const DoubleBatch partial_sum = first_input == 0 ? DoubleBatch(0) : load(sums + i);
    store(sums + i, (partial_sum + ... + (variances[Offset] * (x[Offset].left(i) * x[Offset].right(i)))));
  });
}

// The sum of variance * x * y over the inputs. Parameters: one variance, or one per input.
void evaluate_linear(const KernelTerm& term, const double* parameters, const PairBatch& pairs,
                     const TermOutput& output) {
  size_t n_added = 0;
  for (; n_added + 4 <= term.inputs.count; n_added += 4) {
    add_linear_terms<0, 1, 2, 3>(term, parameters, pairs, n_added, output.values);
  }
  for (; n_added < term.inputs.count; ++n_added) add_linear_terms<0>(term, parameters, pairs, n_added, output.values);
  if (!needs_derivatives(output)) return;

  const PerInputParameters variances{.first = 0, .count = term.parameters.count};
  for (size_t input = 0; input < term.inputs.count; ++input) {
    const PairCoordinates x(pairs, term.columns[input], term.settings[input]);
    const double variance = parameters[variances.get_index(input)];
    for_each_vector(pairs.size, [&](size_t i) {
      if (output.parameter_derivatives) {
        variances.accumulate(output.parameter_derivatives, input, i, variance * (x.left(i) * x.right(i)));
      }
      if (output.input_derivatives) store(get_row(output.input_derivatives, input) + i, variance * x.right(i));
    });
  }
}

// The three products of a pair in length scales, or a function's partial derivatives in them.
struct DotProducts {
  DoubleBatch left;   // offset + x . x
  DoubleBatch right;  // offset + y . y
  DoubleBatch cross;  // offset + x . y
};

struct Polynomial {
  static DoubleBatch evaluate(const DotProducts& products, int degree, DotProducts& partials) {
    DoubleBatch lower_power(1);
    for (int k = 1; k < degree; ++k) lower_power *= products.cross;
    partials = {.left = DoubleBatch(0), .right = DoubleBatch(0), .cross = lower_power * static_cast<double>(degree)};
    return lower_power * products.cross;
  }
};

// Infinitely wide ReLU layers (Cho and Saul, 2009). Each preserves the norms, and maps the cosine c to
// (sqrt(1 - c^2) + (pi - acos c) c) / pi.
struct ReluNetwork {
  static DoubleBatch evaluate(const DotProducts& products, int depth, DotProducts& partials) {
    const DoubleBatch norm_product = xsimd::sqrt(products.left) * xsimd::sqrt(products.right);
    DoubleBatch cosine = products.cross / norm_product;
    DoubleBatch cosine_derivative(1);  // of the last layer's cosine in the first's
    for (int layer = 0; layer < depth; ++layer) {
      cosine = xsimd::clip(cosine, DoubleBatch(-1), DoubleBatch(1));
      const DoubleBatch layer_derivative = 1 - xsimd::acos(cosine) * (1 / kPi);
      cosine = xsimd::sqrt((1 - cosine) * (1 + cosine)) * (1 / kPi) + layer_derivative * cosine;
      cosine_derivative *= layer_derivative;
    }
    const DoubleBatch log_partial = 0.5 * (norm_product * cosine - cosine_derivative * products.cross);
    partials = {.left = log_partial / products.left, .right = log_partial / products.right, .cross = cosine_derivative};
    return norm_product * cosine;
  }
};

bool is_valid_dot_product_kernel(const KernelTerm& term) {
  const PerInputParameters length_scales{.first = 1, .count = term.parameters.count - size_t{2}};
  if (!length_scales.is_valid_for(term) || term.n_settings != term.inputs.count + 1) return false;
  const double order = term.settings[term.inputs.count];
  return order >= 1 && order <= kMaxDotProductOrder;
}

// Parameters: the variance, the length scales, the offset. The last setting is the order: the degree or the depth.
template <class Function>
void evaluate_dot_product_kernel(const KernelTerm& term, const double* parameters, const PairBatch& pairs,
                                 const TermOutput& output) {
  const size_t offset_index = term.parameters.count - 1;
  const PerInputParameters length_scales{.first = 1, .count = offset_index - 1};
  const DoubleBatch variance(parameters[0]);
  const DoubleBatch offset(parameters[offset_index]);
  const int order = static_cast<int>(term.settings[term.inputs.count]);
  const auto for_each_input_vector = [&](auto body) {
    for (size_t input = 0; input < term.inputs.count; ++input) {
      const PairCoordinates x(pairs, term.columns[input], term.settings[input]);
      const double scale = 1 / parameters[length_scales.get_index(input)];
      for_each_vector(pairs.size, [&](size_t i) { body(input, i, x.left(i) * scale, x.right(i) * scale, scale); });
    }
  };

  DotProducts storage[kPairBatchSize / DoubleBatch::size];  // the products, and later the kernel's partial derivatives
  const auto get_entry = [&](size_t i) -> DotProducts& { return storage[i / DoubleBatch::size]; };
  for_each_vector(pairs.size, [&](size_t i) { get_entry(i) = {offset, offset, offset}; });
  for_each_input_vector([&](size_t, size_t i, DoubleBatch x, DoubleBatch y, double) {
    DotProducts& sums = get_entry(i);
    sums = {xsimd::fma(x, x, sums.left), xsimd::fma(y, y, sums.right), xsimd::fma(x, y, sums.cross)};
  });
  for_each_vector(pairs.size, [&](size_t i) {
    DotProducts& entry = get_entry(i);
    DotProducts partials;
    const DoubleBatch value = variance * Function::evaluate(entry, order, partials);
    store(output.values + i, value);
    entry = {variance * partials.left, variance * partials.right, variance * partials.cross};
    if (!output.parameter_derivatives) return;
    store(output.parameter_derivatives + i, value);
    store(get_row(output.parameter_derivatives, offset_index) + i, offset * (entry.left + entry.right + entry.cross));
  });
  if (!needs_derivatives(output)) return;

  for_each_input_vector([&](size_t input, size_t i, DoubleBatch x, DoubleBatch y, double scale) {
    const DotProducts& partials = get_entry(i);
    if (output.input_derivatives) {
      store(get_row(output.input_derivatives, input) + i, scale * (2 * partials.left * x + partials.cross * y));
    } else {
      const DoubleBatch derivative = -2 * (partials.left * x * x + partials.right * y * y + partials.cross * x * y);
      length_scales.accumulate(output.parameter_derivatives, input, i, derivative);
    }
  });
}

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
