// Bindings of the classification metrics.
#include "bindings/bootstrap.hpp"
#include "bootstrap/scores/scorer.hpp"
#include "bootstrap/scores/wilson.hpp"

namespace hedgerow::bindings {
namespace {

using namespace bootstrap;
using IndexArray = Array<uint32_t>;
using MetricTuple = std::tuple<MetricKind, MetricAverage, size_t, double>;
using CurveTuple = std::tuple<uint32_t, IndexArray, IndexArray, IndexArray>;

std::vector<Metric> convert_metrics(const std::vector<MetricTuple>& tuples) {
  std::vector<Metric> metrics;
  for (const auto& [kind, average, index, rate] : tuples) {
    metrics.push_back({.kind = kind, .average = average, .index = index, .rate = rate});
  }
  return metrics;
}

ScorerPointer wrap_make_confusion_scorer(const IndexArray& units, const Array<double>& weights,
                                         const IndexArray& true_classes, const IndexArray& predicted_classes,
                                         const IndexArray& cell_ends, uint32_t n_classes,
                                         const std::vector<MetricTuple>& metrics) {
  ConfusionCells cells{.true_classes = to_vector(true_classes),
                       .predicted_classes = to_vector(predicted_classes),
                       .entry_ends = to_vector(cell_ends),
                       .n_classes = n_classes};
  return make_confusion_scorer({to_vector(units), to_vector(weights)}, std::move(cells), convert_metrics(metrics));
}

ScorerPointer wrap_make_ranking_scorer(const IndexArray& units, const Array<double>& weights,
                                       const std::vector<CurveTuple>& curve_tuples, bool is_one_vs_one,
                                       const std::vector<MetricTuple>& metrics) {
  std::vector<RankingCurve> curves;
  for (const auto& [n_negatives, positives_at_or_above, negatives_above, negatives_at_or_above] : curve_tuples) {
    curves.push_back({.n_negatives = n_negatives,
                      .positives_at_or_above = to_vector(positives_at_or_above),
                      .negatives_above = to_vector(negatives_above),
                      .negatives_at_or_above = to_vector(negatives_at_or_above)});
  }
  return make_ranking_scorer({to_vector(units), to_vector(weights)}, std::move(curves), is_one_vs_one,
                             convert_metrics(metrics));
}

Array<double> wrap_resample_scores(const ResampleSource& source, const std::vector<ScorerPointer>& scorers,
                                   size_t first_replicate, size_t n_replicates, size_t n_threads) {
  size_t n_metrics = 0;
  for (const auto& scorer : scorers) {
    check_argument(scorer && scorer->n_units <= source.n_units(), "scorers must refer only to units of source.");
    n_metrics += scorer->metrics.size();
  }
  return compute_array<double>({n_metrics, n_replicates}, n_threads, [&](double* out, Runner& runner) {
    resample_scores(source, scorers, {first_replicate, n_replicates}, out, runner);
  });
}

}  // namespace

void bind_bootstrap_scores(py::module_& module) {
  py::native_enum<MetricKind>(module, "MetricKind", "enum.Enum")
      .value("ACCURACY", MetricKind::kAccuracy)
      .value("BALANCED_ACCURACY", MetricKind::kBalancedAccuracy)
      .value("MCC", MetricKind::kMcc)
      .value("PRECISION", MetricKind::kPrecision)
      .value("RECALL", MetricKind::kRecall)
      .value("SPECIFICITY", MetricKind::kSpecificity)
      .value("F1", MetricKind::kF1)
      .value("ROC_AUC", MetricKind::kRocAuc)
      .value("AVERAGE_PRECISION", MetricKind::kAveragePrecision)
      .value("RECALL_AT_FPR", MetricKind::kRecallAtFpr)
      .value("PRECISION_AT_RECALL", MetricKind::kPrecisionAtRecall)
      .finalize();
  py::native_enum<MetricAverage>(module, "MetricAverage", "enum.Enum")
      .value("NONE", MetricAverage::kNone)
      .value("MACRO", MetricAverage::kMacro)
      .value("WEIGHTED", MetricAverage::kWeighted)
      .value("MICRO", MetricAverage::kMicro)
      .finalize();

  py::class_<Scorer, ScorerPointer>(module, "Scorer");
  module.def("make_confusion_scorer", wrap_make_confusion_scorer, py::arg("units"), py::arg("weights"),
             py::arg("true_classes"), py::arg("predicted_classes"), py::arg("cell_ends"), py::arg("n_classes"),
             py::arg("metrics"));
  module.def("make_ranking_scorer", wrap_make_ranking_scorer, py::arg("units"), py::arg("weights"), py::arg("curves"),
             py::arg("is_one_vs_one"), py::arg("metrics"));
  bind_range_function(module, "resample_scores", wrap_resample_scores, "source", "scorers");
  module.def("compute_wilson_bound", py::vectorize(compute_wilson_bound), py::arg("proportion"), py::arg("n_trials"),
             py::arg("z"));
}

}  // namespace hedgerow::bindings
