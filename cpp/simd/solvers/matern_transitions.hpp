// White noise through a chain of p equal first-order filters is a Matern process of order p - 1/2.
//
// Over a scaled step x, entry (i, j) of the transition matrix is exp(-x) x^(i - j) / (i - j)!. The process noise is the
// stationary covariance times P(i + j + 1, 2x), the regularized incomplete gamma function. Its series is accurate for
// short steps, where the usual difference of two covariances would cancel.
#pragma once

#include "simd/covariances/elementary_functions.hpp"
#include "simd/covariances/leaf.hpp"
#include "simd/solvers.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

// Choose(i + j, i) / 2^(i + j)
constexpr double kStationaryCovariance[3][3] = {{1, 0.5, 0.25}, {0.5, 0.5, 0.375}, {0.25, 0.375, 0.375}};

template <size_t NumFilters, bool Differentiate>
void fill_transitions(double variance, const double* scaled_steps, size_t n_steps, const TransitionRows rows) {
  constexpr size_t kMaxShape = 2 * NumFilters - 1;
  constexpr size_t kNumSeriesTerms = 16;  // for z < 1
  constexpr double kMaxScaledStep = 300;  // exp_negative is 0 there, and the powers of x are finite
  for_each_vector(n_steps, [&](size_t step) {
    const DoubleBatch x = xsimd::min(load(scaled_steps + step), DoubleBatch(kMaxScaledStep));
    const DoubleBatch z = x + x;
    DoubleBatch transitions[NumFilters];      // exp(-x) x^k / k!
    DoubleBatch poisson_pmf[kMaxShape + 1];   // exp(-z) z^k / k!
    DoubleBatch incomplete_gamma[kMaxShape];  // P(k + 1, z)
    transitions[0] = exp_negative(x);
    poisson_pmf[0] = transitions[0] * transitions[0];
    for (size_t k = 1; k < NumFilters; ++k) transitions[k] = transitions[k - 1] * x * (1.0 / k);
    for (size_t k = 1; k <= kMaxShape; ++k) poisson_pmf[k] = poisson_pmf[k - 1] * z * (1.0 / k);

    DoubleBatch series(1);
    for (size_t k = kMaxShape + kNumSeriesTerms; k > kMaxShape; --k) {
      series = xsimd::fma(series, z * (1.0 / k), DoubleBatch(1));
    }
    DoubleBatch complement(1);
    for (size_t k = 0; k < kMaxShape; ++k) complement -= poisson_pmf[k];
    incomplete_gamma[kMaxShape - 1] = xsimd::select(z < 1, poisson_pmf[kMaxShape] * series, complement);
    for (size_t k = kMaxShape - 1; k > 0; --k) incomplete_gamma[k - 1] = incomplete_gamma[k] + poisson_pmf[k];

    for (size_t i = 0; i < NumFilters; ++i) {
      for (size_t j = 0; j <= i; ++j) {
        const size_t offset = (i * rows.n_states + j) * kTimeStepStride + step;
        const double stationary_covariance =
            variance * (kStationaryCovariance[i][j] / kStationaryCovariance[NumFilters - 1][NumFilters - 1]);
        if constexpr (Differentiate) {
          store(rows.transition + offset, transitions[i - j] * (x - static_cast<double>(i - j)));
          store(rows.process_noise + offset, stationary_covariance * (-z * poisson_pmf[i + j]));
        } else {
          store(rows.transition + offset, transitions[i - j]);
          store(rows.process_noise + offset, stationary_covariance * incomplete_gamma[i + j]);
        }
      }
    }
  });
}

void fill_matern_transitions(size_t n_filters, double variance, const double* scaled_steps, size_t n_steps,
                             bool differentiate, const TransitionRows& rows) {
  constexpr decltype(&fill_transitions<1, false>) kFunctions[3][2] = {
      {fill_transitions<1, false>, fill_transitions<1, true>},
      {fill_transitions<2, false>, fill_transitions<2, true>},
      {fill_transitions<3, false>, fill_transitions<3, true>},
  };
  kFunctions[n_filters - 1][differentiate](variance, scaled_steps, n_steps, rows);
}

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
