#include "gp/neighbors/kd_tree.hpp"

#include <bit>

#include "gp/neighbors/introselect.hpp"

namespace hedgerow::gp {
namespace {

// Heuristics. The neighbor graphs of stored models depend on the first two.
constexpr size_t kMaxLeafSize = 32;
constexpr size_t kWidthSampleSize = 24;  // the points from which a node's extent is estimated
constexpr size_t kMaxTasksPerDepth = 64;
constexpr size_t kLeavesPerTask = 256;
constexpr size_t kPointsPerCancellationCheck = 256;
constexpr double kNanosecondsPerPoint = 10;

// See "key" in simd/solvers.hpp.
double encode_key(double squared_distance, uint64_t id) {
  return std::bit_cast<double>(std::bit_cast<uint64_t>(squared_distance) >> 32 << 32 | id);
}

uint32_t decode_id(double key) { return static_cast<uint32_t>(std::bit_cast<uint64_t>(key)); }

}  // namespace

KdTree::KdTree(const NeighborMetric& metric, const double* coordinates, size_t n_points, Runner& runner)
    : ids_(n_points),
      n_leaves_(std::bit_ceil(ceil_div(n_points, kMaxLeafSize))),
      leaf_capacity_(ceil_div(n_points, n_leaves_ * simd::kVectorPadding) * simd::kVectorPadding),
      splits_(n_leaves_),
      leaves_(n_leaves_ * leaf_capacity_ * (metric.axes.size() + 1)) {
  for (const MetricAxis& axis : metric.axes) max_squared_distances_.push_back(axis.max_squared_distance);
  const Buffer<Item> items(n_points);
  for (uint32_t i = 0; i < n_points; ++i) items[i].id = i;
  // Each depth has the nodes [n_nodes, 2 n_nodes).
  for (size_t n_nodes = 1; n_nodes < n_leaves_; n_nodes *= 2) {
    const size_t nodes_per_task = 1 + n_nodes / kMaxTasksPerDepth;
    const double nanoseconds_per_node = kNanosecondsPerPoint * n_points / n_nodes;
    runner.for_each_chunk(n_nodes, nodes_per_task, nanoseconds_per_node, [&](size_t first, size_t count, size_t) {
      for (size_t i = first; i < first + count; ++i) {
        split_node(n_nodes + i, n_leaves_ / n_nodes, coordinates, items.span());
      }
    });
  }
  for (size_t i = 0; i < n_points; ++i) ids_[i] = items[i].id;
  write_leaf_ids();
  const double nanoseconds_per_leaf = kNanosecondsPerPoint * leaf_capacity_;
  runner.for_each_chunk(n_leaves_, kLeavesPerTask, nanoseconds_per_leaf, [&](size_t first, size_t count, size_t) {
    for (size_t leaf = first; leaf < first + count; ++leaf) write_leaf_coordinates(leaf, coordinates);
  });
}

uint32_t KdTree::find_widest_axis(std::span<const Item> items, const double* coordinates) const {
  constexpr double kMaxSquaredWidth = 1e38;  // finite as a float
  const size_t axis_count = n_axes();
  const size_t step = 1 + items.size() / kWidthSampleSize;
  uint32_t widest_axis = 0;
  double max_squared_width = 0;
  for (uint32_t axis = 0; axis < axis_count; ++axis) {
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t i = 0; i < items.size(); i += step) {
      const double x = coordinates[items[i].id * axis_count + axis];
      low = std::min(low, x);
      high = std::max(high, x);
    }
    // Rounded to a float, so that a change of units does not break a tie differently.
    const double squared_width =
        static_cast<float>(std::min({(high - low) * (high - low), max_squared_distances_[axis], kMaxSquaredWidth}));
    if (squared_width > max_squared_width) {
      max_squared_width = squared_width;
      widest_axis = axis;
    }
  }
  return widest_axis;
}

