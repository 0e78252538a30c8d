#include "bootstrap/source.hpp"

#include <functional>
#include <stdexcept>

namespace hedgerow::bootstrap {

ResampleSource::ResampleSource(uint64_t source_seed, IndexVector source_stratum_ends)
    : seed(source_seed), stratum_ends(std::move(source_stratum_ends)) {
  if (stratum_ends.empty() || stratum_ends[0] == 0 ||
      std::ranges::adjacent_find(stratum_ends, std::greater_equal()) != stratum_ends.end()) {
    throw std::invalid_argument("A source needs at least one stratum, and at least one unit in every stratum.");
  }
}

void ResampleSource::draw_weights(uint64_t replicate, float* weights, SourceWorkspace& workspace) const {
  draw_units(replicate, workspace.units, workspace);
  std::fill_n(weights, n_units(), 0);
  for (const uint32_t unit : workspace.units) ++weights[unit];
}

void ResampleSource::draw_units(uint64_t replicate, IndexVector& units, SourceWorkspace& workspace) const {
  if (!has_integer_weights()) throw std::invalid_argument("draw_units needs a source with integer weights.");
  workspace.weights.resize(n_units());
  draw_weights(replicate, workspace.weights.data(), workspace);
  size_t n_draws = 0;
  for (const float weight : workspace.weights) n_draws += static_cast<size_t>(weight);

  // This many copies of each unit are always written, so that typical counts need no branch.
  constexpr size_t kUnconditionalCopies = 4;
  units.resize(n_draws + kUnconditionalCopies);
  uint32_t* out = units.data();
  for (uint32_t unit = 0; unit < n_units(); ++unit) {
    const auto count = static_cast<size_t>(workspace.weights[unit]);
    std::fill_n(out, kUnconditionalCopies, unit);
    if (count > kUnconditionalCopies) std::fill_n(out, count, unit);
    out += count;
  }
  units.resize(n_draws);
}

}  // namespace hedgerow::bootstrap
