#include "simd/covariance.hpp"

#include "simd/covariances/brownian.hpp"
#include "simd/covariances/constant.hpp"
#include "simd/covariances/derivatives.hpp"
#include "simd/covariances/dot_product.hpp"
#include "simd/covariances/factor_covariance.hpp"
#include "simd/covariances/matern.hpp"
#include "simd/covariances/matern_general.hpp"
#include "simd/covariances/periodic.hpp"
#include "simd/covariances/rational_quadratic.hpp"
#include "simd/covariances/spherical.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

// The registry of formulas. Each name is also that of a Formula in python/hedgerow/kernels, and is stored in models.
constexpr LeafFormula kLeafFormulas[] = {
    {"constant", evaluate_constant, is_valid_constant},
    {.name = "white", .evaluate = evaluate_white, .is_valid = is_valid_constant, .is_white_noise = true},
    make_stationary_formula<ExponentialProfile<Rbf>>("rbf"),
    make_stationary_formula<ExponentialProfile<Matern12>>("matern12"),
    make_stationary_formula<ExponentialProfile<Matern32>>("matern32"),
    make_stationary_formula<ExponentialProfile<Matern52>>("matern52"),
    make_stationary_formula<GeneralMaternProfile>("matern", GeneralMaternProfile::kNanosecondsPerPair),
    make_stationary_formula<RationalQuadraticProfile>("rational_quadratic"),
    make_stationary_formula<SphericalProfile>("spherical"),
    make_stationary_formula<ExponentialProfile<Rbf>, Distance::kHamming>("categorical"),
    {"periodic", evaluate_periodic, is_valid_periodic},
    {"linear", evaluate_linear, is_valid_linear},
    {"polynomial", evaluate_dot_product_kernel<Polynomial>, is_valid_dot_product_kernel},
    {"neural_network", evaluate_dot_product_kernel<ReluNetwork>, is_valid_dot_product_kernel},
    {"brownian", evaluate_brownian, is_valid_brownian},
    {"fractional_brownian", evaluate_fractional_brownian, is_valid_fractional_brownian},
    {"factors", evaluate_factor_covariance, is_valid_factor_covariance},
    {"derived_rbf", evaluate_derivative_kernel<kRbfOrder>, is_valid_derivative_kernel},
    {"derived_matern32", evaluate_derivative_kernel<3>, is_valid_derivative_kernel},
    {"derived_matern52", evaluate_derivative_kernel<5>, is_valid_derivative_kernel},
};

void evaluate_terms(const KernelTerm* terms, size_t n_terms, const double* parameters, const PairBatch& pairs,
                    const TermOutput& output) {
  double* derivatives = output.parameter_derivatives ? output.parameter_derivatives : output.input_derivatives;
  const auto get_derivative_rows = [&](const KernelTerm& term) {
    return output.parameter_derivatives ? term.parameters : term.inputs;
  };
  for (size_t index = 0; index < n_terms; ++index) {
    const KernelTerm& term = terms[index];
    double* values = get_row(output.values, index);
    if (term.type == KernelTerm::kLeaf) {
      const TermOutput leaf_output{
          .values = values,
          .parameter_derivatives = output.parameter_derivatives ? get_row(derivatives, term.parameters.first) : nullptr,
          .input_derivatives = output.input_derivatives ? get_row(derivatives, term.inputs.first) : nullptr,
      };
      term.evaluate_leaf(term, parameters + term.parameters.first, pairs, leaf_output);
      continue;
    }
    const double* left = get_row(output.values, term.left_operand);
    const double* right = get_row(output.values, term.right_operand);
    const bool is_sum = term.type == KernelTerm::kSum;
    for_each_vector(pairs.size, [&](size_t i) {
      store(values + i, is_sum ? load(left + i) + load(right + i) : load(left + i) * load(right + i));
    });
    if (derivatives && !is_sum) {  // the product rule
      scale_rows(derivatives, get_derivative_rows(terms[term.left_operand]), right, pairs.size);
      scale_rows(derivatives, get_derivative_rows(terms[term.right_operand]), left, pairs.size);
    }
  }
}

