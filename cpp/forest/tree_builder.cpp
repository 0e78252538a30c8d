#include "forest/tree_builder.hpp"

#include <numeric>
#include <stdexcept>

namespace hedgerow::forest {
namespace {

// Lowers a minimum slightly, so that a value that equals it passes despite rounding errors.
constexpr double kToleranceFactor = 1 - 1e-12;

// Bag::collect_samples writes one element past the end, and the SIMD kernels read further.
Buffer<Sample> allocate_samples(size_t n_rows) { return Buffer<Sample>(n_rows + 1 + simd::kSamplePadding); }

}  // namespace

TreeBuilder::TreeBuilder(const FitContext& context, const SplitterFactory& create_splitter)
    : context_(context),
      parameters_(context.parameters),
      splitter_(create_splitter()),
      relabeling_(context.task.create_relabeling()),
      criterion_(context.task.create_criterion(context.task.responses)),
      leaf_estimator_(context.task.create_leaf_estimator(context.task.targets)),
      columns_(context.table.n_columns()),
      impurity_decreases_(columns_.size()),
      bag_(context.sampler, context.task.targets),
      sample_buffers_{allocate_samples(context.table.n_rows()), allocate_samples(context.table.n_rows())} {}

const Tree& TreeBuilder::build_tree(size_t tree_index) {
  random_ = context_.sampler.create_split_stream(tree_index);
  std::iota(columns_.begin(), columns_.end(), 0);
  draw_columns(0, parameters_.max_tree_features, columns_.size());
  bag_.draw_rows(tree_index);
  splitter_->begin_tree();

  const PendingNode root = create_root(Bag::kSplitting);
  if (root.end > 0) {  // an honest tree that drew one unit has none for splitting
    if (parameters_.max_leaf_nodes == kNoLimit) {
      build_depth_first(root);
    } else {
      build_best_first(root);
    }
    if (is_pruned()) prune_tree(root);
    splitter_->finalize_thresholds(tree_);
  }
  if (context_.sampler.is_honest) estimate_honest_leaves();
  store_importances();
  return tree_;
}

// Resets the tree to one node, which contains the rows that have `role`.
TreeBuilder::PendingNode TreeBuilder::create_root(Bag::Role role) {
  tree_.nodes.assign(1, {});
  tree_.values.clear();
  tree_.channels.clear();
  tree_.categories.clear();
  unpruned_splits_.clear();
  const Samples samples = bag_.collect_samples(role, sample_buffers_[0].data());
  if (samples.empty() && (role == Bag::kEstimation || !context_.sampler.is_honest)) {
    throw std::invalid_argument("A tree drew no rows.");
  }
  tree_weight_ = sum_sample_weights(samples, bag_.row_weights());
  return {.index = 0, .begin = 0, .end = static_cast<uint32_t>(samples.size()), .depth = 0, .bounds = {}};
}

// A partial Fisher-Yates shuffle: fills columns_[first, first + count) from columns_[first, n_available).
std::span<const uint32_t> TreeBuilder::draw_columns(size_t first, size_t count, size_t n_available) {
  const bool selects_all = first == 0 && count >= n_available;
  if (!selects_all) {
    for (size_t j = first; j < first + count; ++j) {
      std::swap(columns_[j], columns_[j + random_.uniform_integer(static_cast<uint32_t>(n_available - j))]);
    }
  }
  return {columns_.data() + first, count};
}

void TreeBuilder::build_depth_first(const PendingNode& root) {
  PendingSplit split;
  stack_.assign(1, root);
  while (!stack_.empty()) {
    const PendingNode node = stack_.back();
    stack_.pop_back();
    if (find_split(node, split)) {
      commit_split(split);
      stack_.push_back(split.right);
      stack_.push_back(split.left);
    } else {
      commit_leaf(node);
    }
  }
}

void TreeBuilder::build_best_first(const PendingNode& root) {
  const auto has_lower_priority = [](const PendingSplit& first, const PendingSplit& second) {
    if (first.impurity_decrease != second.impurity_decrease) return first.impurity_decrease < second.impurity_decrease;
    return first.parent.index > second.parent.index;
  };
  std::vector<PendingSplit> frontier;
  size_t n_leaves = 1;
  const auto add_to_frontier = [&](const PendingNode& node) {
    PendingSplit split;
    if (n_leaves == parameters_.max_leaf_nodes || !find_split(node, split)) return commit_leaf(node);
    frontier.push_back(std::move(split));
    std::ranges::push_heap(frontier, has_lower_priority);
  };
  add_to_frontier(root);
  while (!frontier.empty() && n_leaves < parameters_.max_leaf_nodes) {
    std::ranges::pop_heap(frontier, has_lower_priority);
    PendingSplit split = std::move(frontier.back());
    frontier.pop_back();
    commit_split(split);
    ++n_leaves;
    add_to_frontier(split.left);
    add_to_frontier(split.right);
  }
  std::ranges::sort(frontier, has_lower_priority);  // a heap's layout differs between standard libraries
  for (const PendingSplit& split : frontier) commit_leaf(split.parent);
}

// Returns false if the node is a leaf. Otherwise it partitions the node's samples and fills `split`.
bool TreeBuilder::find_split(const PendingNode& node, PendingSplit& split) {
  const Samples samples = get_samples(node);
  if (samples.size() < parameters_.min_samples_split || node.depth >= parameters_.max_depth) return false;
  const double min_weight_leaf = parameters_.min_weight_fraction_leaf * tree_weight_ * kToleranceFactor;
  if (min_weight_leaf > 0 && sum_sample_weights(samples, bag_.row_weights()) < 2 * min_weight_leaf) return false;

  const std::optional<NodeResponses> responses = relabeling_->relabel_node(samples, bag_.row_weights());
  if (!responses) return false;
  SplitScorer* scorer = criterion_->prepare_node(responses->samples, responses->row_weights);
  if (!scorer) return false;
  scorer->constraints = {
      .min_samples_leaf = parameters_.min_samples_leaf, .min_weight_leaf = min_weight_leaf, .bounds = node.bounds};

  splitter_->begin_node(*responses, node.begin, *scorer, random_);
  search_columns(samples.size());
  if (!splitter_->has_split()) return false;
  split.impurity_decrease = scorer->compute_impurity_decrease(splitter_->get_best_gain()) / tree_weight_;
  if (split.impurity_decrease < parameters_.min_impurity_decrease * kToleranceFactor) return false;

  Partition partition = splitter_->compute_partition();
  partition_samples(node, partition);
  split.parent = node;
  split.node = partition.node;
  split.categories = std::move(partition.categories);
  initialize_children(split, partition.n_left);
  if (partition.is_swapped) std::swap(split.left, split.right);
  return true;
}

void TreeBuilder::search_columns(size_t n_samples) {
  const size_t n_available = parameters_.max_tree_features;
  // All columns that separate two samples have the same gain, so the first one drawn is sufficient.
  const bool are_all_tied =
      n_samples == 2 && parameters_.monotonic_cst.empty() && parameters_.splitter == SplitterKind::kBest;
  size_t n_drawn = are_all_tied ? 0 : parameters_.max_features;
  if (n_drawn > 0) splitter_->search_columns(draw_columns(0, n_drawn, n_available));
  // As in scikit-learn, constant columns count as drawn, but the search continues until a column is not constant.
  while (!splitter_->has_nonconstant_column() && n_drawn < n_available) {
    const size_t count =
        std::min({splitter_->get_column_batch_size(), n_available - n_drawn, std::max<size_t>(n_available / 2, 1)});
    splitter_->search_first_nonconstant(draw_columns(n_drawn, count, n_available));
    n_drawn += count;
  }
}

// A stable partition without branches.
inline void TreeBuilder::partition_samples(const PendingNode& node, const Partition& partition) {
  const Samples samples = get_samples(node);
  Sample* output = get_child_buffer(node);
  const uint32_t* ranks = partition.ranks;
  const uint32_t max_left_rank = partition.max_left_rank;
  size_t left = 0;
  size_t right = partition.n_left;
  for (size_t i = 0; i < samples.size(); ++i) {
    const size_t goes_left = ranks[i] <= max_left_rank;
    const size_t destination = right ^ ((left ^ right) & (0 - goes_left));
    output[destination] = samples[i];
    left += goes_left;
    right += 1 - goes_left;
  }
}

void TreeBuilder::initialize_children(PendingSplit& split, uint32_t n_left) {
  const PendingNode& parent = split.parent;
  const uint32_t middle = parent.begin + n_left;
  split.left = {.index = 0, .begin = parent.begin, .end = middle, .depth = parent.depth + 1, .bounds = parent.bounds};
  split.right = {.index = 0, .begin = middle, .end = parent.end, .depth = parent.depth + 1, .bounds = parent.bounds};
  if (!parameters_.monotonic_cst.empty()) constrain_children(split, parameters_.monotonic_cst[split.node.column]);
}

// The midpoint of the children's values separates the values in their subtrees.
void TreeBuilder::constrain_children(PendingSplit& split, int direction) {
  // A split of missing from present values does not order any two values of the column.
  if (direction == 0 || split.node.threshold == kMaxPresentKey) return;
  Node left{};
  Node right{};
  leaf_estimator_->estimate_leaf(get_samples(split.left), bag_.row_weights(), left, tree_);
  leaf_estimator_->estimate_leaf(get_samples(split.right), bag_.row_weights(), right, tree_);
  const ValueBounds& bounds = split.parent.bounds;
  const double midpoint = std::clamp(left.value() / 2 + right.value() / 2, bounds.lower, bounds.upper);
  PendingNode& lower_child = direction > 0 ? split.left : split.right;
  PendingNode& upper_child = direction > 0 ? split.right : split.left;
  lower_child.bounds.upper = midpoint;
  upper_child.bounds.lower = midpoint;
}

// Adds the split to the tree, or defers it until pruning.
void TreeBuilder::commit_split(PendingSplit& split) {
  if (!is_pruned()) return add_split(split);
  split.left.index = static_cast<uint32_t>(2 * unpruned_splits_.size() + 1);
  split.right.index = split.left.index + 1;
  unpruned_splits_.push_back(split);
}

// Adds the leaf to the tree, or defers it until pruning.
void TreeBuilder::commit_leaf(const PendingNode& node) {
  if (!is_pruned()) return add_leaf(node);
  // With every leaf's samples in both buffers, any node that pruning makes a leaf has its samples in its range.
  std::ranges::copy(get_samples(node), get_child_buffer(node));
}

void TreeBuilder::add_split(PendingSplit& split) {
  split.left.index = static_cast<uint32_t>(tree_.nodes.size());
  split.right.index = split.left.index + 1;
  Node& node = tree_.nodes[split.parent.index];
  node = split.node;
  node.link |= split.left.index - split.parent.index;
  if (node.link & Node::kCategoryList) {
    const size_t end = tree_.categories.size() + split.categories.size();
    if (end > UINT32_MAX) throw std::length_error("A tree's splits list 2^32 or more categories.");
    node.set_range(tree_.categories.size(), end);
    tree_.categories.insert(tree_.categories.end(), split.categories.begin(), split.categories.end());
  }
  impurity_decreases_[node.column] += split.impurity_decrease;
  tree_.nodes.emplace_back();
  tree_.nodes.emplace_back();
}

void TreeBuilder::add_leaf(const PendingNode& node) {
  Node& leaf = tree_.nodes[node.index];
  leaf = {.threshold = 0, .column = static_cast<uint32_t>(columns_.size()), .link = 0};
  leaf_estimator_->estimate_leaf(get_samples(node), bag_.row_weights(), leaf, tree_);
  if (!parameters_.monotonic_cst.empty()) {
    leaf.set_value(std::clamp(leaf.value(), node.bounds.lower, node.bounds.upper));
  }
}

// Minimal cost-complexity pruning: a split is retained if its optimally pruned subtree decreases the impurity by more
// than ccp_alpha for each leaf that it adds.
void TreeBuilder::prune_tree(const PendingNode& root) {
  std::vector<double> net_decreases(2 * unpruned_splits_.size() + 1);
  std::vector<PendingSplit*> retained_splits(net_decreases.size());
  for (auto split = unpruned_splits_.rbegin(); split != unpruned_splits_.rend(); ++split) {
    const double net_decrease = split->impurity_decrease - parameters_.ccp_alpha + net_decreases[split->left.index] +
                                net_decreases[split->right.index];
    if (net_decrease > 0) {
      net_decreases[split->parent.index] = net_decrease;
      retained_splits[split->parent.index] = &*split;
    }
  }
  std::vector<std::pair<PendingNode, PendingSplit*>> stack{{root, retained_splits[0]}};
  while (!stack.empty()) {
    const auto [node, split] = stack.back();
    stack.pop_back();
    if (!split) {
      add_leaf(node);
      continue;
    }
    PendingSplit* left_split = retained_splits[split->left.index];
    PendingSplit* right_split = retained_splits[split->right.index];
    split->parent = node;
    add_split(*split);
    stack.emplace_back(split->right, right_split);
    stack.emplace_back(split->left, left_split);
  }
}

// Also resets impurity_decreases_ for the next tree.
void TreeBuilder::store_importances() {
  const double total = std::accumulate(impurity_decreases_.begin(), impurity_decreases_.end(), 0.0);
  tree_.columns.clear();
  tree_.importances.clear();
  for (uint32_t column = 0; column < impurity_decreases_.size(); ++column) {
    if (impurity_decreases_[column] == 0) continue;
    tree_.columns.push_back(column);
    tree_.importances.push_back(impurity_decreases_[column] / total);
    impurity_decreases_[column] = 0;
  }
}

}  // namespace hedgerow::forest
