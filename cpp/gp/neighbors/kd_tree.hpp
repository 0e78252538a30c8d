// A balanced k-d tree, whose points have ids from 0.
#pragma once

#include <span>
#include <vector>

#include "gp/neighbors/metric.hpp"
#include "simd/solvers.hpp"
#include "support/runner.hpp"

namespace hedgerow::gp {

// One thread's workspace, and the result of its last search.
struct NeighborSearch {
  explicit NeighborSearch(const NeighborMetric& metric) : point(metric.axes.size()), scratch(metric.axes.size()) {}

  std::vector<double> point;  // the embedded query
  std::vector<double> scratch;
  std::vector<double> keys;
  std::vector<uint32_t> ids;  // nearest first
  double farthest_key = 0;    // of the last search that found a point
};

class KdTree {
 public:
  // Indexes the first `n_points` rows of the row-major `coordinates`.
  KdTree(const NeighborMetric& metric, const double* coordinates, size_t n_points, Runner& runner);

  size_t size() const { return ids_.size(); }
  // In the order of the leaves, so that nearby points are adjacent.
  std::span<const uint32_t> ids() const { return ids_; }

  // Finds the neighbors of `search.point`.
  void find_nearest(const simd::NeighborQuery& query, NeighborSearch& search) const;
  // Returns the ids in an order where each point is the farthest from those before it.
  std::vector<uint32_t> compute_maximin_ordering(Runner& runner) const;
  // Replaces each id by new_ids[id].
  void remap_ids(std::span<const uint32_t> new_ids);

 private:
  struct Item {
    double key;  // the coordinate along the axis of the current split
    uint32_t id;
  };

  size_t n_axes() const { return max_squared_distances_.size(); }
  size_t get_leaf_start(size_t leaf) const { return leaf * size() / n_leaves_; }  // an index in `ids_`
  size_t get_leaf_size(size_t leaf) const { return get_leaf_start(leaf + 1) - get_leaf_start(leaf); }
  double* get_leaf_data(size_t leaf) const { return &leaves_[leaf * leaf_capacity_ * (n_axes() + 1)]; }
  simd::KdTreeView get_view() const;

  uint32_t find_widest_axis(std::span<const Item> items, const double* coordinates) const;
  void split_node(size_t node, size_t n_subtree_leaves, const double* coordinates, std::span<Item> items);
  void write_leaf_ids();
  void write_leaf_coordinates(size_t leaf, const double* coordinates);

  std::vector<double> max_squared_distances_;
  std::vector<uint32_t> ids_;
  size_t n_leaves_;
  size_t leaf_capacity_;
  std::vector<simd::KdSplit> splits_;
  Buffer<double> leaves_;
};

}  // namespace hedgerow::gp