template <size_t NumRows>
void contract_rows(const double* derivatives, size_t first_row, size_t size, const ContractionOperands& operands) {
  const double* inverses = operands.inverse;
  const double* alphas = operands.range_alpha;
  const double* rows = derivatives + first_row * kPairBatchSize;
  const size_t stride = operands.product_stride;
  double* range_products = operands.range_products + first_row * stride;
  const DoubleBatch point_alpha(operands.point_alpha);
  DoubleBatch traces[NumRows];
  DoubleBatch point_products[NumRows];
  for (size_t k = 0; k < NumRows; ++k) {
    traces[k] = DoubleBatch(0);
    point_products[k] = DoubleBatch(0);
  }
  for (size_t i = 0; i < size; i += DoubleBatch::size) {
    const DoubleBatch inverse = DoubleBatch::load_unaligned(inverses + i);
    const DoubleBatch alpha = DoubleBatch::load_unaligned(alphas + i);
    for (size_t k = 0; k < NumRows; ++k) {
      const DoubleBatch derivative = DoubleBatch::load_aligned(rows + k * kPairBatchSize + i);
      double* product = range_products + k * stride + i;
      traces[k] = xsimd::fma(derivative, inverse, traces[k]);
      point_products[k] = xsimd::fma(derivative, alpha, point_products[k]);
      xsimd::fma(derivative, point_alpha, DoubleBatch::load_unaligned(product)).store_unaligned(product);
    }
  }
  for (size_t k = 0; k < NumRows; ++k) {
    operands.traces[first_row + k] += 2 * xsimd::reduce_add(traces[k]);
    operands.point_products[(first_row + k) * stride] += xsimd::reduce_add(point_products[k]);
  }
}

void contract_derivatives(const double* derivatives, size_t n_parameters, size_t size,
                          const ContractionOperands& operands) {
  size_t row = 0;
  for (; row + 4 <= n_parameters; row += 4) contract_rows<4>(derivatives, row, size, operands);
  const size_t n_remaining = n_parameters - row;
  if (n_remaining == 3) contract_rows<3>(derivatives, row, size, operands);
  if (n_remaining == 2) contract_rows<2>(derivatives, row, size, operands);
  if (n_remaining == 1) contract_rows<1>(derivatives, row, size, operands);
}

double dot(const double* a, const double* b, size_t size) {
  DoubleBatch sums[4] = {DoubleBatch(0), DoubleBatch(0), DoubleBatch(0), DoubleBatch(0)};
  size_t i = 0;
  while (i + 4 * DoubleBatch::size <= size) {
    for (DoubleBatch& sum : sums) {
      sum = xsimd::fma(DoubleBatch::load_unaligned(a + i), DoubleBatch::load_unaligned(b + i), sum);
      i += DoubleBatch::size;
    }
  }
  double total = xsimd::reduce_add((sums[0] + sums[1]) + (sums[2] + sums[3]));
  for (; i < size; ++i) total += a[i] * b[i];
  return total;
}

double sum_logs(const double* values, size_t size) {
  DoubleBatch sum(0);
  size_t i = 0;
  for (; i + DoubleBatch::size <= size; i += DoubleBatch::size) {
    sum += xsimd::log(DoubleBatch::load_unaligned(values + i));
  }
  const DoubleBatch remainder = make_batch([&](size_t lane) { return i + lane < size ? values[i + lane] : 1; });
  return xsimd::reduce_add(sum + xsimd::log(remainder));
}

void apply_cos_2pi(double* values, size_t size) {
  const auto cos_2pi = [](DoubleBatch x) {  // 1 - 2 sin^2(pi x)
    const DoubleBatch sine = sin_pi(x - xsimd::nearbyint(x));
    return xsimd::fnma(sine + sine, sine, DoubleBatch(1));
  };
  size_t i = 0;
  for (; i + DoubleBatch::size <= size; i += DoubleBatch::size) {
    cos_2pi(DoubleBatch::load_unaligned(values + i)).store_unaligned(values + i);
  }
  for (; i < size; ++i) values[i] = cos_2pi(DoubleBatch(values[i])).get(0);
}

}  // namespace

extern constinit const CovarianceKernels covariance_kernels{
    .formulas = kLeafFormulas,
    .n_formulas = sizeof kLeafFormulas / sizeof *kLeafFormulas,
    .evaluate_terms = evaluate_terms,
    .contract_derivatives = contract_derivatives,
    .dot = dot,
    .sum_logs = sum_logs,
    .apply_cos_2pi = apply_cos_2pi,
};

}  // namespace hedgerow::simd::HEDGEROW_ISA
