// Multinomial counts of n_draws draws, where unit i represents frequencies[i] rows. It takes one binomial draw per
// unit, so it is faster than case resampling if there are far fewer units than draws.
#include <numeric>

#include "bootstrap/random/distributions.hpp"
#include "bootstrap/sources/factories.hpp"

namespace hedgerow::bootstrap {
namespace {

class MultinomialSource final : public ResampleSource {
 public:
  MultinomialSource(uint64_t source_seed, IndexVector frequencies, uint64_t n_draws)
      : ResampleSource(source_seed, {static_cast<uint32_t>(frequencies.size())}),
        frequencies_(std::move(frequencies)),
        n_rows_(std::accumulate(frequencies_.begin(), frequencies_.end(), uint64_t{0})),
        n_draws_(n_draws) {}

  void draw_weights(uint64_t replicate, float* weights, SourceWorkspace&) const override {
    Random random(seed, replicate);
    uint64_t remaining_draws = n_draws_;
    uint64_t remaining_rows = n_rows_;
    for (const uint32_t frequency : frequencies_) {
      const uint64_t count = draw_binomial(random, remaining_draws, frequency, remaining_rows);
      *weights++ = static_cast<float>(count);
      remaining_draws -= count;
      remaining_rows -= frequency;
    }
  }

 private:
  IndexVector frequencies_;
  uint64_t n_rows_;
  uint64_t n_draws_;
};

}  // namespace

SourcePointer make_multinomial_source(uint64_t seed, IndexVector frequencies, uint64_t n_draws) {
  return std::make_shared<MultinomialSource>(seed, std::move(frequencies), n_draws);
}

}  // namespace hedgerow::bootstrap
