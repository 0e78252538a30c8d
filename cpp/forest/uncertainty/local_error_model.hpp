// Statistics of the distribution of one real output near a query. Python combines and calibrates them.
#pragma once

#include "forest/prediction/leaf_lists.hpp"
#include "forest/uncertainty/error_regions.hpp"

namespace hedgerow::forest {

// The columns of a row of statistics. The quantiles of y among the query's neighbors are last.
enum LocalStatistic {
  kMean,
  kTreeStd,
  kTreeCount,
  kMeanAbsoluteError,
  kNegativeRmsError,
  kPositiveRmsError,
  kFirstQuantile,
};

class LocalErrorModel {
 public:
  // Also writes the statistics of the ascending calibration_rows, each from the trees that did not draw it, and with
  // its sampling unit excluded. quantile_levels must be ascending.
  LocalErrorModel(const TrainingSet& training_set, const RowErrors& errors, std::span<const double> quantile_levels,
                  std::span<const uint32_t> calibration_rows, double* calibration_statistics, Runner& runner);

  const Forest& forest() const { return forest_; }
  size_t n_statistics() const { return kFirstQuantile + quantile_levels_.size(); }
  // result (n_queries, n_statistics)
  void compute_statistics(const Table& queries, double* result, Runner& runner) const;

 private:
  // An index in sorted_y_, and its fraction of a leaf's weight.
  struct Entry {
    uint32_t rank;
    float weight;
  };
  struct TreeSummary {
    LeafLists<Entry> leaf_entries;
    std::vector<uint32_t> region_of_node;
    std::vector<RegionErrors> region_errors;
  };
  // A query's leaf in one tree.
  struct LeafRecord {
    uint32_t index;  // of the tree or, where records are grouped by tree, of the calibration row
    uint32_t leaf;
    RegionErrors errors;
  };
  class LeafListBuilder;
  struct Workspace;

  void summarize_calibration_rows(const std::vector<LeafLists<LeafRecord>>& records_by_tree, size_t n_rows,
                                  double* statistics, Runner& runner) const;
  void summarize_leaves(std::span<const LeafRecord> records, Workspace& workspace, double* statistics) const;
  void compute_quantiles(std::span<const std::span<const Entry>> leaves, double* quantiles) const;

  const Forest& forest_;
  size_t output_;
  double inverse_max_error_;
  std::vector<double> quantile_levels_;
  std::vector<double> sorted_y_;
  std::vector<TreeSummary> trees_;
};

}  // namespace hedgerow::forest
