// The forest as a nearest-neighbor method: the weights of the rows that are in the same leaves as a query.
#pragma once

#include "forest/prediction/leaf_lists.hpp"
#include "forest/prediction/training_set.hpp"

namespace hedgerow::forest {

// Consecutive rows of a CSR matrix, each with its columns in ascending order.
struct SparseChunk {
  std::vector<uint32_t> row_lengths;
  std::vector<uint32_t> columns;
  std::vector<double> values;
};

// Each row retains its top_k largest entries. Ties go to the diagonal if is_square, and then to the lower column.
struct NeighborSelection {
  size_t top_k;
  bool is_square;
};

// Each tree gives each training row in the query's leaf its fraction of that leaf's weight.
class ForestWeights {
 public:
  ForestWeights(const TrainingSet& training_set, Runner& runner);

  const Forest& forest() const { return forest_; }
  std::vector<SparseChunk> compute_matrix(const Table& queries, NeighborSelection selection, Runner& runner) const;
  // result (n_queries, n_levels): the weighted quantiles of y, which has a value for each training row. The levels must
  // be ascending.
  void compute_quantiles(const Table& queries, std::span<const double> y, std::span<const double> quantile_levels,
                         double* result, Runner& runner) const;

 private:
  struct Entry {
    uint32_t row;
    double weight;
  };

  const Forest& forest_;
  size_t n_rows_;
  std::vector<LeafLists<Entry>> trees_;
};

// Each tree gives weight 1 to each reference row in the query's leaf.
class Proximities {
 public:
  Proximities(const RoutedRows& reference_rows, Runner& runner);

  const Forest& forest() const { return forest_; }
  std::vector<SparseChunk> compute_matrix(const Table& queries, NeighborSelection selection, Runner& runner) const;

 private:
  struct Entry {
    uint32_t row;
    static constexpr uint32_t weight = 1;
  };

  const Forest& forest_;
  size_t n_rows_;
  std::vector<LeafLists<Entry>> trees_;
};

}  // namespace hedgerow::forest