// Splits at the median of the widest axis.
void KdTree::split_node(size_t node, size_t n_subtree_leaves, const double* coordinates, std::span<Item> items) {
  const size_t first_leaf = node * n_subtree_leaves - n_leaves_;
  Item* begin = items.data() + get_leaf_start(first_leaf);
  Item* middle = items.data() + get_leaf_start(first_leaf + n_subtree_leaves / 2);
  Item* end = items.data() + get_leaf_start(first_leaf + n_subtree_leaves);
  const std::span node_items(begin, end);
  const uint32_t axis = find_widest_axis(node_items, coordinates);
  const size_t axis_count = n_axes();
  for (Item& item : node_items) item.key = coordinates[item.id * axis_count + axis];
  select_nth(begin, middle, end);
  const double left_max = std::ranges::max_element(begin, middle, {}, &Item::key)->key;
  splits_[node] = {.left_max = left_max, .right_min = middle->key, .axis = axis};
}

void KdTree::write_leaf_ids() {
  for (size_t leaf = 0; leaf < n_leaves_; ++leaf) {
    const size_t start = get_leaf_start(leaf);
    const size_t leaf_size = get_leaf_size(leaf);
    for (size_t slot = 0; slot < leaf_capacity_; ++slot) {
      get_leaf_data(leaf)[slot] = encode_key(0, slot < leaf_size ? ids_[start + slot] : simd::kNoPoint);
    }
  }
}

// Unused slots get the coordinates of the following points, so that their distances are finite.
void KdTree::write_leaf_coordinates(size_t leaf, const double* coordinates) {
  const size_t start = get_leaf_start(leaf);
  double* data = get_leaf_data(leaf);
  for (size_t slot = 0; slot < leaf_capacity_; ++slot) {
    const double* point = coordinates + ids_[std::min(start + slot, size() - 1)] * n_axes();
    for (size_t axis = 0; axis < n_axes(); ++axis) data[(axis + 1) * leaf_capacity_ + slot] = point[axis];
  }
}

void KdTree::remap_ids(std::span<const uint32_t> new_ids) {
  for (uint32_t& id : ids_) id = new_ids[id];
  write_leaf_ids();
}

simd::KdTreeView KdTree::get_view() const {
  return {.splits = splits_.data(),
          .leaves = leaves_.data(),
          .max_squared_distances = max_squared_distances_.data(),
          .n_leaves = n_leaves_,
          .leaf_capacity = leaf_capacity_,
          .n_axes = n_axes()};
}

void KdTree::find_nearest(const simd::NeighborQuery& query, NeighborSearch& search) const {
  search.ids.clear();
  if (query.n_neighbors == 0) return;
  search.keys.resize(query.n_neighbors + 1 + simd::kVectorPadding);
  simd::get_instruction_set().solvers.find_nearest(get_view(), search.point.data(), query, search.keys.data(),
                                                   search.scratch.data());
  for (const double key : std::span(search.keys).subspan(1, query.n_neighbors)) {
    if (!std::isfinite(key)) continue;
    search.ids.push_back(decode_id(key));
    search.farthest_key = key;
  }
}

std::vector<uint32_t> KdTree::compute_maximin_ordering(Runner& runner) const {
  constexpr double kInitialSquaredDistance = 1e300;
  const Buffer<double> slot_keys(n_leaves_ * leaf_capacity_);
  std::vector<double> node_max_keys(2 * n_leaves_);
  for (size_t leaf = 0; leaf < n_leaves_; ++leaf) {
    const size_t first_slot = leaf * leaf_capacity_;
    const size_t leaf_size = get_leaf_size(leaf);
    for (size_t i = 0; i < leaf_capacity_; ++i) {
      slot_keys[first_slot + i] = i < leaf_size ? encode_key(kInitialSquaredDistance, first_slot + i) : 0;
    }
    node_max_keys[n_leaves_ + leaf] = slot_keys[first_slot + leaf_size - 1];
  }
  for (size_t node = n_leaves_ - 1; node > 0; --node) node_max_keys[node] = node_max_keys[2 * node + 1];

  const simd::SolverKernels& kernels = simd::get_instruction_set().solvers;
  const simd::KdTreeView view = get_view();
  std::vector<double> scratch(2 * n_axes());
  std::vector<uint32_t> ordering(size());
  for (size_t rank = 0; rank < size(); ++rank) {
    if (rank % kPointsPerCancellationCheck == 0) runner.check_cancelled();
    const size_t slot = kernels.select_farthest(view, slot_keys.data(), node_max_keys.data(), scratch.data());
    ordering[rank] = ids_[get_leaf_start(slot / leaf_capacity_) + slot % leaf_capacity_];
  }
  return ordering;
}

}  // namespace hedgerow::gp
