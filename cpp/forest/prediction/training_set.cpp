#include "forest/prediction/training_set.hpp"

#include "forest/prediction/leaf_reader.hpp"
#include "forest/prediction/predict.hpp"

namespace hedgerow::forest {
namespace {

void read_leaf_indices(const Column& column, const Tree& tree, std::span<uint32_t> leaves) {
  column.visit([&]<class T>(StridedView<T> values) {
    for (size_t row = 0; row < leaves.size(); ++row) {
      size_t leaf = SIZE_MAX;
      if constexpr (std::is_unsigned_v<T>) leaf = values[row];
      if (leaf >= tree.nodes.size() || !tree.nodes[leaf].is_leaf()) throw_damaged_forest("a row has no leaf");
      leaves[row] = static_cast<uint32_t>(leaf);
    }
  });
}

// Heuristic: a batch occupies every thread, and has about 2^20 leaves unless that is too few trees. Each batch reads
// the whole table, so a wide table gets more trees.
size_t choose_tree_batch_size(const Table& table, size_t n_threads) {
  constexpr size_t kLeavesPerBatch = size_t{1} << 20;
  constexpr size_t kMinTrees = 8;
  constexpr size_t kTreesPerThread = 4;
  const size_t trees_for_width = table.sparse ? 0 : table.n_columns / 2;
  return std::max({kTreesPerThread * n_threads, kMinTrees, kLeavesPerBatch / (table.n_rows + 1), trees_for_width});
}

// Sums get_value(tree_samples, sample) over the samples that reach each node.
template <class GetValue>
NodeTotals sum_over_nodes(const TrainingSet& training_set, Runner& runner, GetValue get_value) {
  NodeTotals result(training_set.forest().trees.size());
  training_set.for_each_tree(runner, [&](const TreeSamples& tree_samples, size_t) {
    std::vector<double>& totals = result[tree_samples.tree_index];
    totals.resize(tree_samples.tree.nodes.size());
    for (const Sample& sample : tree_samples.samples) {
      totals[tree_samples.get_leaf(sample)] += get_value(tree_samples, sample);
    }
    for_each_split_bottom_up(tree_samples.tree,
                             [&](size_t node, size_t left) { totals[node] = totals[left] + totals[left + 1]; });
  });
  return result;
}

}  // namespace

void RoutedRows::for_each_tree_batch(Runner& runner,
                                     const std::function<void(TreeRange, const uint32_t*)>& visit) const {
  const size_t n_rows = table.n_rows;
  const size_t n_trees = forest.trees.size();
  const size_t batch_size = std::min(n_trees, choose_tree_batch_size(table, runner.n_threads()));
  const Buffer<uint32_t> leaves(batch_size * n_rows);
  for (size_t first_tree = 0; first_tree < n_trees; first_tree += batch_size) {
    const TreeRange trees{.begin = first_tree, .end = std::min(first_tree + batch_size, n_trees)};
    if (is_leaf_table) {
      runner.for_each(trees.size(), 2.0 * trees.size() * n_rows, [&](size_t i, size_t) {
        const size_t tree = trees.begin + i;
        read_leaf_indices(table.columns[tree], forest.trees[tree], leaves.span().subspan(i * n_rows, n_rows));
      });
    } else {
      find_leaves(forest, table, trees, leaves.data(), runner);
    }
    visit(trees, leaves.data());
  }
}

void gather_leaf_values(const RoutedRows& rows, std::span<const uint32_t> row_indices,
                        std::span<const uint32_t> channels, double* result, Runner& runner) {
  const LeafReader reader(rows.forest.outputs);
  rows.for_each_tree_batch(runner, [&](TreeRange trees, const uint32_t* batch_leaves) {
    runner.for_each(trees.size(), 3.0 * trees.size() * row_indices.size(), [&](size_t task, size_t) {
      const Tree& tree = rows.forest.trees[trees.begin + task];
      const uint32_t* leaves = batch_leaves + task * rows.table.n_rows;
      double* values = result + (trees.begin + task) * row_indices.size();
      for (size_t i = 0; i < row_indices.size(); ++i) {
        values[i] = 0;
        reader.for_each_value(tree, tree.nodes[leaves[row_indices[i]]],
                              [&](size_t channel, double value) { values[i] += value * (channel == channels[i]); });
      }
    });
  });
}

void TrainingSet::for_each_tree(Runner& runner, const std::function<void(const TreeSamples&, size_t)>& visit) const {
  PerWorker<Bag> bags(runner);
  PerWorker<Buffer<Sample>> sample_buffers(runner);
  rows.for_each_tree_batch(runner, [&](TreeRange trees, const uint32_t* leaves) {
    runner.for_each(trees.size(), 20.0 * trees.size() * n_rows(), [&](size_t task, size_t worker) {
      const size_t tree_index = trees.begin + task;
      Bag& bag = bags.get(worker, sampler, targets);
      bag.draw_rows(tree_index);
      const Samples samples = bag.collect_samples(Bag::kEstimation, sample_buffers.get(worker, n_rows() + 1).data());
      const TreeSamples tree_samples{.tree_index = tree_index,
                                     .tree = forest().trees[tree_index],
                                     .leaves = leaves + task * n_rows(),
                                     .bag = bag,
                                     .samples = samples};
      visit(tree_samples, worker);
    });
  });
}

NodeTotals compute_node_weights(const TrainingSet& training_set, Runner& runner) {
  return sum_over_nodes(training_set, runner, [](const TreeSamples& tree_samples, const Sample& sample) {
    return tree_samples.get_weight(sample);
  });
}

NodeTotals count_node_samples(const TrainingSet& training_set, Runner& runner) {
  return sum_over_nodes(training_set, runner, [](const TreeSamples&, const Sample&) { return 1.0; });
}

}  // namespace hedgerow::forest
