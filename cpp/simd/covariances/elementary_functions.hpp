// Elementary functions on restricted domains, where they are faster than xsimd's.
#pragma once

#include "simd/batch.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

constexpr double kPi = 3.14159265358979323846;

// exp(-x) for x >= 0, to 2 ulp. It takes half the time of xsimd::exp, which handles every range and divides.
XSIMD_INLINE DoubleBatch exp_negative(DoubleBatch x) {
  // Results below exp(-200), about 1e-87, are flushed to 0, because subnormal products would slow a factorization.
  constexpr double kMaxArgument = 200;
  constexpr double kRoundingOffset = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
  constexpr double kInverseLog2 = 0x1.71547652b82fep0;
  constexpr double kLog2High = 0x1.62e42feep-1;
  constexpr double kLog2Low = 0x1.a39ef35793c76p-33;
  constexpr int kMantissaBits = 52;

  // exp(-x) = 2^k exp(r), with |r| <= log(2) / 2.
  const DoubleBatch shifted = xsimd::fnma(x, DoubleBatch(kInverseLog2), DoubleBatch(kRoundingOffset));
  const DoubleBatch k = shifted - kRoundingOffset;
  const DoubleBatch r = xsimd::fnma(k, DoubleBatch(kLog2Low), xsimd::fnma(k, DoubleBatch(kLog2High), -x));

  // The Taylor series to r^13 by Estrin's scheme, which has short dependency chains.
  const DoubleBatch r2 = r * r;
  const DoubleBatch r4 = r2 * r2;
  const auto compute_term_pair = [&](double factorial, double n) {  // 1 / n! + r / (n + 1)!
    return xsimd::fma(r, DoubleBatch(1 / (factorial * (n + 1))), DoubleBatch(1 / factorial));
  };
  const DoubleBatch low = xsimd::fma(r2, compute_term_pair(24, 4), compute_term_pair(2, 2));
  const DoubleBatch middle = xsimd::fma(r2, compute_term_pair(40320, 8), compute_term_pair(720, 6));
  const DoubleBatch high = xsimd::fma(r2, compute_term_pair(479001600, 12), compute_term_pair(3628800, 10));
  const DoubleBatch series = 1 + xsimd::fma(r2, xsimd::fma(r4, xsimd::fma(r4, high, middle), low), r);

  const UInt64Batch exponent_bits = xsimd::bitwise_cast<uint64_t>(shifted) << kMantissaBits;
  const UInt64Batch result_bits = xsimd::bitwise_cast<uint64_t>(series) + exponent_bits;
  return xsimd::select(x < kMaxArgument, xsimd::bitwise_cast<double>(result_bits), DoubleBatch(0));
}

// The coefficient of x^(2k + 1) in sin(pi x).
constexpr double compute_sin_pi_coefficient(size_t k) {
  double coefficient = kPi;
  for (size_t j = 1; j <= k; ++j) coefficient *= -kPi * kPi / (2 * j * (2 * j + 1));
  return coefficient;
}

// sin(pi x) for |x| <= 1/2, by its Taylor series.
XSIMD_INLINE DoubleBatch sin_pi(DoubleBatch x) {
  constexpr size_t kNumTerms = 11;  // the next term is below 1e-17
  const DoubleBatch x_squared = x * x;
  return [&]<size_t... K>(std::index_sequence<K...>) {
    constexpr double kDescendingCoefficients[] = {compute_sin_pi_coefficient(sizeof...(K) - 1 - K)...};
    DoubleBatch sum(0);
    ((sum = xsimd::fma(sum, x_squared, DoubleBatch(kDescendingCoefficients[K]))), ...);
    return sum * x;
  }(std::make_index_sequence<kNumTerms>());
}

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
