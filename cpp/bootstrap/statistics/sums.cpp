#include "bootstrap/statistics/sums.hpp"

#include "bootstrap/sources/cases.hpp"
#include "bootstrap/statistics/block_sums.hpp"
#include "bootstrap/statistics/term_table.hpp"

namespace hedgerow::bootstrap {
namespace {

constexpr size_t kChunkSize = TermTable::kChunkSize;

struct Workspace {
  SourceWorkspace source;
  Buffer<double> rows{};
  Buffer<float> weights{};
  std::vector<double> sums{};
};

std::vector<Workspace> make_workspaces(Runner& runner) {
  std::vector<Workspace> workspaces;
  while (workspaces.size() < runner.n_threads()) workspaces.push_back({.source = {runner}});
  return workspaces;
}

// Draws rows and adds them in one pass, without forming weights.
void sum_case_resamples(const CaseSource& source, const TermTable& table, ReplicateRange range, double* out,
                        Runner& runner) {
  const auto add_rows = simd::get_instruction_set().resample.add_rows;
  const size_t width = table.width();
  auto workspaces = make_workspaces(runner);
  const auto sum_block = [&](Random& random, size_t offset, size_t n_replicates, size_t worker) {
    Workspace& workspace = workspaces[worker];
    CaseSampler sampler(random, runner);
    for (size_t stratum = 0; stratum < source.n_strata(); ++stratum) {
      const size_t stratum_start = source.get_stratum_start(stratum);
      const size_t stratum_size = source.get_stratum_size(stratum);
      const uint32_t n_draws = source.draw_counts[stratum];
      workspace.sums.assign(n_replicates * width, 0);
      const double* rows = nullptr;
      size_t loaded_chunk_start = SIZE_MAX;
      const auto add_draws = [&](size_t replicate, size_t chunk_start, auto offsets) {
        if (chunk_start != loaded_chunk_start) {
          loaded_chunk_start = chunk_start;
          const size_t n_units = std::min(kChunkSize, stratum_size - chunk_start);
          rows = table.get_rows(stratum_start + chunk_start, n_units, workspace.rows);
        }
        add_rows(rows, width, offsets.data(), offsets.size(), &workspace.sums[replicate * width]);
      };
      sampler.draw_by_chunk(stratum_size, n_draws, n_replicates, add_draws);
      table.accumulate_stratum(workspace.sums.data(), n_replicates, n_draws, stratum == 0, out + offset, range.count);
    }
  };
  const double nanoseconds_per_replicate = 10 + (0.15 + 0.05 * width) * source.count_draws();
  for_each_replicate_block(source.seed, range, nanoseconds_per_replicate, runner, sum_block);
}

void sum_block_resamples(const BlockSource& source, const Terms& terms, ReplicateRange range, double* out,
                         Runner& runner) {
  const BlockSums block_sums(terms, source.n_units());
  const size_t n_products = terms.products.size();
  auto workspaces = make_workspaces(runner);
  const double nanoseconds_per_replicate = 30 + (3.0 + n_products) * source.n_units() / source.mean_length;
  for_each_replicate(range.count, nanoseconds_per_replicate, runner, [&](size_t offset, size_t worker) {
    if (n_products == 1) {
      block_sums.sum_replicate<true>(source, range.first + offset, nullptr, out + offset, range.count);
    } else {
      double* buffer = workspaces[worker].rows.ensure_capacity(block_sums.get_buffer_size());
      block_sums.sum_replicate<false>(source, range.first + offset, buffer, out + offset, range.count);
    }
  });
}

// The general path, which is valid for any source of independent units.
void sum_weighted_resamples(const ResampleSource& source, const TermTable& table, ReplicateRange range, double* out,
                            Runner& runner) {
  const auto add_weighted_rows = simd::get_instruction_set().resample.add_weighted_rows;
  const size_t width = table.width();
  const size_t n_units = source.n_units();
  auto workspaces = make_workspaces(runner);
  const double nanoseconds_per_replicate = 50 + (1 + 0.1 * width) * n_units;
  for_each_replicate(range.count, nanoseconds_per_replicate, runner, [&](size_t offset, size_t worker) {
    Workspace& workspace = workspaces[worker];
    float* weights = workspace.weights.ensure_capacity(n_units);
    source.draw_weights(range.first + offset, weights, workspace.source);
    for (size_t stratum = 0; stratum < source.n_strata(); ++stratum) {
      const size_t stratum_end = source.stratum_ends[stratum];
      workspace.sums.assign(width, 0);
      double total_weight = 0;
      for (size_t start = source.get_stratum_start(stratum); start < stratum_end; start += kChunkSize) {
        const size_t chunk_size = std::min(kChunkSize, stratum_end - start);
        const double* rows = table.get_rows(start, chunk_size, workspace.rows);
        total_weight += add_weighted_rows(rows, width, weights + start, chunk_size, workspace.sums.data());
      }
      table.accumulate_stratum(workspace.sums.data(), /*n_replicates=*/1, total_weight, stratum == 0, out + offset,
                               range.count);
    }
  });
}

}  // namespace

void resample_sums(const ResampleSource& source, const Terms& terms, ReplicateRange range, double* out,
                   Runner& runner) {
  if (const auto* block_source = dynamic_cast<const BlockSource*>(&source)) {
    sum_block_resamples(*block_source, terms, range, out, runner);
    return;
  }
  TermTable table(terms, terms.pairs);
  if (range.count > 1) table.precompute_if_small(source.n_units());
  if (const auto* case_source = dynamic_cast<const CaseSource*>(&source)) {
    sum_case_resamples(*case_source, table, range, out, runner);
  } else {
    sum_weighted_resamples(source, table, range, out, runner);
  }
}

void sum_resampled_values(const Terms& terms, size_t n_replicates, size_t n_rows, double* out, Runner& runner) {
  constexpr size_t kRowsPerPass = kChunkSize / 8;  // heuristic: each row is read once, while it is in the L1 cache
  const auto add_weighted_rows = simd::get_instruction_set().resample.add_weighted_rows;
  const TermTable table(terms, terms.pairs);
  const std::vector<float> unit_weights(kRowsPerPass, 1);
  auto workspaces = make_workspaces(runner);
  const double nanoseconds_per_replicate = 20 + 0.5 * n_rows * table.width();
  for_each_replicate(n_replicates, nanoseconds_per_replicate, runner, [&](size_t replicate, size_t worker) {
    Workspace& workspace = workspaces[worker];
    workspace.sums.assign(table.width(), 0);
    for (size_t start = 0; start < n_rows; start += kRowsPerPass) {
      const size_t count = std::min(kRowsPerPass, n_rows - start);
      const double* rows = table.get_rows(replicate * n_rows + start, count, workspace.rows);
      add_weighted_rows(rows, table.width(), unit_weights.data(), count, workspace.sums.data());
    }
    table.accumulate_stratum(workspace.sums.data(), /*n_replicates=*/1, static_cast<double>(n_rows),
                             /*is_first_stratum=*/true, out + replicate, n_replicates);
  });
}

}  // namespace hedgerow::bootstrap
