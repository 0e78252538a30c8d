#include "forest/fit.hpp"

#include "forest/tree_builder.hpp"

namespace hedgerow::forest {

Forest fit_forest(const FitContext& context, size_t n_trees, size_t tree_offset, std::vector<Tree> initial_trees) {
  const size_t n_initial_trees = initial_trees.size();
  const size_t n_new_trees = n_trees - n_initial_trees;
  Forest forest{.encodings = context.table.encodings(),
                .outputs = context.task.targets.outputs,
                .trees = std::move(initial_trees)};
  forest.trees.resize(n_trees);

  const SplitterFactory create_splitter = prepare_splitters(context);
  PerWorker<TreeBuilder> builders(context.runner);
  const double nanoseconds = (50.0 + 8.0 * context.parameters.max_features) * context.table.n_rows() * n_new_trees;
  context.runner.for_each(n_new_trees, nanoseconds, [&](size_t task, size_t worker) {
    const size_t index = n_initial_trees + task;
    forest.trees[index] = builders.get(worker, context, create_splitter).build_tree(tree_offset + index);
    context.runner.increment_progress();
  });
  return forest;
}

}  // namespace hedgerow::forest
