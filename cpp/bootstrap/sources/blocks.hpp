// Block bootstraps: blocks of consecutive rows, concatenated to the length of the series.
#pragma once

#include "bootstrap/random/distributions.hpp"
#include "bootstrap/sources/factories.hpp"

namespace hedgerow::bootstrap {

class BlockSource final : public ResampleSource {
 public:
  BlockSource(uint64_t source_seed, uint32_t n_rows, BlockKind kind, double length);

  // Calls visit(start, length) for each block. A block may pass the end of the series, but is no longer than the
  // series.
  template <class Visit>
  void for_each_block(uint64_t replicate, Visit&& visit) const {
    Random random(seed, replicate);
    const auto n_rows = static_cast<uint32_t>(n_units());
    const auto fixed_length = static_cast<uint32_t>(mean_length);
    const uint32_t n_starts = n_starts_;
    const Ziggurat& exponential = Ziggurat::get_exponential();
    for (uint32_t remaining_rows = n_rows; remaining_rows > 0;) {
      const int64_t full_length =
          has_geometric_lengths_ ? 1 + static_cast<int64_t>(exponential.draw(random) * geometric_scale_) : fixed_length;
      const auto length = static_cast<uint32_t>(std::min<int64_t>(full_length, remaining_rows));
      visit(size_t{random.uniform_integer(n_starts)}, length);
      remaining_rows -= length;
    }
  }

  void draw_units(uint64_t replicate, IndexVector& units, SourceWorkspace& workspace) const override;

  const double mean_length;

 private:
  uint32_t n_starts_;  // the number of rows at which a block can start
  bool has_geometric_lengths_;
  double geometric_scale_;  // 1 + floor(exponential * geometric_scale_) is geometric with mean `mean_length`
};

}  // namespace hedgerow::bootstrap
