#include "bootstrap/sources/cases.hpp"

#include <numeric>
#include <stdexcept>

#include "bootstrap/random/case_sampler.hpp"
#include "bootstrap/sources/factories.hpp"

namespace hedgerow::bootstrap {
namespace {

// Heuristic: fewer draws do not amortize the seeding of a CaseSampler.
constexpr uint32_t kMinDrawsToVectorize = 256;

// Exposes only draw_weights of a CaseSource, so that every statistic sees the same resamples.
class WeightsOnlySource final : public ResampleSource {
 public:
  explicit WeightsOnlySource(SourcePointer source)
      : ResampleSource(source->seed, source->stratum_ends), source_(std::move(source)) {}

  void draw_weights(uint64_t replicate, float* weights, SourceWorkspace& workspace) const override {
    source_->draw_weights(replicate, weights, workspace);
  }

 private:
  SourcePointer source_;
};

}  // namespace

void CaseSource::draw_weights(uint64_t replicate, float* weights, SourceWorkspace& workspace) const {
  Random random(seed, replicate);
  std::fill_n(weights, n_units(), 0);
  for (size_t stratum = 0; stratum < n_strata(); ++stratum) {
    float* stratum_weights = weights + get_stratum_start(stratum);
    const uint32_t stratum_size = get_stratum_size(stratum);
    const uint32_t n_draws = draw_counts[stratum];
    if (n_draws < kMinDrawsToVectorize) {
      for (uint32_t draw = 0; draw < n_draws; ++draw) ++stratum_weights[random.uniform_integer(stratum_size)];
    } else {
      CaseSampler sampler(random, workspace.runner);
      sampler.draw_by_chunk(stratum_size, n_draws, /*n_replicates=*/1, [&](size_t, size_t chunk_start, auto offsets) {
        for (const uint16_t offset : offsets) ++stratum_weights[chunk_start + offset];
      });
    }
  }
}

void CaseSource::draw_units(uint64_t replicate, IndexVector& units, SourceWorkspace&) const {
  Random random(seed, replicate);
  units.resize(count_draws());
  uint32_t* out = units.data();
  for (size_t stratum = 0; stratum < n_strata(); ++stratum) {
    const uint32_t start = get_stratum_start(stratum);
    const uint32_t size = get_stratum_size(stratum);
    out = std::generate_n(out, draw_counts[stratum], [&] { return start + random.uniform_integer(size); });
  }
}

size_t CaseSource::count_draws() const { return std::accumulate(draw_counts.begin(), draw_counts.end(), size_t{0}); }

SourcePointer make_case_source(uint64_t seed, IndexVector stratum_ends, IndexVector draw_counts) {
  if (draw_counts.size() != stratum_ends.size()) {
    throw std::invalid_argument("draw_counts must have the length of stratum_ends.");
  }
  return std::make_shared<CaseSource>(seed, std::move(stratum_ends), std::move(draw_counts));
}

// Any other source already gives the same resamples to every statistic, and is returned unchanged.
SourcePointer make_weights_only_source(SourcePointer source) {
  if (!dynamic_cast<const CaseSource*>(source.get())) return source;
  return std::make_shared<WeightsOnlySource>(std::move(source));
}

}  // namespace hedgerow::bootstrap
