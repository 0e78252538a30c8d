// Kernels of the form variance * profile(r^2), where r is a distance in length scales.
// Parameters: the variance, one length scale or one per input, and then any shape parameter of the profile.
//
// A Profile has `kNumShapeParameters`, which is 0 or 1, and
//
//   static void apply(DoubleBatch variance, double shape, size_t size, double* values, double* radial_derivatives,
//                     double* shape_derivatives);
//
// which replaces r^2 in `values` by the kernel. Unless they are null, it also writes
// radial_derivatives = -2 d kernel / d r^2 and shape_derivatives = d kernel / d log(shape).
#pragma once

#include "simd/covariances/leaf.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

// With kHamming, a coordinate is a category code, and distinct codes differ by 1.
enum class Distance { kEuclidean, kHamming };

constexpr double kMinDistance = 1e-100;  // for profiles whose radial derivative divides by r

// Also replaces the NaN that an overflowed difference gives in a column with an infinite length scale.
XSIMD_INLINE DoubleBatch clamp_squared_distance(DoubleBatch r_squared) {
  constexpr double kMaxSquaredDistance = 1e100;
  return xsimd::select(r_squared < kMaxSquaredDistance, r_squared, DoubleBatch(kMaxSquaredDistance));
}

// Coordinates are subtracted before they are scaled, so a large common offset loses no precision.
template <size_t NumInputs, bool IsLeftShared, Distance Metric>
void add_squared_differences(const PairBatch& pairs, const uint32_t* columns, const double* length_scales,
                             size_t length_scale_stride, bool is_first, double* sums, double* squares_or_null) {
  const double* left[NumInputs];
  const double* right[NumInputs];
  DoubleBatch shared_left[NumInputs];
  DoubleBatch scale[NumInputs];
  for (size_t c = 0; c < NumInputs; ++c) {
    left[c] = pairs.left.coordinates + columns[c] * pairs.left.stride;
    right[c] = pairs.right.coordinates + columns[c] * pairs.right.stride;
    shared_left[c] = DoubleBatch(*left[c]);
    scale[c] = DoubleBatch(1 / length_scales[c * length_scale_stride]);
  }
  const size_t size = pairs.size;
  for (size_t i = 0; i < size; i += DoubleBatch::size) {
    DoubleBatch sum = is_first ? DoubleBatch(0) : load(sums + i);
    for (size_t c = 0; c < NumInputs; ++c) {
      const DoubleBatch x = IsLeftShared ? shared_left[c] : DoubleBatch::load_unaligned(left[c] + i);
      const DoubleBatch y = DoubleBatch::load_unaligned(right[c] + i);
      const DoubleBatch difference =
          Metric == Distance::kHamming ? xsimd::select(x == y, DoubleBatch(0), scale[c]) : (x - y) * scale[c];
      sum = xsimd::fma(difference, difference, sum);
      if (squares_or_null) store(get_row(squares_or_null, c) + i, difference * difference);
    }
    store(sums + i, sum);
  }
}

// Inputs are processed in groups, so that the sums are loaded and stored less often.
XSIMD_INLINE size_t select_input_group_size(size_t n_remaining) {
  if (n_remaining >= 4) return 4;
  return n_remaining >= 2 ? 2 : 1;
}

template <bool IsLeftShared, Distance Metric>
auto select_add_function(size_t group_size) {
  if (group_size == 4) return add_squared_differences<4, IsLeftShared, Metric>;
  if (group_size == 2) return add_squared_differences<2, IsLeftShared, Metric>;
  return add_squared_differences<1, IsLeftShared, Metric>;
}

// On entry, `output` has r^2, and -1/2 times its derivatives. The chain rule converts them to the kernel's.
template <class Profile>
void apply_profile(const KernelTerm& term, const double* parameters, size_t size, const TermOutput& output) {
  alignas(64) double radial_derivatives[kPairBatchSize];
  const uint32_t last_index = term.parameters.count - 1;
  Profile::apply(DoubleBatch(parameters[0]), parameters[last_index], size, output.values,
                 needs_derivatives(output) ? radial_derivatives : nullptr,
                 output.parameter_derivatives ? get_row(output.parameter_derivatives, last_index) : nullptr);
  if (output.input_derivatives) scale_rows(output.input_derivatives, {0, term.inputs.count}, radial_derivatives, size);
  if (!output.parameter_derivatives) return;
  for_each_vector(size, [&](size_t i) { store(output.parameter_derivatives + i, load(output.values + i)); });
  const uint32_t n_distance_parameters = last_index - static_cast<uint32_t>(Profile::kNumShapeParameters);
  scale_rows(output.parameter_derivatives, {1, n_distance_parameters}, radial_derivatives, size);
}

template <class Profile>
PerInputParameters get_length_scales(const KernelTerm& term) {
  return {.first = 1, .count = term.parameters.count - 1 - Profile::kNumShapeParameters};
}

template <class Profile>
bool is_valid_stationary(const KernelTerm& term) {
  return get_length_scales<Profile>(term).is_valid_for(term);
}

template <class Profile, Distance Metric>
void evaluate_stationary(const KernelTerm& term, const double* parameters, const PairBatch& pairs,
                         const TermOutput& output) {
  const PerInputParameters length_scales = get_length_scales<Profile>(term);
  const bool is_isotropic = length_scales.count == 1;
  for (size_t input = 0; input < term.inputs.count;) {
    const size_t group_size = select_input_group_size(term.inputs.count - input);
    const auto add_group = pairs.is_left_shared ? select_add_function<true, Metric>(group_size)
                                                : select_add_function<false, Metric>(group_size);
    const bool needs_squares = output.parameter_derivatives && !is_isotropic;
    add_group(pairs, term.columns + input, parameters + length_scales.get_index(input), is_isotropic ? 0 : 1,
              input == 0, output.values, needs_squares ? get_row(output.parameter_derivatives, 1 + input) : nullptr);
    input += group_size;
  }
  if (output.parameter_derivatives && is_isotropic) {
    for_each_vector(pairs.size, [&](size_t i) {
      store(get_row(output.parameter_derivatives, 1) + i, clamp_squared_distance(load(output.values + i)));
    });
  }
  if (output.input_derivatives) {
    for (size_t input = 0; input < term.inputs.count; ++input) {
      const PairCoordinates x(pairs, term.columns[input]);
      const double scale = Metric == Distance::kHamming ? 0 : 1 / parameters[length_scales.get_index(input)];
      for_each_vector(pairs.size, [&](size_t i) {
        store(get_row(output.input_derivatives, input) + i, (x.right(i) - x.left(i)) * scale * scale);
      });
    }
  }
  apply_profile<Profile>(term, parameters, pairs.size, output);
}

template <class Profile, Distance Metric = Distance::kEuclidean>
constexpr LeafFormula make_stationary_formula(const char* name, double nanoseconds_per_pair = 1) {
  return {name, evaluate_stationary<Profile, Metric>, is_valid_stationary<Profile>, nanoseconds_per_pair};
}

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
