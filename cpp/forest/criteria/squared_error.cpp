// The squared error criterion.
#include "forest/criteria/mean_loss.hpp"
#include "forest/criteria/variance_scorer.hpp"

namespace hedgerow::forest {
namespace {

struct SquaredLoss {
  static constexpr bool kIsShiftInvariant = true;
  static constexpr int kDegree = 2;

  static double compute_gain(std::span<const double> left_sums, const double* total_sums, double left_weight,
                             double right_weight) {
    double sum = 0;
    for (size_t output = 0; output < left_sums.size(); ++output) {
      const double right_sum = total_sums[output] - left_sums[output];
      const double contrast = left_sums[output] * right_weight - right_sum * left_weight;
      sum += contrast * contrast;
    }
    return sum / (left_weight * right_weight * (left_weight + right_weight));
  }
};

std::unique_ptr<SplitCriterion> create_squared_error(const Targets& targets) {
  if (targets.outputs.is_scalar()) return std::make_unique<VarianceCriterion>(targets.scale);
  return std::make_unique<MeanLossCriterion<SquaredLoss>>(targets);
}

}  // namespace

const CriterionDefinition kSquaredErrorCriterion{
    .is_classification = false,
    .create_criterion = create_squared_error,
    .create_leaf_estimator = create_mean_estimator,
};

}  // namespace hedgerow::forest
