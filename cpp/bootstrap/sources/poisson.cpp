// The Poisson bootstrap of rows [first_row, first_row + n_rows) of a stream. A row's Poisson(1) count depends on its
// index in the stream, and not on how the stream is split into chunks.
#include <array>
#include <numbers>

#include "bootstrap/sources/factories.hpp"

namespace hedgerow::bootstrap {
namespace {

constexpr uint64_t kBitsPerRow = 12;
constexpr uint64_t kRowsPerHash = 64 / kBitsPerRow;
constexpr size_t kBinCount = size_t{1} << kBitsPerRow;
constexpr uint64_t kHashIncrement = 0x9E3779B97F4A7C15;  // SplitMix64's
constexpr uint8_t kMaxCount = 20;                        // the tail beyond it is below double precision
constexpr uint8_t kAmbiguousCount = 255;

// The quantile function of Poisson(1).
constexpr uint8_t compute_poisson_quantile(double probability) {
  uint8_t count = 0;
  double mass = 1 / std::numbers::e;
  while (probability >= mass && count < kMaxCount) {
    probability -= mass;
    ++count;
    mass /= count;
  }
  return count;
}

// The quantile for each value of a uniform's leading bits. The few bins that contain a step need more random bits.
constexpr auto kCountByBin = [] {
  std::array<uint8_t, kBinCount> counts{};
  for (size_t bin = 0; bin < kBinCount; ++bin) {
    const uint8_t lower_count = compute_poisson_quantile(bin / double{kBinCount});
    const uint8_t upper_count = compute_poisson_quantile((bin + 1) / double{kBinCount});
    counts[bin] = lower_count == upper_count ? lower_count : kAmbiguousCount;
  }
  return counts;
}();

class PoissonSource final : public ResampleSource {
 public:
  PoissonSource(uint64_t source_seed, uint32_t n_rows, uint64_t first_row)
      : ResampleSource(source_seed, {n_rows}), first_row_(first_row) {}

  // One hash of (seed, replicate, row / kRowsPerHash) gives the counts of a group of rows.
  void draw_weights(uint64_t replicate, float* weights, SourceWorkspace&) const override {
    const uint64_t key = Random(seed, replicate).next_bits();
    const uint64_t end_row = first_row_ + n_units();
    for (uint64_t group = first_row_ / kRowsPerHash; group * kRowsPerHash < end_row; ++group) {
      const uint64_t bits = mix_bits(key + group * kHashIncrement);
      const uint64_t group_start = group * kRowsPerHash;
      const bool is_group_in_range = group_start >= first_row_ && group_start + kRowsPerHash <= end_row;
      for (uint64_t i = 0; i < kRowsPerHash; ++i) {
        const size_t bin = (bits >> (kBitsPerRow * i)) & (kBinCount - 1);
        uint8_t count = kCountByBin[bin];
        if (count == kAmbiguousCount) [[unlikely]] {
          count = compute_poisson_quantile((bin + Random(bits, i).uniform()) / kBinCount);
        }
        const uint64_t row = group_start + i;
        if (is_group_in_range || (row >= first_row_ && row < end_row)) weights[row - first_row_] = count;
      }
    }
  }

 private:
  uint64_t first_row_;
};

}  // namespace

SourcePointer make_poisson_source(uint64_t seed, uint32_t n_rows, uint64_t first_row) {
  return std::make_shared<PoissonSource>(seed, n_rows, first_row);
}

}  // namespace hedgerow::bootstrap
