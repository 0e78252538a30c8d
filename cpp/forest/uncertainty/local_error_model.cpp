#include "forest/uncertainty/local_error_model.hpp"

#include <cmath>
#include <numbers>
#include <ranges>

#include "forest/prediction/leaf_reader.hpp"
#include "forest/prediction/predict.hpp"
#include "support/radix_sort.hpp"

namespace hedgerow::forest {
namespace {

// Heuristic: a larger leaf is reduced to this many evenly spaced quantiles, so a query's cost does not grow with
// n_rows.
constexpr size_t kMaxLeafEntries = 16;
constexpr size_t kChunkRows = LeafChunk::kMaxRows;

struct RankedTargets {
  std::vector<uint32_t> order;  // the rows, by ascending y
  std::vector<double> sorted_y;
  std::vector<uint32_t> ranks;  // by row
};

// Tied values have their middle rank, which separates a frequent value from the next.
RankedTargets rank_targets(std::span<const double> y) {
  const size_t n_rows = y.size();
  RankedTargets result;
  auto& [order, sorted_y, ranks] = result;
  order.resize(n_rows);
  sorted_y.resize(n_rows);
  ranks.resize(n_rows);
  std::iota(order.begin(), order.end(), 0);
  radix_sort(order.data(), /*scratch=*/ranks.data(), n_rows, [y](uint32_t row) { return encode_double_key(y[row]); });
  for (size_t i = 0; i < n_rows; ++i) sorted_y[i] = y[order[i]];
  for (size_t begin = 0; begin < n_rows;) {
    size_t end = begin + 1;
    while (end < n_rows && sorted_y[end] == sorted_y[begin]) ++end;
    for (size_t i = begin; i < end; ++i) ranks[order[i]] = static_cast<uint32_t>((begin + end - 1) / 2);
    begin = end;
  }
  return result;
}

// The sampling units that contain calibration rows.
struct CalibrationUnits {
  std::vector<uint32_t> units;
  LeafLists<uint32_t> rows;                 // by unit: all of its rows
  LeafLists<uint32_t> calibration_indices;  // by unit: its indices in calibration_rows

  CalibrationUnits(const RowSampler& sampler, size_t n_rows, std::span<const uint32_t> calibration_rows) {
    const auto make_range = [](size_t size) { return std::views::iota(uint32_t{0}, static_cast<uint32_t>(size)); };
    const auto get_row_unit = [&](uint32_t row) { return sampler.get_unit(row); };
    const auto get_calibration_unit = [&](uint32_t index) { return sampler.get_unit(calibration_rows[index]); };
    rows.assign(n_rows + 1, make_range(n_rows), get_row_unit, std::identity());
    calibration_indices.assign(n_rows + 1, make_range(calibration_rows.size()), get_calibration_unit, std::identity());
    for (uint32_t unit = 0; unit <= n_rows; ++unit) {
      if (!calibration_indices[unit].empty()) units.push_back(unit);
    }
  }
};

}  // namespace

// One thread's workspace for listing the ranks of y in each leaf, in ascending order.
class LocalErrorModel::LeafListBuilder {
 public:
  void build_lists(const TreeSamples& tree_samples, const RankedTargets& targets, LeafLists<Entry>& lists) {
    row_weights_.assign(targets.order.size(), 0);
    for (const Sample& sample : tree_samples.samples) row_weights_[sample.row] = tree_samples.get_weight(sample);
    uint32_t* sorted_rows = sorted_rows_.ensure_capacity(targets.order.size() + 1);
    size_t n_samples = 0;
    for (const uint32_t row : targets.order) {
      sorted_rows[n_samples] = row;
      n_samples += row_weights_[row] > 0;
    }
    const auto get_leaf = [&](uint32_t row) { return tree_samples.leaves[row]; };
    const auto make_entry = [&](uint32_t row) { return WeightedRank{targets.ranks[row], row_weights_[row]}; };
    full_lists_.assign(tree_samples.tree.nodes.size(), std::span(sorted_rows, n_samples), get_leaf, make_entry);
    // Multiples of the golden ratio distribute the offsets evenly, so the trees together cover a large leaf's tails.
    const double offset = std::fmod((tree_samples.tree_index + 1) * std::numbers::phi, 1);
    lists.assign_compressed(full_lists_, scratch_,
                            [&](auto leaf, Entry* output) { return compress_leaf(leaf, offset, output); });
  }

 private:
  struct WeightedRank {
    uint32_t rank;
    double weight;
  };

