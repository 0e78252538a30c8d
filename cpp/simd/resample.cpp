#include "simd/resample.hpp"

#include <cstring>

#include "simd/batch.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

// Writes `count` random 16-bit words, a multiple of kIndicesPerStep. The recurrence is that of Random::next_bits.
void fill_random_bits(RandomLanes& random, uint16_t* out, size_t count) {
  constexpr size_t kBatchCount = RandomLanes::kLaneCount / UInt64Batch::size;
  constexpr size_t kIndicesPerBatch = RandomLanes::kIndicesPerStep / kBatchCount;
  const auto rotate_left = [](UInt64Batch x, int bits) { return (x << bits) | (x >> (64 - bits)); };
  UInt64Batch state[kBatchCount][RandomLanes::kStateWords];
  for (size_t batch = 0; batch < kBatchCount; ++batch) {
    for (size_t word = 0; word < RandomLanes::kStateWords; ++word) {
      state[batch][word] = UInt64Batch::load_aligned(random.state[word] + batch * UInt64Batch::size);
    }
  }
  for (size_t i = 0; i < count; i += RandomLanes::kIndicesPerStep) {
    for (size_t batch = 0; batch < kBatchCount; ++batch) {
      auto& [s0, s1, s2, s3] = state[batch];
      const UInt64Batch result = rotate_left(s0 + s3, 23) + s0;
      xsimd::bitwise_cast<uint16_t>(result).store_unaligned(out + i + batch * kIndicesPerBatch);
      const UInt64Batch shifted = s1 << 17;
      s2 ^= s0;
      s3 ^= s1;
      s1 ^= s2;
      s0 ^= s3;
      s2 ^= shifted;
      s3 = rotate_left(s3, 45);
    }
  }
  for (size_t batch = 0; batch < kBatchCount; ++batch) {
    for (size_t word = 0; word < RandomLanes::kStateWords; ++word) {
      state[batch][word].store_aligned(random.state[word] + batch * UInt64Batch::size);
    }
  }
}

// Lemire's multiply-and-reject method, on 16 bits.
uint64_t draw_indices(RandomLanes& random, uint16_t bound, uint16_t* indices, size_t count) {
  fill_random_bits(random, indices, count);
  const auto threshold = static_cast<uint16_t>(kIndexRange % bound);
  uint16_t any_rejected = 0;
  for (size_t i = 0; i < count; ++i) {
    const auto low = static_cast<uint16_t>(uint32_t{indices[i]} * bound);
    const auto high = static_cast<uint16_t>((uint32_t{indices[i]} * bound) >> 16);
    const uint16_t rejection_mask = low < threshold ? kRejectedIndex : 0;
    indices[i] = high | rejection_mask;
    any_rejected |= rejection_mask;
  }
  if (any_rejected == 0) return 0;

  using UInt16Batch = xsimd::batch<uint16_t>;
  uint64_t rejected_steps = 0;
  for (size_t i = 0; i < count; i += UInt16Batch::size) {
    const bool has_rejection = xsimd::any(UInt16Batch::load_unaligned(indices + i) == UInt16Batch(kRejectedIndex));
    rejected_steps |= uint64_t{has_rejection} << (i / RandomLanes::kIndicesPerStep);
  }
  return rejected_steps;
}

// Returns -log(u) for the uniform u = 2^exponent * mantissa that `random_bits` encodes, with the mantissa near 1.
// Unlike std::log, basic arithmetic gives the same bits on every platform.
XSIMD_INLINE float convert_to_exponential(uint32_t random_bits) {
  constexpr int32_t kSqrtHalfBits = 0x3F3504F3;  // sqrt(1/2) as a float
  constexpr int kMantissaBits = 23;
  constexpr float kLogTwo = 0.69314718f;
  constexpr float kMinValue = 1e-20f;  // keeps the result positive if u rounds to 1

  const float uniform = static_cast<float>(static_cast<int32_t>((random_bits >> 1) | 1)) * 0x1p-31f;
  int32_t bits;
  std::memcpy(&bits, &uniform, sizeof bits);
  const int32_t exponent = (bits - kSqrtHalfBits) >> kMantissaBits;
  bits -= exponent * (1 << kMantissaBits);
  float mantissa;
  std::memcpy(&mantissa, &bits, sizeof mantissa);
  // -log(mantissa) = 2 atanh(s), by its Taylor series.
  const float s = (1 - mantissa) / (1 + mantissa);
  const float s2 = s * s;
  const float series = 2 + s2 * (2.0f / 3 + s2 * (2.0f / 5 + s2 * (2.0f / 7 + s2 * (2.0f / 9))));
  return s * series - static_cast<float>(exponent) * kLogTwo + kMinValue;
}

