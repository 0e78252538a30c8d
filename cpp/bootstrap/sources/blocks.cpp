#include "bootstrap/sources/blocks.hpp"

#include <cmath>
#include <stdexcept>

namespace hedgerow::bootstrap {
namespace {

uint32_t count_block_starts(BlockKind kind, uint32_t n_rows, double length) {
  switch (kind) {
    case BlockKind::kMoving:
      return n_rows - static_cast<uint32_t>(length) + 1;
    case BlockKind::kCircular:
    case BlockKind::kStationary:
      return n_rows;
  }
  throw std::invalid_argument("kind is not a BlockKind.");
}

}  // namespace

BlockSource::BlockSource(uint64_t source_seed, uint32_t n_rows, BlockKind kind, double length)
    : ResampleSource(source_seed, {n_rows}),
      mean_length(length),
      n_starts_(count_block_starts(kind, n_rows, length)),
      has_geometric_lengths_(kind == BlockKind::kStationary),
      geometric_scale_(-1 / std::log1p(-1 / length)) {}

void BlockSource::draw_units(uint64_t replicate, IndexVector& units, SourceWorkspace&) const {
  const size_t n_rows = n_units();
  units.resize(n_rows);
  for_each_block(replicate, [n_rows, out = units.data()](size_t start, size_t length) mutable {
    for (size_t row = start; row < start + length; ++row) {
      *out++ = static_cast<uint32_t>(row < n_rows ? row : row - n_rows);
    }
  });
}

SourcePointer make_block_source(uint64_t seed, uint32_t n_rows, BlockKind kind, double length) {
  if (!(length >= 1 && length <= n_rows)) throw std::invalid_argument("length must be from 1 to n_rows.");
  return std::make_shared<BlockSource>(seed, n_rows, kind, length);
}

}  // namespace hedgerow::bootstrap
