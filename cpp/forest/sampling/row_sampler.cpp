#include "forest/sampling/row_sampler.hpp"

#include <algorithm>

namespace hedgerow::forest {

void RowSampler::draw_counts(size_t tree, std::span<uint32_t> counts, std::vector<uint8_t>& is_retained) const {
  draw_units(tree, counts);
  if (!retention.empty()) thin_rows(tree, counts, is_retained);
}

void RowSampler::draw_counts(size_t tree, std::span<uint32_t> counts) const {
  std::vector<uint8_t> is_retained;
  draw_counts(tree, counts, is_retained);
}

void RowSampler::draw_units(size_t tree, std::span<uint32_t> counts) const {
  std::vector<uint32_t> group_counts(unit_of_row.empty() ? 0 : size_t{n_units} + 1);
  uint32_t* unit_counts = unit_of_row.empty() ? counts.data() : group_counts.data();
  const uint32_t bound = n_units;  // a local copy cannot alias the counts
  std::fill_n(unit_counts, bound, n_draws == 0 ? 1 : 0);
  Random random = create_bootstrap_stream(tree);
  for (uint64_t draw = 0; draw < n_draws; ++draw) ++unit_counts[random.uniform_integer(bound)];
  for (size_t row = 0; row < unit_of_row.size(); ++row) counts[row] = group_counts[unit_of_row[row]];
}

void RowSampler::thin_rows(size_t tree, std::span<uint32_t> counts, std::vector<uint8_t>& is_retained) const {
  is_retained.assign(counts.size(), 0);
  std::vector<uint8_t> has_retained_row(size_t{n_units} + 1);
  Random random = create_retention_stream(tree);
  uint8_t retains_any = 0;
  for (size_t row = 0; row < counts.size(); ++row) {
    if (!can_draw(row)) continue;  // a row of weight 0 must not advance the stream
    const uint8_t retains_row = (random.uniform() < retention[row]) & (counts[row] > 0);
    is_retained[row] = retains_row;
    has_retained_row[get_unit(row)] |= retains_row;
    retains_any |= retains_row;
  }
  if (!retains_any) {  // a tree needs at least one row
    std::ranges::fill(is_retained, 1);
    return;
  }
  for (size_t row = 0; row < counts.size(); ++row) counts[row] *= has_retained_row[get_unit(row)];
}

}  // namespace hedgerow::forest
