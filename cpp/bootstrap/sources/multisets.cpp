// The exact bootstrap: enumerates the multisets of each stratum's units that have the stratum's size.
//
// replicate / stride is a mixed-radix number with one digit per stratum, the rank of its multiset, and wraps around.
// Sources with different strides enumerate the Cartesian product of several samples.
#include <array>
#include <stdexcept>

#include "bootstrap/sources/factories.hpp"

namespace hedgerow::bootstrap {
namespace {

constexpr size_t kMaxStratumSize = 20;  // the size of the table below

// [n_units][n_draws]: the number of multisets of n_draws out of n_units.
constexpr auto kMultisetCounts = [] {
  std::array<std::array<uint64_t, kMaxStratumSize + 1>, kMaxStratumSize + 1> counts{};
  counts[0][0] = 1;
  for (size_t n_units = 1; n_units <= kMaxStratumSize; ++n_units) {
    counts[n_units][0] = 1;
    for (size_t n_draws = 1; n_draws <= kMaxStratumSize; ++n_draws) {
      counts[n_units][n_draws] = counts[n_units - 1][n_draws] + counts[n_units][n_draws - 1];
    }
  }
  return counts;
}();

// Writes each unit's multiplicity in the multiset of `size` out of `size` units that has this rank.
void unrank_multiset(size_t size, uint64_t rank, float* multiplicities) {
  size_t remaining_draws = size;
  for (size_t unit = 0; unit < size; ++unit) {
    const auto& completion_counts = kMultisetCounts[size - 1 - unit];
    size_t multiplicity = 0;
    while (rank >= completion_counts[remaining_draws]) {
      rank -= completion_counts[remaining_draws];
      --remaining_draws;
      ++multiplicity;
    }
    multiplicities[unit] = static_cast<float>(multiplicity);
  }
}

class MultisetSource final : public ResampleSource {
 public:
  MultisetSource(IndexVector source_stratum_ends, uint64_t stride)
      : ResampleSource(/*source_seed=*/0, std::move(source_stratum_ends)), stride_(stride) {
    if (stride == 0) throw std::invalid_argument("stride must be positive.");
    for (size_t stratum = 0; stratum < n_strata(); ++stratum) {
      if (get_stratum_size(stratum) > kMaxStratumSize) {
        throw std::invalid_argument("stratum_ends has a stratum with too many units to enumerate.");
      }
    }
  }

  void draw_weights(uint64_t replicate, float* weights, SourceWorkspace&) const override {
    uint64_t remaining_digits = replicate / stride_;
    for (size_t stratum = 0; stratum < n_strata(); ++stratum) {
      const size_t size = get_stratum_size(stratum);
      const uint64_t n_multisets = kMultisetCounts[size][size];
      unrank_multiset(size, remaining_digits % n_multisets, weights + get_stratum_start(stratum));
      remaining_digits /= n_multisets;
    }
  }

 private:
  uint64_t stride_;
};

}  // namespace

SourcePointer make_multiset_source(IndexVector stratum_ends, uint64_t stride) {
  return std::make_shared<MultisetSource>(std::move(stratum_ends), stride);
}

}  // namespace hedgerow::bootstrap
