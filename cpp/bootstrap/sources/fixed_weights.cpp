// Weights from a matrix: replicate r takes row r modulo the number of rows.
#include "bootstrap/sources/factories.hpp"

namespace hedgerow::bootstrap {
namespace {

class FixedWeightSource final : public ResampleSource {
 public:
  explicit FixedWeightSource(WeightMatrix weights)
      : ResampleSource(/*source_seed=*/0, {weights.n_units}), values_(std::move(weights.values)) {}

  bool has_integer_weights() const override { return false; }

  void draw_weights(uint64_t replicate, float* weights, SourceWorkspace&) const override {
    const size_t row = replicate % (values_.size() / n_units());
    std::copy_n(&values_[row * n_units()], n_units(), weights);
  }

 private:
  std::vector<float> values_;
};

}  // namespace

SourcePointer make_fixed_weight_source(WeightMatrix weights) {
  return std::make_shared<FixedWeightSource>(std::move(weights));
}

}  // namespace hedgerow::bootstrap
