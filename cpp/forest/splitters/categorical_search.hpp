// Partitions the categories of a column into two sets. Missing values are one more category.
//
// The categories in the node are sorted by their mean response, and split like numbers. For one real target or two
// classes, under a loss that the mean minimizes, one of those splits is the best of all subsets (Fisher, 1958; Breiman
// et al., 1984). Otherwise the response is the projection of the targets on the first principal axis of the category
// means (Coppersmith et al., 1999).
#pragma once

#include <span>
#include <vector>

#include "forest/criteria/split_scorer.hpp"
#include "forest/data/targets.hpp"
#include "support/buffer.hpp"
#include "support/random.hpp"
#include "support/table.hpp"

namespace hedgerow::forest {

class CategoricalSearch {
 public:
  explicit CategoricalSearch(const Targets& targets) : targets_(targets), axis_(targets.outputs.n_channels()) {}

  // Returns the number of categories that the column has in the node.
  size_t load_column(const Column& column, Samples samples);

  struct Score {
    double gain;
    // Sorting many categories gives a high gain even for pure noise. This fraction of the gain is attributed to that.
    double penalty_fraction;
  };
  // Scores every split of the sorted categories or, if `random` is not null, one random split.
  Score find_split(SplitScorer& scorer, Samples samples, const double* row_weights, Random* random);

  // Saves the split that find_split last found.
  void save_as_best() { std::swap(current_, best_); }

  struct CategorySet {
    std::span<const uint32_t> categories;  // ascending
    bool includes_missing;
  };
  // Sets sides[i] to 1 for the samples on the smaller side of the saved split, and to 0 for the others.
  CategorySet mark_smaller_side(uint32_t* sides);

 private:
  struct Category {
    uint32_t id;  // 0 for missing values, or the column's code + 1
    uint32_t n_samples = 0;
    uint32_t run_position = 0;  // where its next sample goes in the run; after build_run, the end of its samples
    double weight = 0;
    double squared_weight_sum = 0;
    double mean = 0;
  };
  struct ColumnState {
    std::vector<Category> categories;
    Buffer<uint32_t> category_of_sample;  // indices in `categories`
    size_t n_samples = 0;
    size_t n_left = 0;
  };

  Category& get_category(size_t sample) { return current_.categories[current_.category_of_sample[sample]]; }
  void sum_weights(Samples samples, const double* row_weights);
  void compute_responses(Samples samples);
  void project_targets(Samples samples);
  void average_responses();
  double estimate_noise_fraction() const;
  bool pool_rare_categories();
  template <class CanSplitBefore>
  void build_run(CanSplitBefore can_split_before);

  const Targets& targets_;
  ColumnState current_;
  ColumnState best_;
  std::vector<uint32_t> slot_of_id_;                // 1 + the index in `categories`, or 0
  std::vector<std::pair<double, uint32_t>> order_;  // each category's mean and index, ascending
  std::vector<uint32_t> category_ranks_;
  std::vector<uint32_t> smaller_side_;
  std::vector<double> axis_;
  Buffer<uint64_t> run_keys_;
  Buffer<double> weights_;
  Buffer<double> responses_;
};

}  // namespace hedgerow::forest
