#include "bootstrap/scores/scorer.hpp"

#include <stdexcept>

#include "support/buffer.hpp"

namespace hedgerow::bootstrap {

Scorer::Scorer(ScorerEntries scorer_entries, size_t entry_count, std::vector<Metric> scorer_metrics)
    : entries(std::move(scorer_entries)),
      n_entries(entry_count),
      n_units(entries.units.empty() ? n_entries : size_t{std::ranges::max(entries.units)} + 1),
      metrics(std::move(scorer_metrics)) {
  if (!entries.units.empty() && entries.units.size() != n_entries) {
    throw std::invalid_argument("units must be empty or have one value per entry.");
  }
  if (!entries.weights.empty() && entries.weights.size() != entries.units.size()) {
    throw std::invalid_argument("weights must be empty or have the length of units.");
  }
}

void Scorer::check_metric_indices(size_t count) const {
  for (const Metric& metric : metrics) {
    if (metric.average == MetricAverage::kNone && metric.index >= count) {
      throw std::invalid_argument("metrics has a class or curve index that is out of range.");
    }
  }
}

void resample_scores(const ResampleSource& source, std::span<const ScorerPointer> scorers, ReplicateRange range,
                     double* out, Runner& runner) {
  struct Workspace {
    explicit Workspace(Runner& workspace_runner) : source{workspace_runner} {}
    SourceWorkspace source;
    Buffer<float> unit_weights;
    std::vector<double> buffer;
  };
  double nanoseconds_per_replicate = 150.0 + source.n_units();
  for (const auto& scorer : scorers) nanoseconds_per_replicate += scorer->n_entries + 5.0 * scorer->metrics.size();
  PerWorker<Workspace> workspaces(runner);
  for_each_replicate(range.count, nanoseconds_per_replicate, runner, [&](size_t offset, size_t worker) {
    Workspace& workspace = workspaces.get(worker, runner);
    float* unit_weights = workspace.unit_weights.ensure_capacity(source.n_units());
    source.draw_weights(range.first + offset, unit_weights, workspace.source);
    double* scorer_out = out + offset;
    for (const auto& scorer : scorers) {
      scorer->compute_metrics(unit_weights, workspace.buffer, scorer_out, range.count);
      scorer_out += scorer->metrics.size() * range.count;
    }
  });
}

}  // namespace hedgerow::bootstrap
