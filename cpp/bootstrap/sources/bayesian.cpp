// The Bayesian bootstrap (Rubin, 1981): exponential weights, scaled so that those of each stratum sum to its size.
#include "bootstrap/random/case_sampler.hpp"
#include "bootstrap/sources/factories.hpp"
#include "bootstrap/summation.hpp"

namespace hedgerow::bootstrap {
namespace {

// Seeding the vector lanes takes this many random numbers.
constexpr size_t kMinUnitsToVectorize = 32;

class BayesianSource final : public ResampleSource {
 public:
  using ResampleSource::ResampleSource;

  bool has_integer_weights() const override { return false; }

  void draw_weights(uint64_t replicate, float* weights, SourceWorkspace&) const override {
    Random random(seed, replicate);
    if (n_units() < kMinUnitsToVectorize) {
      const Ziggurat& exponential = Ziggurat::get_exponential();
      std::generate_n(weights, n_units(), [&] { return static_cast<float>(exponential.draw(random)); });
    } else {
      simd::RandomLanes lanes = seed_random_lanes(random);
      simd::get_instruction_set().resample.draw_exponentials(lanes, weights, n_units());
    }
    for (size_t stratum = 0; stratum < n_strata(); ++stratum) {
      const std::span stratum_weights(weights + get_stratum_start(stratum), get_stratum_size(stratum));
      const double total = sum_terms(0, stratum_weights.size(), [&](size_t i) { return stratum_weights[i]; });
      const auto scale = static_cast<float>(static_cast<double>(stratum_weights.size()) / total);
      for (float& weight : stratum_weights) weight *= scale;
    }
  }
};

}  // namespace

SourcePointer make_bayesian_source(uint64_t seed, IndexVector stratum_ends) {
  return std::make_shared<BayesianSource>(seed, std::move(stratum_ends));
}

}  // namespace hedgerow::bootstrap
