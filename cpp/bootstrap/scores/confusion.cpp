// Metrics of predicted labels. Averages treat a class with no rows or no predictions as scikit-learn does.
#include <stdexcept>

#include "bootstrap/scores/scorer.hpp"
#include "bootstrap/summation.hpp"

namespace hedgerow::bootstrap {
namespace {

// The weighted counts of one class against the rest.
struct BinaryCounts {
  double true_positives;
  double false_negatives;
  double false_positives;
  double negatives;  // the rows of all other true classes

  double positives() const { return true_positives + false_negatives; }
  double predicted_positives() const { return true_positives + false_positives; }

  double compute_precision() const { return true_positives / predicted_positives(); }
  double compute_recall() const { return true_positives / positives(); }
  double compute_specificity() const { return negatives > 0 ? std::max(1 - false_positives / negatives, 0.0) : NAN; }
  double compute_f1() const { return 2 * true_positives / (positives() + predicted_positives()); }
};

class ConfusionMatrix {
 public:
  ConfusionMatrix(std::vector<double>& buffer, size_t n_classes) : n_classes_(n_classes) {
    buffer.assign(3 * n_classes, 0);
    true_positives_ = buffer.data();
    false_negatives_ = true_positives_ + n_classes;
    false_positives_ = false_negatives_ + n_classes;
  }

  void add_cell(size_t true_class, size_t predicted_class, double weight) {
    if (true_class == predicted_class) {
      true_positives_[true_class] += weight;
      correct_weight_ += weight;
    } else {
      false_negatives_[true_class] += weight;
      false_positives_[predicted_class] += weight;
      incorrect_weight_ += weight;
    }
  }

  double compute_metric(const Metric& metric) const {
    switch (metric.kind) {
      case MetricKind::kAccuracy:
        return correct_weight_ / total_weight();
      case MetricKind::kMcc:
        return compute_mcc();
      case MetricKind::kPrecision:
        return compute_class_metric<&BinaryCounts::compute_precision>(metric);
      case MetricKind::kBalancedAccuracy:
      case MetricKind::kRecall:
        return compute_class_metric<&BinaryCounts::compute_recall>(metric);
      case MetricKind::kSpecificity:
        return compute_class_metric<&BinaryCounts::compute_specificity>(metric);
      case MetricKind::kF1:
        return compute_class_metric<&BinaryCounts::compute_f1>(metric);
      case MetricKind::kRocAuc:
      case MetricKind::kAveragePrecision:
      case MetricKind::kRecallAtFpr:
      case MetricKind::kPrecisionAtRecall:
        break;
    }
    throw std::invalid_argument("metrics has a kind that a confusion scorer does not compute.");
  }

 private:
  double total_weight() const { return correct_weight_ + incorrect_weight_; }

  BinaryCounts get_class_counts(size_t k) const {
    return {.true_positives = true_positives_[k],
            .false_negatives = false_negatives_[k],
            .false_positives = false_positives_[k],
            .negatives = (correct_weight_ - true_positives_[k]) + (incorrect_weight_ - false_negatives_[k])};
  }

  BinaryCounts get_pooled_counts() const {
    return {.true_positives = correct_weight_,
            .false_negatives = incorrect_weight_,
            .false_positives = incorrect_weight_,
            .negatives = (n_classes_ - 1.0) * total_weight()};
  }

  template <double (BinaryCounts::*ComputeRate)() const>
  double compute_class_metric(const Metric& metric) const {
    switch (metric.average) {
      case MetricAverage::kNone:
        return (get_class_counts(metric.index).*ComputeRate)();
      case MetricAverage::kMicro:
        return (get_pooled_counts().*ComputeRate)();
      case MetricAverage::kMacro:
      case MetricAverage::kWeighted:
        return average_over_classes<ComputeRate>(metric);
    }
    throw std::invalid_argument("metrics has an average that is not a MetricAverage.");
  }

