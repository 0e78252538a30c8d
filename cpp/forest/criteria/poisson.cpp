// The Poisson criterion: half the Poisson deviance.
#include "forest/criteria/mean_loss.hpp"
#include "forest/criteria/portable_log.hpp"

namespace hedgerow::forest {
namespace {

struct PoissonLoss {
  static constexpr bool kIsShiftInvariant = false;
  static constexpr int kDegree = 1;

  static double compute_gain(std::span<const double> left_sums, const double* total_sums, double left_weight,
                             double right_weight) {
    double gain = 0;
    for (size_t output = 0; output < left_sums.size(); ++output) {
      const double left_sum = left_sums[output];
      const double right_sum = total_sums[output] - left_sum;
      // A child whose counts are all 0 would predict a rate of 0.
      if (left_sum <= 0 || right_sum <= 0) return simd::kNoGain;
      const double inverse_mean = (left_weight + right_weight) / total_sums[output];
      gain += left_sum * compute_portable_log(left_sum / left_weight * inverse_mean) +
              right_sum * compute_portable_log(right_sum / right_weight * inverse_mean);
    }
    return std::max(gain, 0.0);
  }
};

}  // namespace

const CriterionDefinition kPoissonCriterion{
    .is_classification = false,
    .create_criterion = create_criterion<MeanLossCriterion<PoissonLoss>>,
    .create_leaf_estimator = create_mean_estimator,
};

}  // namespace hedgerow::forest
