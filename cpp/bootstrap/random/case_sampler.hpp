// Vectorized sampling of rows with replacement.
//
// For statistics that ignore the order of rows, the rows are split into chunks that fit in the cache. The number of a
// resample's draws in each chunk is binomial, and those draws are 16-bit offsets into the chunk. The resamples have
// exactly the distribution of independent draws.
#pragma once

#include <algorithm>
#include <bit>
#include <span>

#include "bootstrap/random/distributions.hpp"
#include "bootstrap/replicates.hpp"
#include "simd/dispatch.hpp"
#include "simd/resample.hpp"

namespace hedgerow::bootstrap {

inline simd::RandomLanes seed_random_lanes(Random& random) {
  simd::RandomLanes lanes;
  for (auto& words : lanes.state) std::ranges::generate(words, [&] { return random.next_bits(); });
  return lanes;
}

class CaseSampler {
 public:
  static constexpr size_t kMaxChunkSize = 4096;

  CaseSampler(Random& random, Runner& runner) : random_(random), runner_(runner), lanes_(seed_random_lanes(random)) {}

  // Draws n_replicates <= kReplicateBlockSize resamples of n_draws rows, chunk by chunk. Calls
  // visit(replicate, chunk_start, offsets), possibly several times for one replicate and chunk.
  template <class Visit>
  void draw_by_chunk(size_t n_rows, size_t n_draws, size_t n_replicates, Visit&& visit) {
    size_t remaining_draws[kReplicateBlockSize];
    size_t chunk_draws[kReplicateBlockSize];
    std::fill_n(remaining_draws, n_replicates, n_draws);
    for (size_t chunk_start = 0; chunk_start < n_rows;) {
      const size_t remaining_rows = n_rows - chunk_start;
      const size_t chunk_size = choose_chunk_size(remaining_rows);
      if (chunk_start % kRowsPerCancellationCheck == kMaxChunkSize) runner_.check_cancelled();

      size_t n_pending = 0;
      for (size_t replicate = 0; replicate < n_replicates; ++replicate) {
        chunk_draws[replicate] = chunk_size == remaining_rows
                                     ? remaining_draws[replicate]
                                     : draw_binomial(random_, remaining_draws[replicate], chunk_size, remaining_rows);
        remaining_draws[replicate] -= chunk_draws[replicate];
        n_pending += chunk_draws[replicate];
      }

      std::span<const uint16_t> buffered;
      for (size_t replicate = 0; replicate < n_replicates; ++replicate) {
        while (chunk_draws[replicate] > 0) {
          if (buffered.empty()) buffered = refill_buffer(static_cast<uint16_t>(chunk_size), n_pending);
          const size_t count = std::min(chunk_draws[replicate], buffered.size());
          visit(replicate, chunk_start, buffered.first(count));
          buffered = buffered.subspan(count);
          chunk_draws[replicate] -= count;
          n_pending -= count;
        }
      }
      chunk_start += chunk_size;
    }
  }

  // Fills `out` with independent draws from `values`. Unlike those of draw_by_chunk, they are in random order.
  void draw_values(std::span<const double> values, std::span<double> out) {
    if (values.size() > kMaxChunkSize) {
      std::ranges::generate(out, [&] { return values[random_.uniform_integer(static_cast<uint32_t>(values.size()))]; });
      return;
    }
    const auto last_index = static_cast<uint16_t>(values.size() - 1);
    double* next = out.data();
    double* const end = next + out.size();
    while (next < end) {
      const size_t count = std::min<size_t>(kBufferSize, end - next);
      kernels_.draw_indices(lanes_, last_index + 1, offsets_, ceil_div(count, kIndicesPerStep) * kIndicesPerStep);
      // Up to 6% of the offsets are rejected, too many for a branch, so the next draw overwrites a rejected one.
      for (const uint16_t offset : std::span(offsets_, count)) {
        *next = values[std::min(offset, last_index)];
        next += offset <= last_index;
      }
    }
  }

 private:
  static constexpr size_t kBufferSize = 2048;
  static constexpr size_t kIndicesPerStep = simd::RandomLanes::kIndicesPerStep;
  static constexpr size_t kRowsPerCancellationCheck = 64 * kMaxChunkSize;
  static_assert(kBufferSize <= 64 * kIndicesPerStep, "draw_indices reports the steps in a 64-bit mask");

  // Offsets into a chunk whose size is not a power of two can be rejected. One rejection per resample costs as much as
  // a binomial draw, so the remaining rows form one chunk only if fewer are expected.
  static size_t choose_chunk_size(size_t n_rows) {
    if (n_rows <= kMaxChunkSize && n_rows * (simd::kIndexRange % n_rows) < simd::kIndexRange) return n_rows;
    return std::min(kMaxChunkSize, std::bit_floor(n_rows));
  }

  std::span<const uint16_t> refill_buffer(uint16_t chunk_size, size_t n_pending) {
    const size_t count = std::min(kBufferSize, ceil_div(n_pending, kIndicesPerStep) * kIndicesPerStep);
    uint64_t rejected_steps = kernels_.draw_indices(lanes_, chunk_size, offsets_, count);
    for (; rejected_steps != 0; rejected_steps &= rejected_steps - 1) {
      const int step = std::countr_zero(rejected_steps);
      for (uint16_t& offset : std::span(offsets_ + step * kIndicesPerStep, kIndicesPerStep)) {
        if (offset == simd::kRejectedIndex) offset = static_cast<uint16_t>(random_.uniform_integer(chunk_size));
      }
    }
    return {offsets_, count};
  }

  const simd::ResampleKernels& kernels_ = simd::get_instruction_set().resample;
  Random& random_;
  Runner& runner_;
  simd::RandomLanes lanes_;
  alignas(64) uint16_t offsets_[kBufferSize];
};

}  // namespace hedgerow::bootstrap
