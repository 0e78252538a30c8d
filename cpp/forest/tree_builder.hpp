// One thread's workspace for building trees. A tree depends on its index, and not on the trees built before it.
#pragma once

#include <memory>
#include <vector>

#include "forest/fit.hpp"
#include "forest/sampling/bag.hpp"
#include "forest/splitters/splitter.hpp"

namespace hedgerow::forest {

class TreeBuilder {
 public:
  TreeBuilder(const FitContext& context, const SplitterFactory& create_splitter);

  // The result is valid until the next call.
  const Tree& build_tree(size_t tree_index);

 private:
  // A node that is not yet a split or a leaf. Its samples are [begin, end) of the buffer for its depth's parity, and
  // its children's are in the same range of the other buffer.
  struct PendingNode {
    uint32_t index;
    uint32_t begin;
    uint32_t end;
    uint32_t depth;
    ValueBounds bounds;
  };
  // A node whose samples are partitioned, but whose children are not yet in the tree.
  struct PendingSplit {
    PendingNode parent;
    PendingNode left;
    PendingNode right;
    Node node;
    double impurity_decrease;
    std::vector<uint32_t> categories;
  };

  Samples get_samples(const PendingNode& node) const {
    return {sample_buffers_[node.depth % 2].data() + node.begin, node.end - node.begin};
  }
  Sample* get_child_buffer(const PendingNode& node) const {
    return sample_buffers_[(node.depth + 1) % 2].data() + node.begin;
  }
  bool is_pruned() const { return parameters_.ccp_alpha != 0; }

  PendingNode create_root(Bag::Role role);
  std::span<const uint32_t> draw_columns(size_t first, size_t count, size_t n_available);

  void build_depth_first(const PendingNode& root);
  void build_best_first(const PendingNode& root);
  bool find_split(const PendingNode& node, PendingSplit& split);
  void search_columns(size_t n_samples);
  void partition_samples(const PendingNode& node, const Partition& partition);
  void initialize_children(PendingSplit& split, uint32_t n_left);
  void constrain_children(PendingSplit& split, int direction);
  void commit_split(PendingSplit& split);
  void commit_leaf(const PendingNode& node);
  void add_split(PendingSplit& split);
  void add_leaf(const PendingNode& node);
  void prune_tree(const PendingNode& root);
  void estimate_honest_leaves();  // in honesty.cpp
  void store_importances();

  const FitContext& context_;
  const TreeParameters& parameters_;
  std::unique_ptr<Splitter> splitter_;
  std::unique_ptr<RelabelingStrategy> relabeling_;
  std::unique_ptr<SplitCriterion> criterion_;
  std::unique_ptr<LeafEstimator> leaf_estimator_;
  Random random_{0, 0};
  double tree_weight_ = 0;
  std::vector<uint32_t> columns_;           // a permutation, which starts with the tree's columns
  std::vector<double> impurity_decreases_;  // by column
  Bag bag_;
  Buffer<Sample> sample_buffers_[2];
  std::vector<PendingNode> stack_;
  std::vector<PendingSplit> unpruned_splits_;  // if the tree is to be pruned: all its splits, parents first
  Tree tree_;
};

}  // namespace hedgerow::forest
