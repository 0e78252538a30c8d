#include "forest/prediction/predict.hpp"

#include "forest/prediction/leaf_reader.hpp"
#include "forest/prediction/traversal.hpp"

namespace hedgerow::forest {

void predict_mean(const Forest& forest, const Table& table, TreeRange trees, double* result, Runner& runner) {
  const LeafReader reader(forest.outputs);
  const size_t n_channels = reader.n_channels();
  for_each_leaf(forest, table, trees, runner, [&](size_t tree, size_t first_row, auto leaves) {
    double* sums = result + first_row * n_channels;
    if (tree == trees.begin) std::fill_n(sums, leaves.size() * n_channels, 0);
    reader.accumulate_leaves(forest.trees[tree], leaves, sums);
    if (tree + 1 < trees.end) return;
    for (size_t i = 0; i < leaves.size(); ++i) reader.average_sums(trees.size(), sums + i * n_channels);
  });
}

void predict_per_tree(const Forest& forest, const Table& table, double* result, Runner& runner) {
  const LeafReader reader(forest.outputs);
  const size_t n_channels = reader.n_channels();
  for_each_leaf(forest, table, get_all_trees(forest), runner, [&](size_t tree, size_t first_row, auto leaves) {
    std::vector<double> values(leaves.size() * n_channels);
    reader.accumulate_leaves(forest.trees[tree], leaves, values.data());
    double* predictions = result + tree * forest.outputs.n_outputs * table.n_rows + first_row;
    for (size_t i = 0; i < leaves.size(); ++i) {
      if (forest.outputs.is_classification()) reader.average_sums(1, &values[i * n_channels]);
      reader.write_predictions(&values[i * n_channels], predictions + i, table.n_rows);
    }
  });
}

void predict_leaf_values(const Forest& forest, const Table& table, double* result, Runner& runner) {
  const LeafReader reader(forest.outputs);
  const size_t n_channels = reader.n_stored_channels();
  for_each_leaf(forest, table, get_all_trees(forest), runner, [&](size_t tree, size_t first_row, auto leaves) {
    double* values = result + (tree * table.n_rows + first_row) * n_channels;
    std::fill_n(values, leaves.size() * n_channels, 0);
    for (size_t i = 0; i < leaves.size(); ++i) {
      reader.for_each_value(forest.trees[tree], *leaves[i],
                            [&](size_t channel, double value) { values[i * n_channels + channel] = value; });
    }
  });
}

void find_leaves(const Forest& forest, const Table& table, TreeRange trees, uint32_t* result, Runner& runner) {
  for_each_leaf(forest, table, trees, runner, [&](size_t tree, size_t first_row, auto leaves) {
    uint32_t* indices = result + (tree - trees.begin) * table.n_rows + first_row;
    const Node* root = forest.trees[tree].nodes.data();
    for (size_t i = 0; i < leaves.size(); ++i) indices[i] = static_cast<uint32_t>(leaves[i] - root);
  });
}

void for_each_leaf_chunk(const Forest& forest, const Table& table, double nanoseconds_per_leaf, Runner& runner,
                         const std::function<void(const LeafChunk&, size_t)>& visit) {
  constexpr size_t kLeavesPerBatch = size_t{1} << 20;  // heuristic: limits the buffer to 4 MiB
  const size_t n_trees = forest.trees.size();
  const size_t chunks_per_batch = std::max(runner.n_threads(), kLeavesPerBatch / LeafChunk::kMaxRows / n_trees);
  const size_t batch_size = LeafChunk::kMaxRows * chunks_per_batch;
  Buffer<uint32_t> buffer;
  for (size_t first_row = 0; first_row < table.n_rows; first_row += batch_size) {
    const size_t n_rows = std::min(batch_size, table.n_rows - first_row);
    uint32_t* leaves = buffer.ensure_capacity(n_rows * n_trees);
    find_leaves(forest, table.rows(first_row, n_rows), get_all_trees(forest), leaves, runner);
    const auto visit_chunk = [&](size_t row, size_t count, size_t worker) {
      visit({.first_row = first_row + row, .n_rows = count, .leaves = leaves + row, .tree_stride = n_rows}, worker);
    };
    runner.for_each_chunk(n_rows, LeafChunk::kMaxRows, nanoseconds_per_leaf * n_trees, visit_chunk);
  }
}

}  // namespace hedgerow::forest
