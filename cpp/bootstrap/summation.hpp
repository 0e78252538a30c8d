// Summation in a fixed order that compilers can vectorize.
#pragma once

#include <cstddef>

namespace hedgerow::bootstrap {

// Returns the sum of get_term(i) over [begin, end). The number of lanes is part of the result's rounding.
template <class GetTerm>
double sum_terms(size_t begin, size_t end, GetTerm get_term) {
  constexpr size_t kLaneCount = 8;
  double lane_sums[kLaneCount] = {};
  double sum = 0;
  size_t i = begin;
  for (; i + kLaneCount <= end; i += kLaneCount) {
    for (size_t lane = 0; lane < kLaneCount; ++lane) lane_sums[lane] += get_term(i + lane);
  }
  for (; i < end; ++i) sum += get_term(i);
  for (const double lane_sum : lane_sums) sum += lane_sum;
  return sum;
}

}  // namespace hedgerow::bootstrap
