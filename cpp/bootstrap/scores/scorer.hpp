// Classification metrics as functions of a resample's weights.
#pragma once

#include <cmath>

#include "bootstrap/source.hpp"

namespace hedgerow::bootstrap {

enum class MetricKind {
  // Of a confusion scorer.
  kAccuracy,
  kBalancedAccuracy,
  kMcc,
  kPrecision,
  kRecall,
  kSpecificity,
  kF1,
  // Of a ranking scorer.
  kRocAuc,
  kAveragePrecision,
  kRecallAtFpr,
  kPrecisionAtRecall,
};

// As scikit-learn's `average`. kNone selects one class or curve.
enum class MetricAverage { kNone, kMacro, kWeighted, kMicro };

// One output of a scorer. It is NaN in a resample where it is undefined.
struct Metric {
  MetricKind kind;
  MetricAverage average;
  size_t index;  // the class or curve, for MetricAverage::kNone
  double rate;   // the false positive rate of kRecallAtFpr, or the recall of kPrecisionAtRecall
};

// Test rows, or aggregates of them. The weight of entry i in a resample is weights[i] times that of unit units[i]. An
// empty `weights` means 1, and an empty `units` means that entry i is unit i.
struct ScorerEntries {
  IndexVector units;
  std::vector<double> weights;

  // Calls body(get_weight), where get_weight(i) is the weight of entry i. Each case is compiled separately.
  template <class Body>
  void visit_weights(const float* unit_weights, Body&& body) const {
    const uint32_t* entry_units = units.data();
    const double* entry_weights = weights.data();
    if (units.empty()) {
      body([=](size_t i) -> double { return unit_weights[i]; });
    } else if (weights.empty()) {
      body([=](size_t i) -> double { return unit_weights[entry_units[i]]; });
    } else {
      body([=](size_t i) -> double { return unit_weights[entry_units[i]] * entry_weights[i]; });
    }
  }
};

// A weighted mean that ignores NaN.
class WeightedMean {
 public:
  void add(double value, double weight) {
    if (std::isnan(value)) return;
    weighted_sum_ += value * weight;
    total_weight_ += weight;
  }
  double value() const { return weighted_sum_ / total_weight_; }

 private:
  double weighted_sum_ = 0;
  double total_weight_ = 0;
};

// Several metrics of one model, computed in one pass over the entries.
class Scorer {
 public:
  Scorer(ScorerEntries scorer_entries, size_t entry_count, std::vector<Metric> scorer_metrics);
  virtual ~Scorer() = default;

  // Writes metrics[i] to out[i * stride].
  virtual void compute_metrics(const float* unit_weights, std::vector<double>& buffer, double* out,
                               size_t stride) const = 0;

  const ScorerEntries entries;
  const size_t n_entries;
  const size_t n_units;
  const std::vector<Metric> metrics;

 protected:
  // Throws unless each metric that selects a class or curve has an index below `count`.
  void check_metric_indices(size_t count) const;
};

using ScorerPointer = std::shared_ptr<Scorer>;

// The non-empty cells of a confusion matrix. The entries are sorted by cell.
struct ConfusionCells {
  IndexVector true_classes;
  IndexVector predicted_classes;
  IndexVector entry_ends;
  uint32_t n_classes;
};

ScorerPointer make_confusion_scorer(ScorerEntries entries, ConfusionCells cells, std::vector<Metric> metrics);

// One class against others. Its entries are the negatives and then the positives, each by descending score. The
// thresholds are the distinct scores of the positives, descending, and each vector counts entries by threshold.
struct RankingCurve {
  uint32_t n_negatives;
  IndexVector positives_at_or_above;
  IndexVector negatives_above;
  IndexVector negatives_at_or_above;

  size_t n_positives() const { return positives_at_or_above.back(); }
  size_t n_entries() const { return n_negatives + n_positives(); }
};

// The entries are sorted by curve. MetricAverage::kWeighted weights a curve by its positives or, if is_one_vs_one, by
// all of its rows.
ScorerPointer make_ranking_scorer(ScorerEntries entries, std::vector<RankingCurve> curves, bool is_one_vs_one,
                                  std::vector<Metric> metrics);

// Writes out (the metrics of all scorers, replicates). All scorers see the same resamples.
void resample_scores(const ResampleSource& source, std::span<const ScorerPointer> scorers, ReplicateRange range,
                     double* out, Runner& runner);

}  // namespace hedgerow::bootstrap
