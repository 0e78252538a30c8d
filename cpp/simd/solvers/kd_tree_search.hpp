// Nearest-neighbor and farthest-point searches, each by one depth-first traversal of a k-d tree.
#pragma once

#include <bit>
#include <cstring>

#include "simd/batch.hpp"
#include "simd/solvers.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

constexpr double kMinSquaredDistance = 1e-300;  // keeps the key for a distance of 0 from being subnormal
constexpr uint64_t kIdMask = 0xFFFFFFFF;

// Private to this instruction set, unlike std::max and std::min: see simd/dispatch.hpp.
XSIMD_INLINE double scalar_max(double a, double b) { return a > b ? a : b; }
XSIMD_INLINE double scalar_min(double a, double b) { return a < b ? a : b; }

XSIMD_INLINE DoubleBatch encode_keys(DoubleBatch squared_distances, UInt64Batch ids) {
  return xsimd::bitwise_cast<double>((xsimd::bitwise_cast<uint64_t>(squared_distances) & UInt64Batch(~kIdMask)) | ids);
}

// A Visitor has:
//   get_bound(node): the squared distance beyond which the node is pruned.
//   visit_points(slot, squared_distances, ids): called for each vector of a leaf's points.
//   finish_node(node): called after the node's subtree.
template <class Visitor>
struct KdTraversal {
  const KdTreeView& tree;
  const double* point;
  double* axis_distances;  // each axis's contribution to the squared distance to the current node's box
  Visitor& visitor;
  // In many dimensions an exact search scans most of the tree. After this many leaves, pruning becomes approximate.
  double leaf_budget;
  double n_leaves_scanned = 0;
  double pruning_factor = 1;
  double pruning_offset = 0;  // lets the approximate search also prune duplicates of the point

  void run() {
    for (size_t axis = 0; axis < tree.n_axes; ++axis) axis_distances[axis] = 0;
    visit_node(1, 0);
  }

  void visit_node(size_t node, double squared_distance) {
    if (node >= tree.n_leaves) return scan_leaf(node);
    const KdSplit split = tree.splits[node];
    const double x = point[split.axis];
    const double parent_axis_distance = axis_distances[split.axis];
    const double distances[2] = {scalar_max(x - split.left_max, 0), scalar_max(split.right_min - x, 0)};
    const size_t near_side = distances[1] < distances[0];
    for (size_t is_far = 0; is_far < 2; ++is_far) {
      const size_t side = near_side ^ is_far;
      const double clamped = scalar_min(distances[side] * distances[side], tree.max_squared_distances[split.axis]);
      const double axis_distance = scalar_max(parent_axis_distance, clamped);
      const double child_distance = squared_distance + (axis_distance - parent_axis_distance);
      if ((child_distance + pruning_offset) * pruning_factor > visitor.get_bound(2 * node + side)) continue;
      axis_distances[split.axis] = axis_distance;
      visit_node(2 * node + side, child_distance);
    }
    axis_distances[split.axis] = parent_axis_distance;
    visitor.finish_node(node);
  }

  void scan_leaf(size_t node) {
    const size_t capacity = tree.leaf_capacity;
    const size_t first_slot = (node - tree.n_leaves) * capacity;
    const double* leaf = tree.leaves + first_slot * (tree.n_axes + 1);
    for (size_t i = 0; i < capacity; i += DoubleBatch::size) {
      DoubleBatch squared_distances(kMinSquaredDistance);
      for (size_t axis = 0; axis < tree.n_axes; ++axis) {
        const DoubleBatch difference = DoubleBatch::load_aligned(leaf + (axis + 1) * capacity + i) - point[axis];
        squared_distances += xsimd::min(difference * difference, DoubleBatch(tree.max_squared_distances[axis]));
      }
      const UInt64Batch ids = xsimd::bitwise_cast<uint64_t>(DoubleBatch::load_aligned(leaf + i));
      visitor.visit_points(first_slot + i, squared_distances, ids);
    }
    visitor.finish_node(node);
    ++n_leaves_scanned;
    if (n_leaves_scanned > leaf_budget) {
      pruning_factor = n_leaves_scanned / leaf_budget;
      pruning_offset = 2 * kMinSquaredDistance;
    }
  }
};

struct NearestNeighborVisitor {
  NeighborQuery query;
  double* keys;

  double get_bound(size_t) const { return keys[query.n_neighbors]; }
  void finish_node(size_t) const {}

