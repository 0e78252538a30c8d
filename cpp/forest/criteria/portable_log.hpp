// A logarithm from basic arithmetic. The last bit of libm's differs between systems, which would change tie breaks.
#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

namespace hedgerow::forest {

// The error is about 1e-16 max(1, |log x|) for a positive normal x. The result is finite at 0, so that 0 log 0 = 0.
inline double compute_portable_log(double x) {
  // x = 2^exponent m with m in [sqrt(1/2), sqrt(2)), and log m = 2 atanh(s) with s = (m - 1) / (m + 1).
  constexpr int kMantissaBits = 52;
  const auto bits = std::bit_cast<int64_t>(x);
  const int64_t exponent = (bits - std::bit_cast<int64_t>(std::numbers::sqrt2 / 2)) >> kMantissaBits;
  const auto mantissa = std::bit_cast<double>(bits - (exponent << kMantissaBits));
  const double s = (mantissa - 1) / (mantissa + 1);
  const double s2 = s * s;
  const double s4 = s2 * s2;
  const double s8 = s4 * s4;
  // The Taylor series of atanh, in Estrin's scheme.
  const double low_terms = (2.0 / 3 + s2 * (2.0 / 5)) + s4 * (2.0 / 7 + s2 * (2.0 / 9));
  const double high_terms = (2.0 / 11 + s2 * (2.0 / 13)) + s4 * (2.0 / 15 + s2 * (2.0 / 17)) + s8 * (2.0 / 19);
  return static_cast<double>(exponent) * std::numbers::ln2 + (2 * s + s * s2 * (low_terms + s8 * high_terms));
}

}  // namespace hedgerow::forest
