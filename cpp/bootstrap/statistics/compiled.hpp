// A user's compiled function as a statistic.
#pragma once

#include <cmath>
#include <functional>

#include "bootstrap/source.hpp"

namespace hedgerow::bootstrap {

// Receives a resample's values in row-major order, which it may overwrite, and their count. It is called concurrently.
using CompiledStatistic = std::function<double(double* values, size_t count)>;

// Rows sorted by unit. Without a source, `values` is (replicates, n_rows, n_columns), and already resampled.
struct UnitRows {
  const ResampleSource* source;
  const double* values;  // (n_rows, n_columns)
  size_t n_rows;
  size_t n_columns;
  const uint32_t* unit_ends;  // the end of each unit's rows; null if each row is a unit

  void gather_values(const IndexVector& units, std::vector<double>& resample) const {
    if (!unit_ends && n_columns == 1) {
      resample.resize(units.size());
      std::ranges::transform(units, resample.begin(), [this](uint32_t row) { return values[row]; });
      return;
    }
    resample.clear();
    for (const size_t unit : units) {
      resample.insert(resample.end(), values + get_first_row(unit) * n_columns,
                      values + get_first_row(unit + 1) * n_columns);
    }
  }

  size_t get_first_row(size_t unit) const { return unit_ends && unit > 0 ? unit_ends[unit - 1] : unit; }
};

// Writes out (replicates). An empty resample gives NaN.
inline void resample_compiled_statistic(const CompiledStatistic& statistic, const UnitRows& rows, ReplicateRange range,
                                        double* out, Runner& runner) {
  struct Workspace {
    SourceWorkspace source;
    IndexVector units{};
    std::vector<double> resample{};
  };
  std::vector<Workspace> workspaces(runner.n_threads(), {.source = {runner}});
  const size_t n_values = rows.n_rows * rows.n_columns;
  const double nanoseconds_per_replicate = 50 + 3.0 * n_values;
  for_each_replicate(range.count, nanoseconds_per_replicate, runner, [&](size_t offset, size_t worker) {
    Workspace& workspace = workspaces[worker];
    std::vector<double>& resample = workspace.resample;
    if (rows.source) {
      rows.source->draw_units(range.first + offset, workspace.units, workspace.source);
      rows.gather_values(workspace.units, resample);
    } else {
      resample.assign(rows.values + offset * n_values, rows.values + (offset + 1) * n_values);
    }
    out[offset] = resample.empty() ? NAN : statistic(resample.data(), resample.size());
  });
}

}  // namespace hedgerow::bootstrap
