// The magnitude of the errors near a leaf, from the rows that its tree did not draw.
//
// A deep leaf has too few such rows, so the estimate comes from a region: its lowest ancestor that has enough.
#pragma once

#include <vector>

#include "forest/prediction/training_set.hpp"

namespace hedgerow::forest {

// Errors are multiplied by RowErrors::inverse_max_error.
struct RegionErrors {
  float mean_absolute = 0;  // of the tree's errors, in a small region
  // Of the negative and the positive parts of the forest's residuals, in a large region.
  float negative_mean_square = 0;
  float positive_mean_square = 0;
};

// One output's values for each training row.
struct RowErrors {
  size_t output;
  std::span<const double> y;
  std::span<const double> weights;    // empty if equal
  std::span<const double> residuals;  // of the forest's out-of-bag predictions; NaN where there is none
  double inverse_max_error;           // errors are clipped at max_error
};

// One thread's workspace.
class ErrorRegions {
 public:
  // The arguments must outlive the calls that follow.
  void load_tree(const TreeSamples& tree_samples, const RowErrors& errors, const Outputs& outputs);

  const std::vector<uint32_t>& region_of_node() const { return region_of_node_; }
  std::vector<RegionErrors> compute_all_errors() const;

  // Excludes all rows of one sampling unit from later results, in place of any unit excluded before.
  void exclude_rows(std::span<const uint32_t> rows);
  RegionErrors compute_leaf_errors(uint32_t leaf) const { return compute_errors(region_of_node_[leaf]); }

 private:
  // All but `count` are weighted.
  struct ErrorSums {
    double count = 0;
    double weight = 0;
    double absolute = 0;
    double negative_squares = 0;
    double positive_squares = 0;

    ErrorSums& operator+=(const ErrorSums& other);
  };

  bool is_usable(size_t row) const;
  uint32_t get_region(size_t row) const { return region_of_node_[tree_samples_->leaves[row]]; }
  void count_usable_rows();
  uint32_t assign_regions();
  ErrorSums compute_row_sums(size_t row) const;
  RegionErrors compute_errors(uint32_t region) const;

  const TreeSamples* tree_samples_ = nullptr;
  const RowErrors* errors_ = nullptr;
  const Outputs* outputs_ = nullptr;
  std::vector<uint32_t> usable_rows_;
  std::vector<uint32_t> node_counts_;  // of usable rows
  std::vector<uint32_t> region_of_node_;
  std::vector<uint32_t> parent_regions_;
  std::vector<ErrorSums> region_sums_;
  // A unit of several rows has sums for each region that contains any of them.
  std::vector<ErrorSums> excluded_sums_;
  std::vector<uint32_t> regions_with_exclusions_;
  // A unit of one row is in every region that is queried for it.
  ErrorSums excluded_row_sums_;
};

}  // namespace hedgerow::forest
