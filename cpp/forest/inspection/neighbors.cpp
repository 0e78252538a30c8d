#include "forest/inspection/neighbors.hpp"

#include <ranges>
#include <stdexcept>

#include "forest/prediction/predict.hpp"
#include "support/radix_sort.hpp"

namespace hedgerow::forest {
namespace {

// A sparse accumulator of one query's weights by row. Its cost depends on the neighbors, and not on all rows.
template <class Entry>
class NeighborAccumulator {
 public:
  explicit NeighborAccumulator(size_t n_rows) : sums_(n_rows), neighbors_(n_rows + 1), scratch_(n_rows) {}

  // Replaces the sums by those of the leaves' entries.
  void sum_leaves(std::span<const std::span<Entry>> leaves) {
    for (size_t i = 0; i < n_neighbors_; ++i) sums_[neighbors_[i]] = 0;
    size_t n_entries = 0;
    for (const auto& leaf : leaves) n_entries += leaf.size();
    Sum* sums = sums_.data();
    uint32_t* neighbors = neighbors_.data();
    size_t n_neighbors = 0;
    // Heuristic: with this many entries, scanning all rows is faster than tracking the neighbors and sorting them.
    is_sorted_ = n_entries > sums_.size() / 4;
    if (is_sorted_) {
      for (const auto& leaf : leaves) {
        for (const Entry& entry : leaf) sums[entry.row] += entry.weight;
      }
      for (uint32_t row = 0; row < sums_.size(); ++row) {
        neighbors[n_neighbors] = row;
        n_neighbors += sums[row] > 0;
      }
    } else {
      for (const auto& leaf : leaves) {
        for (const Entry& entry : leaf) {
          neighbors[n_neighbors] = entry.row;
          n_neighbors += (sums[entry.row] == 0) & (entry.weight > 0);
          sums[entry.row] += entry.weight;
        }
      }
    }
    n_neighbors_ = n_neighbors;
  }

  void append_row(SparseChunk& chunk, size_t top_k, uint32_t diagonal, double n_trees) {
    const std::span neighbors(neighbors_.data(), n_neighbors_);
    const std::span selected = neighbors.first(std::min(top_k, n_neighbors_));
    if (selected.size() < neighbors.size()) {
      const auto is_nearer = [&](uint32_t first, uint32_t second) {
        if (sums_[first] != sums_[second]) return sums_[first] > sums_[second];
        return std::pair(first != diagonal, first) < std::pair(second != diagonal, second);
      };
      if (selected.size() * 16 < neighbors.size()) {  // heuristic: a heap is faster for a small fraction
        std::ranges::partial_sort(neighbors, selected.end(), is_nearer);
      } else {
        std::ranges::nth_element(neighbors, selected.end(), is_nearer);
      }
      is_sorted_ = false;
    }
    if (!is_sorted_) {
      radix_sort(selected.data(), scratch_.data(), selected.size(), [](uint32_t row) { return uint64_t{row}; });
    }
    chunk.row_lengths.push_back(static_cast<uint32_t>(selected.size()));
    chunk.columns.insert(chunk.columns.end(), selected.begin(), selected.end());
    for (const uint32_t row : selected) chunk.values.push_back(sums_[row] / n_trees);
  }

  void write_quantiles(std::span<const double> y, std::span<const double> levels, double n_trees, double* quantiles) {
    constexpr double kToleranceFactor = 1 - 1e-12;  // a weight that equals the level must pass despite rounding errors
    const auto get_key = [&](uint32_t row) { return encode_double_key(y[row]); };
    radix_sort(neighbors_.data(), scratch_.data(), n_neighbors_, get_key);
    double cumulative_weight = 0;
    size_t n_summed = 0;
    for (size_t i = 0; i < levels.size(); ++i) {
      const double required_weight = levels[i] * n_trees * kToleranceFactor;
      while (n_summed < n_neighbors_ && (n_summed == 0 || cumulative_weight < required_weight)) {
        cumulative_weight += sums_[neighbors_[n_summed]];
        ++n_summed;
      }
      quantiles[i] = n_summed > 0 ? y[neighbors_[n_summed - 1]] : NAN;
    }
  }

