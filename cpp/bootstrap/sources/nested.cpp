// The nested bootstrap. In each group of group_size replicates, the first is an outer resample from `source`, and the
// others are inner resamples of that one.
#include <stdexcept>

#include "bootstrap/sources/factories.hpp"

namespace hedgerow::bootstrap {
namespace {

class NestedSource final : public ResampleSource {
 public:
  NestedSource(SourcePointer source, uint64_t group_size)
      : ResampleSource(/*source_seed=*/0, source->stratum_ends), source_(std::move(source)), group_size_(group_size) {}

  // An inner resample indexes the outer one, in which each stratum's units fill that stratum's range of indices.
  void draw_units(uint64_t replicate, IndexVector& units, SourceWorkspace& workspace) const override {
    const uint64_t outer_replicate = replicate / group_size_;
    IndexVector& outer_units = workspace.cached_units;
    if (workspace.cache_key != outer_replicate) {
      workspace.cache_key = outer_replicate;
      source_->draw_units(outer_replicate, outer_units, workspace);
    }
    if (outer_units.size() != n_units()) throw std::invalid_argument("Only resamples of full size can be nested.");
    if (replicate % group_size_ == 0) {
      units = outer_units;
      return;
    }
    source_->draw_units(~replicate, units, workspace);  // the complement is never an outer replicate's index
    for (uint32_t& unit : units) unit = outer_units[unit];
  }

 private:
  SourcePointer source_;
  uint64_t group_size_;
};

}  // namespace

SourcePointer make_nested_source(SourcePointer source, uint64_t group_size) {
  if (group_size == 0) throw std::invalid_argument("group_size must be positive.");
  return std::make_shared<NestedSource>(std::move(source), group_size);
}

}  // namespace hedgerow::bootstrap