  void visit_points(size_t, DoubleBatch squared_distances, UInt64Batch ids) const {
    const DoubleBatch candidates = encode_keys(squared_distances, ids);
    const auto is_allowed = (ids < UInt64Batch(query.id_limit)) & (ids != UInt64Batch(query.excluded_id));
    uint64_t lane_mask = is_allowed.mask() & ((candidates < get_bound(0)) & (candidates > query.min_key)).mask();
    if (lane_mask == 0) return;
    alignas(64) double lane_keys[DoubleBatch::size];
    candidates.store_aligned(lane_keys);
    for (; lane_mask != 0; lane_mask &= lane_mask - 1) insert_key(lane_keys[std::countr_zero(lane_mask)]);
  }

  // In a sorted list, each entry becomes the median of itself, its predecessor and the new key.
  void insert_key(double key) const {
    DoubleBatch previous(0);
    for (size_t i = 1; i <= query.n_neighbors; i += DoubleBatch::size) {
      const DoubleBatch current = DoubleBatch::load_unaligned(keys + i);
      xsimd::min(xsimd::max(shift_lanes(previous, current), DoubleBatch(key)), current).store_unaligned(keys + i);
      previous = current;
    }
  }

  // The last lane of `previous`, and then all but the last lane of `current`.
  static XSIMD_INLINE DoubleBatch shift_lanes(DoubleBatch previous, DoubleBatch current) {
    struct LaneIndices {
      static constexpr uint64_t get(size_t lane, size_t size) { return lane + size - 1; }
    };
    return xsimd::shuffle(previous, current, xsimd::make_batch_constant<uint64_t, LaneIndices>());
  }
};

void find_nearest(const KdTreeView& tree, const double* point, const NeighborQuery& query, double* keys,
                  double* scratch) {
  for (size_t i = 0; i <= query.n_neighbors + DoubleBatch::size; ++i) keys[i] = HUGE_VAL;
  NearestNeighborVisitor visitor{query, keys};
  const double leaf_budget = 128.0 + 2.0 * query.n_neighbors;  // heuristic; the graphs of stored models depend on it
  KdTraversal<NearestNeighborVisitor>{tree, point, scratch, visitor, leaf_budget}.run();
}

// Updates each point's distance to the selected set, after a point is added to that set.
struct MaximinVisitor {
  const KdTreeView& tree;
  double* slot_keys;
  double* node_max_keys;

  double get_bound(size_t node) const { return node_max_keys[node]; }

  void visit_points(size_t slot, DoubleBatch squared_distances, UInt64Batch) const {
    const DoubleBatch old_keys = DoubleBatch::load_aligned(slot_keys + slot);
    const UInt64Batch slots = xsimd::bitwise_cast<uint64_t>(old_keys) & UInt64Batch(kIdMask);
    xsimd::min(old_keys, encode_keys(squared_distances, slots)).store_aligned(slot_keys + slot);
  }

  void finish_node(size_t node) const {
    if (node < tree.n_leaves) {
      node_max_keys[node] = scalar_max(node_max_keys[2 * node], node_max_keys[2 * node + 1]);
      return;
    }
    const double* leaf_keys = slot_keys + (node - tree.n_leaves) * tree.leaf_capacity;
    DoubleBatch max_keys(0);
    for (size_t i = 0; i < tree.leaf_capacity; i += DoubleBatch::size) {
      max_keys = xsimd::max(max_keys, DoubleBatch::load_aligned(leaf_keys + i));
    }
    node_max_keys[node] = xsimd::reduce_max(max_keys);
  }
};

size_t select_farthest(const KdTreeView& tree, double* slot_keys, double* node_max_keys, double* scratch) {
  constexpr double kLeafBudget = 32;  // heuristic; the graphs of stored models depend on it
  uint64_t root_key;
  std::memcpy(&root_key, &node_max_keys[1], sizeof root_key);
  const size_t slot = root_key & kIdMask;
  const size_t leaf = slot / tree.leaf_capacity;
  double* point = scratch + tree.n_axes;
  for (size_t axis = 0; axis < tree.n_axes; ++axis) {
    point[axis] = tree.leaves[(leaf * tree.n_axes + axis + 1) * tree.leaf_capacity + slot];
  }
  slot_keys[slot] = 0;
  MaximinVisitor visitor{tree, slot_keys, node_max_keys};
  KdTraversal<MaximinVisitor>{tree, point, scratch, visitor, kLeafBudget}.run();
  // Among many duplicate points, the traversal may have pruned this leaf.
  for (size_t node = tree.n_leaves + leaf; node > 0; node /= 2) visitor.finish_node(node);
  return slot;
}

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