  // An undefined rate counts as 0, except that balanced accuracy omits its class.
  template <double (BinaryCounts::*ComputeRate)() const>
  double average_over_classes(const Metric& metric) const {
    WeightedMean mean;
    for (size_t k = 0; k < n_classes_; ++k) {
      const BinaryCounts counts = get_class_counts(k);
      if (!(counts.positives() + counts.predicted_positives() > 0)) continue;
      const double rate = (counts.*ComputeRate)();
      const bool counts_as_zero = std::isnan(rate) && metric.kind != MetricKind::kBalancedAccuracy;
      const double weight = metric.average == MetricAverage::kWeighted ? counts.positives() : 1;
      mean.add(counts_as_zero ? 0 : rate, weight);
    }
    return mean.value();
  }

  // The correlation of the true and the predicted class indicators. In this form, a constant indicator gives a
  // variance of exactly 0.
  double compute_mcc() const {
    double covariance = 0;
    double true_variance = 0;
    double predicted_variance = 0;
    for (size_t k = 0; k < n_classes_; ++k) {
      const BinaryCounts counts = get_class_counts(k);
      const double predicted_negatives =
          (correct_weight_ - counts.true_positives) + (incorrect_weight_ - counts.false_positives);
      covariance += counts.true_positives * counts.negatives - counts.positives() * counts.false_positives;
      true_variance += counts.positives() * counts.negatives;
      predicted_variance += counts.predicted_positives() * predicted_negatives;
    }
    if (!(true_variance > 0)) return NAN;
    if (!(predicted_variance > 0)) return 0;
    return std::clamp(covariance / std::sqrt(true_variance * predicted_variance), -1.0, 1.0);
  }

  size_t n_classes_;
  double* true_positives_;  // by class, as are the next two
  double* false_negatives_;
  double* false_positives_;
  double correct_weight_ = 0;
  double incorrect_weight_ = 0;
};

class ConfusionScorer final : public Scorer {
 public:
  ConfusionScorer(ScorerEntries scorer_entries, ConfusionCells cells, std::vector<Metric> scorer_metrics)
      : Scorer(std::move(scorer_entries), cells.entry_ends.back(), std::move(scorer_metrics)),
        cells_(std::move(cells)) {
    check_metric_indices(cells_.n_classes);
  }

  void compute_metrics(const float* unit_weights, std::vector<double>& buffer, double* out,
                       size_t stride) const override {
    ConfusionMatrix matrix(buffer, cells_.n_classes);
    entries.visit_weights(unit_weights, [&](auto get_weight) {
      size_t begin = 0;
      for (size_t cell = 0; cell < cells_.entry_ends.size(); ++cell) {
        const size_t end = cells_.entry_ends[cell];
        const double weight = end == begin + 1 ? get_weight(begin) : sum_terms(begin, end, get_weight);
        matrix.add_cell(cells_.true_classes[cell], cells_.predicted_classes[cell], weight);
        begin = end;
      }
    });
    for (size_t i = 0; i < metrics.size(); ++i) out[i * stride] = matrix.compute_metric(metrics[i]);
  }

 private:
  ConfusionCells cells_;
};

}  // namespace

ScorerPointer make_confusion_scorer(ScorerEntries entries, ConfusionCells cells, std::vector<Metric> metrics) {
  const size_t n_cells = cells.entry_ends.size();
  if (n_cells == 0 || cells.true_classes.size() != n_cells || cells.predicted_classes.size() != n_cells) {
    throw std::invalid_argument("true_classes, predicted_classes and cell_ends must have one positive length.");
  }
  if (!std::ranges::is_sorted(cells.entry_ends)) throw std::invalid_argument("cell_ends must ascend.");
  if (std::max(std::ranges::max(cells.true_classes), std::ranges::max(cells.predicted_classes)) >= cells.n_classes) {
    throw std::invalid_argument("true_classes and predicted_classes must be less than n_classes.");
  }
  return std::make_shared<ConfusionScorer>(std::move(entries), std::move(cells), std::move(metrics));
}

}  // namespace hedgerow::bootstrap