void draw_exponentials(RandomLanes& random, float* out, size_t count) {
  constexpr size_t kChunkSize = 256;
  constexpr size_t kValuesPerStep = RandomLanes::kIndicesPerStep / 2;  // a value takes two 16-bit words
  for (size_t start = 0; start < count; start += kChunkSize) {
    const size_t size = count - start < kChunkSize ? count - start : kChunkSize;
    const size_t padded_size = (size + kValuesPerStep - 1) / kValuesPerStep * kValuesPerStep;
    alignas(64) uint16_t words[2 * kChunkSize];
    alignas(64) float values[kChunkSize];
    fill_random_bits(random, words, 2 * padded_size);
    for (size_t i = 0; i < padded_size; ++i) {
      uint32_t random_bits;
      std::memcpy(&random_bits, words + 2 * i, sizeof random_bits);
      values[i] = convert_to_exponential(random_bits);
    }
    std::memcpy(out + start, values, size * sizeof(float));
  }
}

// The widest vector that divides a slice of this many columns.
template <size_t SliceWidth>
using SliceBatch = xsimd::make_sized_batch_t<double, (SliceWidth < DoubleBatch::size ? SliceWidth : DoubleBatch::size)>;

// Adds apply_weight(slice, i) to `sums` for each i < count, where `slice` is SliceWidth adjacent columns of the i-th
// row that `rows` selects. Independent accumulators let the additions overlap.
template <size_t SliceWidth, size_t AccumulatorCount, class RowSelector, class ApplyWeight>
XSIMD_INLINE void add_slice(const double* terms, size_t stride, RowSelector rows, ApplyWeight apply_weight,
                            size_t count, double* sums) {
  using Vector = std::conditional_t<SliceWidth == 1, double, SliceBatch<(SliceWidth > 1 ? SliceWidth : 2)>>;
  constexpr size_t kVectorSize = sizeof(Vector) / sizeof(double);
  constexpr size_t kVectorCount = SliceWidth / kVectorSize;
  const auto load = [](const double* address) {
    if constexpr (SliceWidth == 1) {
      return *address;
    } else {
      return Vector::load_unaligned(address);
    }
  };
  Vector accumulators[AccumulatorCount][kVectorCount];
  for (auto& accumulator : accumulators) {
    for (Vector& vector : accumulator) vector = 0.0;
  }
  const auto add_row = [&](size_t i, size_t row, Vector* accumulator) {
    for (size_t v = 0; v < kVectorCount; ++v) {
      accumulator[v] += apply_weight(load(terms + row * stride + v * kVectorSize), i);
    }
  };
  size_t i = 0;
  for (; i + AccumulatorCount <= count; i += AccumulatorCount) {
    for (size_t k = 0; k < AccumulatorCount; k += 2) {
      const auto [first_row, second_row] = rows.get_row_pair(i + k);
      add_row(i + k, first_row, accumulators[k]);
      add_row(i + k + 1, second_row, accumulators[k + 1]);
    }
  }
  for (; i < count; ++i) add_row(i, rows.get_row(i), accumulators[0]);
  for (size_t v = 0; v < kVectorCount; ++v) {
    Vector total = accumulators[0][v];
    for (size_t k = 1; k < AccumulatorCount; ++k) total += accumulators[k][v];
    total += load(sums + v * kVectorSize);
    if constexpr (SliceWidth == 1) {
      *sums = total;
    } else {
      total.store_unaligned(sums + v * kVectorSize);
    }
  }
}

template <class RowSelector, class ApplyWeight>
XSIMD_INLINE void add_all_slices(const double* terms, size_t width, RowSelector rows, ApplyWeight apply_weight,
                                 size_t count, double* sums) {
  if (width == 1) return add_slice<1, 8>(terms, 1, rows, apply_weight, count, sums);
  if (width == 2) return add_slice<2, 8>(terms, 2, rows, apply_weight, count, sums);
  if (width == 4) return add_slice<4, 4>(terms, 4, rows, apply_weight, count, sums);
  size_t column = 0;
  for (; column + 16 <= width; column += 16) {
    add_slice<16, 2>(terms + column, width, rows, apply_weight, count, sums + column);
  }
  if (column < width) add_slice<8, 4>(terms + column, width, rows, apply_weight, count, sums + column);
}

