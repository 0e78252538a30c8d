// Metrics of a ranking. The rows are sorted once, so a resample needs only prefix sums of its weights.
#include <ranges>
#include <stdexcept>

#include "bootstrap/scores/scorer.hpp"
#include "bootstrap/summation.hpp"

namespace hedgerow::bootstrap {
namespace {

// Sets out[i], for i <= count, to the weight of entries [first, first + i). The loop is unrolled so that only one
// addition in four depends on the previous total.
template <class GetWeight>
void compute_prefix_sums(GetWeight get_weight, size_t first, size_t count, double* out) {
  out[0] = 0;
  double total = 0;
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    const double sum1 = get_weight(first + i);
    const double sum2 = sum1 + get_weight(first + i + 1);
    const double sum3 = sum2 + get_weight(first + i + 2);
    const double sum4 = sum3 + get_weight(first + i + 3);
    out[i + 1] = total + sum1;
    out[i + 2] = total + sum2;
    out[i + 3] = total + sum3;
    total += sum4;
    out[i + 4] = total;
  }
  for (; i < count; ++i) {
    total += get_weight(first + i);
    out[i + 1] = total;
  }
}

// A curve with the weights of one resample. `threshold` is an index into the curve's thresholds.
class WeightedCurve {
 public:
  WeightedCurve(const RankingCurve& curve, const double* negative_prefix_sums, const double* positive_prefix_sums)
      : n_thresholds_(curve.positives_at_or_above.size()),
        positives_at_or_above_(curve.positives_at_or_above.data()),
        negatives_above_(curve.negatives_above.data()),
        negatives_at_or_above_(curve.negatives_at_or_above.data()),
        negative_prefix_sums_(negative_prefix_sums),
        positive_prefix_sums_(positive_prefix_sums),
        negative_weight_(negative_prefix_sums[curve.n_negatives]),
        positive_weight_(positive_prefix_sums[curve.n_positives()]) {}

  double negative_weight() const { return negative_weight_; }
  double positive_weight() const { return positive_weight_; }

  double compute_metric(const Metric& metric) const {
    if (!(positive_weight_ > 0)) return NAN;
    switch (metric.kind) {
      case MetricKind::kRocAuc:
        return compute_roc_auc();
      case MetricKind::kAveragePrecision:
        return compute_average_precision();
      case MetricKind::kRecallAtFpr:
        return compute_recall_at_fpr(metric.rate);
      case MetricKind::kPrecisionAtRecall:
        return compute_precision_at_recall(metric.rate);
      case MetricKind::kAccuracy:
      case MetricKind::kBalancedAccuracy:
      case MetricKind::kMcc:
      case MetricKind::kPrecision:
      case MetricKind::kRecall:
      case MetricKind::kSpecificity:
      case MetricKind::kF1:
        break;
    }
    throw std::invalid_argument("metrics has a kind that a ranking scorer does not compute.");
  }

 private:
  double get_true_positives(size_t threshold) const { return positive_prefix_sums_[positives_at_or_above_[threshold]]; }
  double get_false_positives(size_t threshold) const {
    return negative_prefix_sums_[negatives_at_or_above_[threshold]];
  }
  double get_untied_false_positives(size_t threshold) const {
    return negative_prefix_sums_[negatives_above_[threshold]];
  }

  // Returns the weighted mean over the positives of get_rate(threshold), which lies in [0, 1].
  template <class GetRate>
  double average_over_positives(GetRate get_rate) const {
    const double sum_after_first = sum_terms(1, n_thresholds_, [&](size_t threshold) {
      return (get_true_positives(threshold) - get_true_positives(threshold - 1)) * get_rate(threshold);
    });
    return std::min((get_true_positives(0) * get_rate(0) + sum_after_first) / positive_weight_, 1.0);
  }

  // Returns the first threshold at which `predicate` is false, or n_thresholds_.
  template <class Predicate>
  size_t find_partition_point(Predicate predicate) const {
    const auto thresholds = std::views::iota(size_t{0}, n_thresholds_);
    return static_cast<size_t>(std::ranges::partition_point(thresholds, predicate) - thresholds.begin());
  }

  // A tie between a positive and a negative counts as one half.
  double compute_roc_auc() const {
    if (!(negative_weight_ > 0)) return NAN;
    if (get_untied_false_positives(0) == negative_weight_) return 0;
    const double scale = 0.5 / negative_weight_;
    return 1 - average_over_positives([&](size_t threshold) {
             return (get_untied_false_positives(threshold) + get_false_positives(threshold)) * scale;
           });
  }

  double compute_average_precision() const {
    constexpr double kMinDenominator = 1e-300;  // avoids 0 / 0, without a branch, at thresholds that have no weight
    return 1 - average_over_positives([&](size_t threshold) {
             const double false_positives = get_false_positives(threshold);
             return false_positives / (get_true_positives(threshold) + false_positives + kMinDenominator);
           });
  }

  // Across tied scores the ROC curve is interpolated linearly.
  double compute_recall_at_fpr(double fpr) const {
    if (!(negative_weight_ > 0)) return NAN;
    const double max_false_positives = fpr * negative_weight_;
    const size_t threshold =
        find_partition_point([&](size_t index) { return get_false_positives(index) <= max_false_positives; });
    if (threshold == n_thresholds_) return 1;
    const double previous_true_positives = threshold > 0 ? get_true_positives(threshold - 1) : 0;
    const double tie_start = get_untied_false_positives(threshold);
    const double tie_fraction = max_false_positives > tie_start
                                    ? (max_false_positives - tie_start) / (get_false_positives(threshold) - tie_start)
                                    : 0;
    const double tied_true_positives = get_true_positives(threshold) - previous_true_positives;
    return (previous_true_positives + tie_fraction * tied_true_positives) / positive_weight_;
  }

