// The delete-a-group jackknife: replicate r omits the units whose group index is r. If group_indices is empty, every
// replicate is the full sample.
#include <stdexcept>

#include "bootstrap/sources/factories.hpp"

namespace hedgerow::bootstrap {
namespace {

class JackknifeSource final : public ResampleSource {
 public:
  JackknifeSource(IndexVector source_stratum_ends, IndexVector group_indices)
      : ResampleSource(/*source_seed=*/0, std::move(source_stratum_ends)), group_indices_(std::move(group_indices)) {
    if (!group_indices_.empty() && group_indices_.size() != n_units()) {
      throw std::invalid_argument("group_indices must be empty or have one value per unit.");
    }
  }

  void draw_weights(uint64_t replicate, float* weights, SourceWorkspace&) const override {
    if (group_indices_.empty()) std::fill_n(weights, n_units(), 1);
    for (const uint32_t group : group_indices_) *weights++ = group != static_cast<uint32_t>(replicate);
  }

 private:
  IndexVector group_indices_;
};

}  // namespace

SourcePointer make_jackknife_source(IndexVector stratum_ends, IndexVector group_indices) {
  return std::make_shared<JackknifeSource>(std::move(stratum_ends), std::move(group_indices));
}

}  // namespace hedgerow::bootstrap