struct RowPair {
  size_t first;
  size_t second;
};

struct IndexedRows {
  const uint16_t* indices;

  size_t get_row(size_t i) const { return indices[i]; }
  // Loads are the bottleneck, so one load reads both indices.
  RowPair get_row_pair(size_t i) const {
    uint32_t packed;
    std::memcpy(&packed, indices + i, sizeof packed);
    return {packed & 0xFFFF, packed >> 16};
  }
};

struct ConsecutiveRows {
  size_t get_row(size_t i) const { return i; }
  RowPair get_row_pair(size_t i) const { return {i, i + 1}; }
};

void add_rows(const double* terms, size_t width, const uint16_t* indices, size_t count, double* sums) {
  const auto apply_unit_weight = [](auto slice, size_t) { return slice; };
  add_all_slices(terms, width, IndexedRows{indices}, apply_unit_weight, count, sums);
}

double add_weighted_rows(const double* terms, size_t width, const float* weights, size_t count, double* sums) {
  const auto apply_weight = [=](auto slice, size_t i) { return slice * double{weights[i]}; };
  add_all_slices(terms, width, ConsecutiveRows{}, apply_weight, count, sums);

  constexpr size_t kLaneCount = 16;
  double lane_sums[kLaneCount] = {};
  double total_weight = 0;
  size_t i = 0;
  for (; i + kLaneCount <= count; i += kLaneCount) {
    for (size_t lane = 0; lane < kLaneCount; ++lane) lane_sums[lane] += weights[i + lane];
  }
  for (; i < count; ++i) total_weight += weights[i];
  for (const double lane_sum : lane_sums) total_weight += lane_sum;
  return total_weight;
}

void filter_autoregression(const double* coefficients, size_t order, double* steps, size_t n_steps) {
  constexpr size_t kBatchCount = kInterleavedSeries / DoubleBatch::size;
  if (order == 0) return;
  const auto load = [](const double* step, size_t batch) {
    return DoubleBatch::load_aligned(step + batch * DoubleBatch::size);
  };
  DoubleBatch previous[kBatchCount];  // lag 1 stays in registers
  for (size_t batch = 0; batch < kBatchCount; ++batch) previous[batch] = load(steps - kInterleavedSeries, batch);
  for (double* step = steps; step < steps + n_steps * kInterleavedSeries; step += kInterleavedSeries) {
    DoubleBatch sums[kBatchCount];
    for (size_t batch = 0; batch < kBatchCount; ++batch) sums[batch] = load(step, batch);
    for (size_t lag = order; lag > 1; --lag) {
      for (size_t batch = 0; batch < kBatchCount; ++batch) {
        sums[batch] += coefficients[lag - 1] * load(step - lag * kInterleavedSeries, batch);
      }
    }
    for (size_t batch = 0; batch < kBatchCount; ++batch) {
      previous[batch] = sums[batch] + coefficients[0] * previous[batch];
      previous[batch].store_aligned(step + batch * DoubleBatch::size);
    }
  }
}

void deinterleave_series(const double* steps, size_t n_steps, size_t n_series, double shift, double* out,
                         size_t stride) {
  for (size_t series = 0; series < n_series; ++series) {
    const double* input = steps + series;
    double* output = out + series * stride;
    size_t step = 0;
    for (; step + DoubleBatch::size <= n_steps; step += DoubleBatch::size) {
      const DoubleBatch values = make_batch([&](size_t i) { return input[(step + i) * kInterleavedSeries]; });
      (shift + values).store_unaligned(output + step);
    }
    for (; step < n_steps; ++step) output[step] = shift + input[step * kInterleavedSeries];
  }
}

}  // namespace

extern constinit const ResampleKernels resample_kernels{
    .draw_indices = draw_indices,
    .draw_exponentials = draw_exponentials,
    .add_rows = add_rows,
    .add_weighted_rows = add_weighted_rows,
    .filter_autoregression = filter_autoregression,
    .deinterleave_series = deinterleave_series,
};

}  // namespace hedgerow::simd::HEDGEROW_ISA