 private:
  using Sum = std::remove_const_t<decltype(Entry::weight)>;
  std::vector<Sum> sums_;
  Buffer<uint32_t> neighbors_;  // the rows with a positive sum
  Buffer<uint32_t> scratch_;
  size_t n_neighbors_ = 0;
  bool is_sorted_ = false;
};

// Calls visit(query, accumulator). The queries of a LeafChunk are visited in order, on one thread.
template <class Entry, class Visit>
void for_each_query(const Forest& forest, const std::vector<LeafLists<Entry>>& trees, size_t n_rows,
                    const Table& queries, Runner& runner, Visit visit) {
  PerWorker<NeighborAccumulator<Entry>> accumulators(runner);
  for_each_leaf_chunk(forest, queries, /*nanoseconds_per_leaf=*/50, runner, [&](const LeafChunk& chunk, size_t worker) {
    NeighborAccumulator<Entry>& accumulator = accumulators.get(worker, n_rows);
    std::vector<std::span<Entry>> leaves(trees.size());
    for (size_t i = 0; i < chunk.n_rows; ++i) {
      runner.check_cancelled();
      for (size_t tree = 0; tree < trees.size(); ++tree) {
        leaves[tree] = trees[tree][chunk.get_leaf(tree, i)];
        prefetch(leaves[tree].data());
      }
      accumulator.sum_leaves(leaves);
      visit(chunk.first_row + i, accumulator);
    }
  });
}

template <class Entry>
std::vector<SparseChunk> average_weights(const Forest& forest, const std::vector<LeafLists<Entry>>& trees,
                                         size_t n_rows, const Table& queries, NeighborSelection selection,
                                         Runner& runner) {
  std::vector<SparseChunk> chunks(ceil_div(queries.n_rows, LeafChunk::kMaxRows));
  for_each_query(forest, trees, n_rows, queries, runner, [&](size_t query, NeighborAccumulator<Entry>& accumulator) {
    const uint32_t diagonal = selection.is_square ? static_cast<uint32_t>(query) : UINT32_MAX;
    accumulator.append_row(chunks[query / LeafChunk::kMaxRows], selection.top_k, diagonal, trees.size());
  });
  return chunks;
}

}  // namespace

ForestWeights::ForestWeights(const TrainingSet& training_set, Runner& runner)
    : forest_(training_set.forest()), n_rows_(training_set.n_rows()), trees_(forest_.trees.size()) {
  training_set.for_each_tree(runner, [&](const TreeSamples& tree_samples, size_t) {
    const auto get_leaf = [&](const Sample& sample) { return tree_samples.get_leaf(sample); };
    const auto make_entry = [&](const Sample& sample) { return Entry{sample.row, tree_samples.get_weight(sample)}; };
    LeafLists<Entry>& lists = trees_[tree_samples.tree_index];
    lists.assign(tree_samples.tree.nodes.size(), tree_samples.samples, get_leaf, make_entry);
    for (size_t node = 0; node < lists.n_lists(); ++node) {
      double leaf_weight = 0;
      for (const Entry& entry : lists[node]) leaf_weight += entry.weight;
      for (Entry& entry : lists[node]) entry.weight /= leaf_weight;
    }
  });
}

std::vector<SparseChunk> ForestWeights::compute_matrix(const Table& queries, NeighborSelection selection,
                                                       Runner& runner) const {
  return average_weights(forest_, trees_, n_rows_, queries, selection, runner);
}

void ForestWeights::compute_quantiles(const Table& queries, std::span<const double> y,
                                      std::span<const double> quantile_levels, double* result, Runner& runner) const {
  if (y.size() != n_rows_) throw std::invalid_argument("y must have one value for each training row.");
  for_each_query(forest_, trees_, n_rows_, queries, runner, [&](size_t query, NeighborAccumulator<Entry>& accumulator) {
    accumulator.write_quantiles(y, quantile_levels, trees_.size(), result + query * quantile_levels.size());
  });
}

Proximities::Proximities(const RoutedRows& reference_rows, Runner& runner)
    : forest_(reference_rows.forest), n_rows_(reference_rows.table.n_rows), trees_(forest_.trees.size()) {
  const auto rows = std::views::iota(uint32_t{0}, static_cast<uint32_t>(n_rows_));
  reference_rows.for_each_tree_batch(runner, [&](TreeRange trees, const uint32_t* leaves) {
    runner.for_each(trees.size(), 5.0 * trees.size() * n_rows_, [&](size_t i, size_t) {
      const size_t tree = trees.begin + i;
      const auto get_leaf = [&](uint32_t row) { return leaves[i * n_rows_ + row]; };
      trees_[tree].assign(forest_.trees[tree].nodes.size(), rows, get_leaf, [](uint32_t row) { return Entry{row}; });
    });
  });
}

std::vector<SparseChunk> Proximities::compute_matrix(const Table& queries, NeighborSelection selection,
                                                     Runner& runner) const {
  return average_weights(forest_, trees_, n_rows_, queries, selection, runner);
}

}  // namespace hedgerow::forest
