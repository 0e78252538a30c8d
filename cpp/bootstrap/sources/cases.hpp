// Case resampling: a fixed number of draws with replacement from each stratum.
#pragma once

#include "bootstrap/source.hpp"

namespace hedgerow::bootstrap {

// draw_weights, draw_units and resample_sums each use their fastest sampler, so for one replicate they give different
// resamples from the same distribution.
class CaseSource final : public ResampleSource {
 public:
  CaseSource(uint64_t source_seed, IndexVector source_stratum_ends, IndexVector stratum_draw_counts)
      : ResampleSource(source_seed, std::move(source_stratum_ends)), draw_counts(std::move(stratum_draw_counts)) {}

  void draw_weights(uint64_t replicate, float* weights, SourceWorkspace& workspace) const override;
  void draw_units(uint64_t replicate, IndexVector& units, SourceWorkspace& workspace) const override;
  size_t count_draws() const;

  const IndexVector draw_counts;  // by stratum
};

}  // namespace hedgerow::bootstrap