  // Normalizes the weights, and reduces a large leaf by systematic sampling. Returns the end of the output.
  static Entry* compress_leaf(std::span<const WeightedRank> leaf, double offset, Entry* output) {
    if (leaf.front().rank == leaf.back().rank) {
      *output = {.rank = leaf[0].rank, .weight = 1};
      return output + 1;
    }
    double total_weight = 0;
    for (const WeightedRank& sample : leaf) total_weight += sample.weight;
    double cumulative_fraction = 0;
    double n_selected = 0;
    for (const WeightedRank& sample : leaf) {
      double fraction = sample.weight / total_weight;
      if (leaf.size() > kMaxLeafEntries) {
        cumulative_fraction += fraction;
        const double n_points =
            std::min<double>(std::floor(cumulative_fraction * kMaxLeafEntries + offset), kMaxLeafEntries);
        fraction = (n_points - n_selected) / kMaxLeafEntries;
        n_selected = n_points;
      }
      *output = {.rank = sample.rank, .weight = static_cast<float>(fraction)};
      output += fraction > 0;
    }
    return output;
  }

  std::vector<double> row_weights_;
  Buffer<uint32_t> sorted_rows_;
  LeafLists<WeightedRank> full_lists_;
  Buffer<Entry> scratch_;
};

// For one query, by tree.
struct LocalErrorModel::Workspace {
  std::vector<double> predictions;
  std::vector<std::span<const Entry>> leaves;
};

LocalErrorModel::LocalErrorModel(const TrainingSet& training_set, const RowErrors& errors,
                                 std::span<const double> quantile_levels, std::span<const uint32_t> calibration_rows,
                                 double* calibration_statistics, Runner& runner)
    : forest_(training_set.forest()),
      output_(errors.output),
      inverse_max_error_(errors.inverse_max_error),
      quantile_levels_(quantile_levels.begin(), quantile_levels.end()),
      trees_(forest_.trees.size()) {
  RankedTargets targets = rank_targets(errors.y);
  sorted_y_ = std::move(targets.sorted_y);
  const CalibrationUnits calibration(training_set.sampler, training_set.n_rows(), calibration_rows);
  const size_t n_chunks = ceil_div(calibration_rows.size(), kChunkRows);

  std::vector<LeafLists<LeafRecord>> records_by_tree(trees_.size());  // each has a list per chunk of calibration rows
  PerWorker<LeafListBuilder> builders(runner);
  PerWorker<ErrorRegions> region_workspaces(runner);
  training_set.for_each_tree(runner, [&](const TreeSamples& tree_samples, size_t worker) {
    TreeSummary& summary = trees_[tree_samples.tree_index];
    builders.get(worker).build_lists(tree_samples, targets, summary.leaf_entries);
    ErrorRegions& regions = region_workspaces.get(worker);
    regions.load_tree(tree_samples, errors, forest_.outputs);
    summary.region_of_node = regions.region_of_node();
    summary.region_errors = regions.compute_all_errors();

    std::vector<LeafRecord> records;
    for (const uint32_t unit : calibration.units) {
      if (tree_samples.bag.contains(calibration.rows[unit][0])) continue;
      regions.exclude_rows(calibration.rows[unit]);
      for (const uint32_t index : calibration.calibration_indices[unit]) {
        const uint32_t leaf = tree_samples.leaves[calibration_rows[index]];
        records.push_back({.index = index, .leaf = leaf, .errors = regions.compute_leaf_errors(leaf)});
      }
    }
    const auto get_chunk = [](const LeafRecord& record) { return record.index / kChunkRows; };
    records_by_tree[tree_samples.tree_index].assign(n_chunks, records, get_chunk, std::identity());
  });
  summarize_calibration_rows(records_by_tree, calibration_rows.size(), calibration_statistics, runner);
}

// Regroups each chunk's records by row.
void LocalErrorModel::summarize_calibration_rows(const std::vector<LeafLists<LeafRecord>>& records_by_tree,
                                                 size_t n_rows, double* statistics, Runner& runner) const {
  const size_t n_trees = trees_.size();
  runner.for_each_chunk(n_rows, kChunkRows, 10.0 * n_trees, [&](size_t first_row, size_t count, size_t) {
    const Buffer<LeafRecord> records_by_row(count * n_trees);
    size_t record_counts[kChunkRows] = {};
    for (uint32_t tree = 0; tree < n_trees; ++tree) {
      for (const LeafRecord& record : records_by_tree[tree][first_row / kChunkRows]) {
        const size_t i = record.index - first_row;
        records_by_row[i * n_trees + record_counts[i]++] = {
            .index = tree, .leaf = record.leaf, .errors = record.errors};
      }
    }
    Workspace workspace;
    for (size_t i = 0; i < count; ++i) {
      const std::span records(&records_by_row[i * n_trees], record_counts[i]);
      summarize_leaves(records, workspace, statistics + (first_row + i) * n_statistics());
    }
  });
}

void LocalErrorModel::compute_statistics(const Table& queries, double* result, Runner& runner) const {
  for_each_leaf_chunk(forest_, queries, /*nanoseconds_per_leaf=*/15, runner, [&](const LeafChunk& chunk, size_t) {
    std::vector<LeafRecord> records(trees_.size());
    Workspace workspace;
    for (size_t i = 0; i < chunk.n_rows; ++i) {
      for (uint32_t tree = 0; tree < trees_.size(); ++tree) {
        const TreeSummary& summary = trees_[tree];
        const uint32_t leaf = chunk.get_leaf(tree, i);
        records[tree] = {.index = tree, .leaf = leaf, .errors = summary.region_errors[summary.region_of_node[leaf]]};
      }
      summarize_leaves(records, workspace, result + (chunk.first_row + i) * n_statistics());
    }
  });
}

void LocalErrorModel::summarize_leaves(std::span<const LeafRecord> records, Workspace& workspace,
                                       double* statistics) const {
  workspace.predictions.resize(records.size());
  workspace.leaves.resize(records.size());
  double prediction_sum = 0;
  double absolute_sum = 0;
  double negative_squares = 0;
  double positive_squares = 0;
  for (size_t i = 0; i < records.size(); ++i) {
    const auto& [tree_index, leaf, errors] = records[i];
    const Tree& tree = forest_.trees[tree_index];
    workspace.predictions[i] = get_regression_value(tree, tree.nodes[leaf], forest_.outputs, output_);
    workspace.leaves[i] = trees_[tree_index].leaf_entries[leaf];
    prefetch(workspace.leaves[i].data());
    prediction_sum += workspace.predictions[i];
    absolute_sum += errors.mean_absolute;
    negative_squares += errors.negative_mean_square;
    positive_squares += errors.positive_mean_square;
  }
  const auto n_trees = static_cast<double>(records.size());
  const double mean = prediction_sum / n_trees;
  double deviation_squares = 0;
  for (const double prediction : workspace.predictions) {
    const double deviation = (prediction - mean) * inverse_max_error_;
    deviation_squares += deviation * deviation;
  }
  statistics[kMean] = mean;
  statistics[kTreeStd] = std::sqrt(deviation_squares / std::max(n_trees - 1, 1.0)) / inverse_max_error_;
  statistics[kTreeCount] = n_trees;
  statistics[kMeanAbsoluteError] = absolute_sum / n_trees / inverse_max_error_;
  statistics[kNegativeRmsError] = std::sqrt(negative_squares / n_trees) / inverse_max_error_;
  statistics[kPositiveRmsError] = std::sqrt(positive_squares / n_trees) / inverse_max_error_;
  compute_quantiles(workspace.leaves, statistics + kFirstQuantile);
}

// A histogram over the neighbors' range of ranks replaces a sort. Its error is below 2 / kBucketCount of that range.
void LocalErrorModel::compute_quantiles(std::span<const std::span<const Entry>> leaves, double* quantiles) const {
  constexpr size_t kBucketCount = 512;
  constexpr size_t kGroupSize = 16;
  constexpr size_t kGroupCount = kBucketCount / kGroupSize;
  uint32_t min_rank = UINT32_MAX;
  uint32_t max_rank = 0;
  for (const auto& leaf : leaves) {
    if (leaf.empty()) continue;
    min_rank = std::min(min_rank, leaf.front().rank);
    max_rank = std::max(max_rank, leaf.back().rank);
  }
  if (min_rank > max_rank) {
    std::fill_n(quantiles, quantile_levels_.size(), NAN);
    return;
  }
  const int shift = std::bit_width((max_rank - min_rank) / kBucketCount);
  float bucket_weights[kBucketCount] = {};
  uint32_t bucket_ranks[kBucketCount];  // the last rank added to each bucket, so every quantile is some neighbor's y
  for (const auto& leaf : leaves) {
    for (const Entry& entry : leaf) {
      const size_t bucket = (entry.rank - min_rank) >> shift;
      bucket_weights[bucket] += entry.weight;
      bucket_ranks[bucket] = entry.rank;
    }
  }
  // The sums over groups of buckets are independent of each other, and let the search skip groups.
  float group_weights[kGroupCount] = {};
  for (size_t i = 0; i < kGroupSize; ++i) {
    for (size_t group = 0; group < kGroupCount; ++group) group_weights[group] += bucket_weights[group * kGroupSize + i];
  }
  const size_t last_bucket = (max_rank - min_rank) >> shift;
  size_t group = 0;
  double weight_before_group = 0;
  for (size_t i = 0; i < quantile_levels_.size(); ++i) {
    const double required_weight = quantile_levels_[i] * static_cast<double>(leaves.size());
    while (group < last_bucket / kGroupSize && weight_before_group + group_weights[group] < required_weight) {
      weight_before_group += group_weights[group];
      ++group;
    }
    size_t bucket = group * kGroupSize;
    double cumulative_weight = weight_before_group;
    for (; bucket < last_bucket; ++bucket) {
      cumulative_weight += bucket_weights[bucket];
      if (cumulative_weight >= required_weight && bucket_weights[bucket] != 0) break;
    }
    quantiles[i] = sorted_y_[bucket_ranks[bucket]];
  }
}

}  // namespace hedgerow::forest