  double compute_precision_at_recall(double recall) const {
    const double min_true_positives = recall * positive_weight_;
    const size_t first_sufficient = find_partition_point(
        [&](size_t index) { return get_true_positives(index) < min_true_positives || get_true_positives(index) == 0; });
    const size_t threshold = std::min(first_sufficient, n_thresholds_ - 1);
    return get_true_positives(threshold) / (get_true_positives(threshold) + get_false_positives(threshold));
  }

  size_t n_thresholds_;
  const uint32_t* positives_at_or_above_;
  const uint32_t* negatives_above_;
  const uint32_t* negatives_at_or_above_;
  const double* negative_prefix_sums_;
  const double* positive_prefix_sums_;
  double negative_weight_;
  double positive_weight_;
};

class RankingScorer final : public Scorer {
 public:
  RankingScorer(ScorerEntries scorer_entries, size_t entry_count, std::vector<RankingCurve> curves, bool is_one_vs_one,
                std::vector<Metric> scorer_metrics)
      : Scorer(std::move(scorer_entries), entry_count, std::move(scorer_metrics)),
        curves_(std::move(curves)),
        is_one_vs_one_(is_one_vs_one) {
    check_metric_indices(curves_.size());
  }

  void compute_metrics(const float* unit_weights, std::vector<double>& buffer, double* out,
                       size_t stride) const override {
    const bool is_single_curve = curves_.size() == 1;
    std::vector<WeightedMean> means(is_single_curve ? 0 : metrics.size());
    size_t first_entry = 0;
    for (size_t curve_index = 0; curve_index < curves_.size(); ++curve_index) {
      const WeightedCurve curve = apply_weights(curves_[curve_index], first_entry, unit_weights, buffer);
      for (size_t i = 0; i < metrics.size(); ++i) {
        const Metric& metric = metrics[i];
        const bool is_averaged = !is_single_curve && metric.average != MetricAverage::kNone;
        if (is_averaged) {
          means[i].add(curve.compute_metric(metric), get_curve_weight(curve, metric.average));
          out[i * stride] = means[i].value();
        } else if (is_single_curve || metric.index == curve_index) {
          out[i * stride] = curve.compute_metric(metric);
        }
      }
      first_entry += curves_[curve_index].n_entries();
    }
  }

 private:
  // The result points into `buffer`.
  WeightedCurve apply_weights(const RankingCurve& curve, size_t first_entry, const float* unit_weights,
                              std::vector<double>& buffer) const {
    if (buffer.size() < curve.n_entries() + 2) buffer.resize(curve.n_entries() + 2);
    double* negative_prefix_sums = buffer.data();
    double* positive_prefix_sums = negative_prefix_sums + curve.n_negatives + 1;
    entries.visit_weights(unit_weights, [&](auto get_weight) {
      compute_prefix_sums(get_weight, first_entry, curve.n_negatives, negative_prefix_sums);
      compute_prefix_sums(get_weight, first_entry + curve.n_negatives, curve.n_positives(), positive_prefix_sums);
    });
    return {curve, negative_prefix_sums, positive_prefix_sums};
  }

  double get_curve_weight(const WeightedCurve& curve, MetricAverage average) const {
    switch (average) {
      case MetricAverage::kMacro:
        return 1;
      case MetricAverage::kWeighted:
        return is_one_vs_one_ ? curve.positive_weight() + curve.negative_weight() : curve.positive_weight();
      case MetricAverage::kNone:
      case MetricAverage::kMicro:  // pools the classes into a single curve
        break;
    }
    throw std::invalid_argument("metrics has an average that does not apply to several curves.");
  }

  std::vector<RankingCurve> curves_;
  bool is_one_vs_one_;
};

void check_curve(const RankingCurve& curve) {
  const size_t n_thresholds = curve.positives_at_or_above.size();
  if (n_thresholds == 0 || curve.negatives_above.size() != n_thresholds ||
      curve.negatives_at_or_above.size() != n_thresholds) {
    throw std::invalid_argument("The three arrays of a curve must have one positive length.");
  }
  if (!std::ranges::is_sorted(curve.positives_at_or_above)) {
    throw std::invalid_argument("A curve's positives_at_or_above must ascend.");
  }
  if (std::ranges::max(curve.negatives_above) > curve.n_negatives ||
      std::ranges::max(curve.negatives_at_or_above) > curve.n_negatives) {
    throw std::invalid_argument("A curve's counts of negatives must not exceed its n_negatives.");
  }
}

}  // namespace

ScorerPointer make_ranking_scorer(ScorerEntries entries, std::vector<RankingCurve> curves, bool is_one_vs_one,
                                  std::vector<Metric> metrics) {
  if (curves.empty()) throw std::invalid_argument("curves must not be empty.");
  size_t n_entries = 0;
  for (const RankingCurve& curve : curves) {
    check_curve(curve);
    n_entries += curve.n_entries();
  }
  return std::make_shared<RankingScorer>(std::move(entries), n_entries, std::move(curves), is_one_vs_one,
                                         std::move(metrics));
}

}  // namespace hedgerow::bootstrap
