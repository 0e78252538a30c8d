#include "bootstrap/pivots.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "bootstrap/summation.hpp"

namespace hedgerow::bootstrap {
namespace {

// Heuristic: values within this relative distance are tied, so that rounding does not decide a comparison.
constexpr double kTieTolerance = 1e-9;
// Beyond these magnitudes no comparison changes, and the squares would overflow.
constexpr double kMaxOffset = 1e50;
constexpr double kMaxTStatistic = 1e90;

// Heuristics of the search for a bound. The distances are in standard errors.
constexpr double kInitialDistance = 2;
constexpr double kDistanceGrowthFactor = 4;
constexpr double kMaxFiniteDistance = 1e5;
constexpr int kCoarseBisectionSteps = 5;  // over all replicates
constexpr int kFineBisectionSteps = 19;   // over those that are still undecided

// max(first * t, second * t) is larger the more extreme t is in a tail.
struct TailSigns {
  double first;
  double second;
};

TailSigns get_tail_signs(PivotTail tail) {
  switch (tail) {
    case PivotTail::kLower:
      return {-1, -1};
    case PivotTail::kBoth:
      return {1, -1};
    case PivotTail::kUpper:
      return {1, 1};
  }
  throw std::invalid_argument("tail is not a PivotTail.");
}

// The replicates at one null value. Statistics are compared by signed squares, which need no root and no division.
class NullDistribution {
 public:
  NullDistribution(const PivotCurves& curves, double offset, PivotTail tail)
      : n_replicates_(curves.n_replicates()),
        numerator_{curves.numerator[0].data(), curves.numerator[1].data()},
        variance_{curves.variance[0].data(), curves.variance[1].data(), curves.variance[2].data()},
        offset_(std::clamp(offset, -kMaxOffset, kMaxOffset)),
        signs_(get_tail_signs(tail)) {
    const double observed =
        std::clamp(orient_to_tail(curves.compute_t_statistic(offset_)), -kMaxTStatistic, kMaxTStatistic);
    const double threshold = observed - kTieTolerance * (1 + std::fabs(observed));
    signed_square_threshold_ = threshold * std::fabs(threshold);
    min_indicator_ = observed == -kMaxTStatistic ? 1 : 0;
  }

  double compute_numerator(size_t i) const { return numerator_[0][i] + offset_ * numerator_[1][i]; }
  double compute_variance(size_t i) const {
    return std::max(variance_[0][i] + offset_ * (variance_[1][i] + offset_ * variance_[2][i]), 0.0);
  }

  // These two return indicators, 0 or 1, as doubles, so that their sums vectorize.
  double is_defined(size_t i) const { return std::fabs(compute_numerator(i)) + compute_variance(i) > 0 ? 1 : 0; }
  double is_extreme(size_t i) const {
    const double numerator = orient_to_tail(compute_numerator(i));
    const bool reaches_threshold = numerator * std::fabs(numerator) >= signed_square_threshold_ * compute_variance(i);
    return (reaches_threshold ? 1 : min_indicator_) * is_defined(i);
  }

  double count_defined() const {
    return sum_terms(0, n_replicates_, [this](size_t i) { return is_defined(i); });
  }
  double count_extreme() const {
    return sum_terms(0, n_replicates_, [this](size_t i) { return is_extreme(i); });
  }

 private:
  double orient_to_tail(double t) const { return std::max(signs_.first * t, signs_.second * t); }

  size_t n_replicates_;
  const double* numerator_[2];
  const double* variance_[3];
  double offset_;
  TailSigns signs_;
  double signed_square_threshold_;
  double min_indicator_;  // 1 if the observed statistic is the minimum, so that every replicate is as extreme
};

// Unless the resamples are enumerated, the observed data count as one more replicate.
double compute_tail_probability(double n_extreme, double n_defined, bool is_exact) {
  const double n_observed = is_exact ? 0 : 1;
  return n_defined > 0 ? (n_extreme + n_observed) / (n_defined + n_observed) : 1;
}

// Two distances from the estimate that enclose a confidence bound.
struct Bracket {
  double accepted = 0;
  double rejected = 0;

  void update(double distance, bool is_accepted) { (is_accepted ? accepted : rejected) = distance; }

  template <class IsAccepted>
  void bisect(IsAccepted is_accepted, int n_steps) {
    for (int step = 0; step < n_steps; ++step) {
      const double midpoint = (accepted + rejected) / 2;
      update(midpoint, is_accepted(midpoint));
    }
  }
};

}  // namespace

double PivotCurves::compute_t_statistic(double offset) const { return offset == 0 ? 0 : offset / standard_error; }

double PivotCurves::compute_pivot(size_t replicate, double offset) const {
  const NullDistribution distribution(*this, offset, PivotTail::kBoth);
  return distribution.compute_numerator(replicate) / std::sqrt(distribution.compute_variance(replicate));
}

double PivotCurves::compute_pvalue(double offset, PivotTail tail) const {
  const NullDistribution distribution(*this, offset, tail);
  return compute_tail_probability(distribution.count_extreme(), distribution.count_defined(), is_exact);
}

double PivotCurves::find_bound_offset(int side, double confidence_level, PivotTail tail) const {
  if (!(standard_error > 0)) return 0;
  const double alpha = (1 - confidence_level) * (1 + kTieTolerance);
  const auto is_accepted = [&](double distance) { return compute_pvalue(side * distance, tail) > alpha; };

  // The search goes in the direction `side` if the estimate is accepted, and otherwise in the opposite direction.
  Bracket bracket;
  const bool is_estimate_accepted = is_accepted(0);
  double trial_distance = (is_estimate_accepted ? kInitialDistance : -kInitialDistance) * standard_error;
  for (;; trial_distance *= kDistanceGrowthFactor) {
    if (std::fabs(trial_distance) > kMaxFiniteDistance * standard_error) {
      return std::copysign(INFINITY, side * trial_distance);
    }
    const bool is_trial_accepted = is_accepted(trial_distance);
    bracket.update(trial_distance, is_trial_accepted);
    if (is_trial_accepted != is_estimate_accepted) break;
  }
  bracket.bisect(is_accepted, kCoarseBisectionSteps);

  // In so narrow a bracket, only the few replicates that are extreme at exactly one of its ends still matter.
  const NullDistribution at_accepted(*this, side * bracket.accepted, tail);
  const NullDistribution at_rejected(*this, side * bracket.rejected, tail);
  std::vector<size_t> undecided;
  double n_always_extreme = 0;
  for (size_t i = 0; i < n_replicates(); ++i) {
    const double n_extreme_ends = at_accepted.is_extreme(i) + at_rejected.is_extreme(i);
    if (n_extreme_ends == 1) undecided.push_back(i);
    n_always_extreme += n_extreme_ends == 2;
  }
  const double n_defined = at_accepted.count_defined();
  const auto is_accepted_in_bracket = [&](double distance) {
    const NullDistribution distribution(*this, side * distance, tail);
    const double n_extreme = n_always_extreme + sum_terms(0, undecided.size(), [&](size_t i) {
                               return distribution.is_extreme(undecided[i]);
                             });
    return compute_tail_probability(n_extreme, n_defined, is_exact) > alpha;
  };
  bracket.bisect(is_accepted_in_bracket, kFineBisectionSteps);
  return side * bracket.accepted;
}

}  // namespace hedgerow::bootstrap
