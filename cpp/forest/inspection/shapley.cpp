// On the path to a leaf of value v, let a_j be 1 if the query satisfies every split on column j and 0 otherwise, and
// let b_j be the fraction of the training weight that does. With f_j(t) = a_j t + b_j (1 - t), the leaf contributes
//
//     v (a_i - b_i) * the integral over (0, 1) of the product over j != i of f_j(t) dt
//
// to column i. That is the integral of v F g_i, where F is the product over all j and g_i = (a_i - b_i) / f_i. Each
// edge changes one f_j, so F is propagated down the tree at the quadrature points. The edge's change in g_j multiplies
// the sum of v F over the leaves below it, which is the increase of a running sum between entering and leaving the
// edge. F is positive and sums to 1 over a tree's leaves, so no term grows with depth, unlike those of TreeSHAP.
#include "forest/inspection/shapley.hpp"

#include "forest/prediction/leaf_reader.hpp"
#include "forest/prediction/traversal.hpp"
#include "simd/dispatch.hpp"
#include "simd/ensemble.hpp"

namespace hedgerow::forest {
namespace {

using simd::kDivergedEarlier;
using simd::kDivergesHere;
using simd::kOnPath;

// Calls enter(node, parent, depth) and later leave(node, parent, depth) for every node except the root.
template <class Enter, class Leave>
void visit_depth_first(const Tree& tree, Enter enter, Leave leave) {
  constexpr uint32_t kNoNode = 0;  // the root is never a child
  const auto get_left_child = [&](uint32_t node) { return static_cast<uint32_t>(tree.get_left_child(node)); };
  std::vector<uint32_t> path{0};
  uint32_t next = get_left_child(0);
  while (next != kNoNode) {
    enter(next, path.back(), path.size());
    path.push_back(next);
    if (!tree.nodes[next].is_leaf()) {
      next = get_left_child(next);
      continue;
    }
    next = kNoNode;
    while (next == kNoNode && path.size() > 1) {
      const uint32_t node = path.back();
      path.pop_back();
      leave(node, path.back(), path.size());
      if (node == get_left_child(path.back())) next = node + 1;
    }
  }
}

struct PathMaxima {
  size_t depth = 0;
  size_t n_columns = 0;
};

PathMaxima find_path_maxima(const Tree& tree, size_t n_columns) {
  std::vector<uint32_t> split_counts(n_columns);  // on the current path
  size_t n_path_columns = 0;
  PathMaxima maxima;
  const auto enter = [&](uint32_t, uint32_t parent, size_t depth) {
    uint32_t& count = split_counts[tree.nodes[parent].column];
    n_path_columns += count == 0;
    ++count;
    maxima.n_columns = std::max(maxima.n_columns, n_path_columns);
    maxima.depth = std::max(maxima.depth, depth);
  };
  const auto leave = [&](uint32_t, uint32_t parent, size_t) {
    uint32_t& count = split_counts[tree.nodes[parent].column];
    --count;
    n_path_columns -= count == 0;
  };
  visit_depth_first(tree, enter, leave);
  return maxima;
}

std::vector<double> compute_tree_means(const Tree& tree, const Outputs& outputs, std::span<const double> node_weights) {
  const LeafReader reader(outputs);
  std::vector<double> means(reader.n_stored_channels());
  // Real values are summed relative to the first leaf's, so that the mean of equal leaves is exact.
  std::vector<double> origins(means.size(), outputs.is_classification() ? 0 : NAN);
  for (size_t node = 0; node < tree.nodes.size(); ++node) {
    if (!tree.nodes[node].is_leaf()) continue;
    reader.for_each_value(tree, tree.nodes[node], [&](size_t channel, double value) {
      if (std::isnan(origins[channel])) origins[channel] = value;
      means[channel] += node_weights[node] / node_weights[0] * (value - origins[channel]);
    });
  }
  for (size_t channel = 0; channel < means.size(); ++channel) means[channel] += origins[channel];
  return means;
}

// One thread's workspace for a block of queries, one per lane. Arrays by depth describe the edges of the current path.
class ShapleyAccumulator {
 public:
  ShapleyAccumulator(const Forest& forest, const Quadrature& quadrature, size_t max_depth, size_t n_lanes)
      : forest_(forest),
        quadrature_(quadrature),
        reader_(forest.outputs),
        n_channels_(reader_.n_stored_channels()),
        n_points_(quadrature.points.size()),
        n_lanes_(n_lanes),
        grid_size_(n_points_ * n_lanes),
        keys_(forest),
        last_depth_of_column_(forest.n_columns()),
        is_column_active_(forest.n_columns()),
        edges_(max_depth + 1),
        point_values_(kPointArrayCount * n_points_ * (max_depth + 1)),
        product_ratios_(2 * n_points_),
        states_(n_lanes * (max_depth + 1)),
        products_(grid_size_ * (max_depth + 1)),
        running_sums_(grid_size_ * n_channels_),
        values_(forest.n_columns() * n_channels_ * n_lanes) {
    // Depth 0 represents a column without a split on the path: a = b = f = 1.
    edges_[0].weight_fraction = 1;
    std::fill_n(get_point_values(0, kInverseF), n_points_, 1);
    std::fill_n(states_.data(), n_lanes, kOnPath);
    std::fill_n(products_.data(), grid_size_, 1);
    for (const double t : quadrature.points) off_path_g_.push_back(-1 / (1 - t));
  }

  void load_rows(const Table& table, size_t first_row, size_t n_rows) {
    n_rows_ = n_rows;
    keys_.load_rows(table, first_row, n_rows);
  }

  void add_tree(const Tree& tree, std::span<const double> node_weights, std::span<const double> tree_means) {
    compute_channel_masks(tree);
    std::ranges::fill(running_sums_.span(), 0);
    const auto enter = [&](uint32_t node, uint32_t parent, size_t depth) {
      const uint32_t column = tree.nodes[parent].column;
      push_edge(tree, node, parent, depth, node_weights[node] / node_weights[parent]);
      activate_column(column);
      integrate_edge(node, column, depth, -1);
      if (!tree.nodes[node].is_leaf()) return;
      reader_.for_each_value(tree, tree.nodes[node], [&](size_t channel, double value) {
        // A constant has Shapley values of zero, and would cost precision.
        const double centered = forest_.outputs.is_classification() ? value : value - tree_means[channel];
        kernels_.add_scaled(centered, &products_[depth * grid_size_], grid_size_, &running_sums_[channel * grid_size_]);
      });
    };
    const auto leave = [&](uint32_t node, uint32_t parent, size_t depth) {
      const uint32_t column = tree.nodes[parent].column;
      integrate_edge(node, column, depth, 1);
      last_depth_of_column_[column] = edges_[depth].previous_depth;
    };
    visit_depth_first(tree, enter, leave);
  }

  // Adds to `result` the contributions to the forest's mean of the trees added since the last call.
  void flush_values(double* result) {
    const size_t row_size = forest_.n_columns() * n_channels_;
    const auto n_trees = static_cast<double>(forest_.trees.size());
    for (const size_t column : active_columns_) {
      for (size_t index = column * n_channels_; index < (column + 1) * n_channels_; ++index) {
        for (size_t i = 0; i < n_rows_; ++i) result[i * row_size + index] += values_[index * n_lanes_ + i] / n_trees;
      }
      is_column_active_[column] = false;
    }
    active_columns_.clear();
  }

 private:
  static constexpr size_t kMaskBits = 64;

  // An edge's arrays with a value for each quadrature point.
  enum PointArray : size_t {
    kInverseF,         // 1 / f, for a query on the path
    kOnPathChange,     // the quadrature weight times the change in g, for a query on the path
    kDivergingChange,  // the same, for a query that diverges at this edge
    kPointArrayCount,
  };

  struct Edge {
    double weight_fraction;   // b
    uint32_t previous_depth;  // of the previous edge on the path that has the same column, or 0
  };

  double* get_point_values(size_t depth, PointArray array) const {
    return &point_values_[(kPointArrayCount * depth + array) * n_points_];
  }

  // Sets bit c of a node's mask if a leaf below it has a channel equal to c modulo 64. Most subtrees have few classes.
  void compute_channel_masks(const Tree& tree) {
    if (n_channels_ == 1) return channel_masks_.assign(tree.nodes.size(), 1);
    channel_masks_.assign(tree.nodes.size(), 0);
    for (size_t node = 0; node < tree.nodes.size(); ++node) {
      if (!tree.nodes[node].is_leaf()) continue;
      const auto set_bit = [&](size_t channel, double) { channel_masks_[node] |= uint64_t{1} << channel % kMaskBits; };
      reader_.for_each_value(tree, tree.nodes[node], set_bit);
    }
    for_each_split_bottom_up(tree, [&](size_t node, size_t left) {
      channel_masks_[node] = channel_masks_[left] | channel_masks_[left + 1];
    });
  }

  // The trees read few of a wide table's columns, so only those columns' values are initialized and flushed.
  void activate_column(uint32_t column) {
    if (is_column_active_[column]) return;
    is_column_active_[column] = true;
    active_columns_.push_back(column);
    std::fill_n(&values_[column * n_channels_ * n_lanes_], n_channels_ * n_lanes_, 0);
  }

  void push_edge(const Tree& tree, uint32_t node, uint32_t parent, size_t depth, double child_fraction) {
    const Node& split = tree.nodes[parent];
    const uint32_t previous_depth = std::exchange(last_depth_of_column_[split.column], static_cast<uint32_t>(depth));
    const double previous_b = edges_[previous_depth].weight_fraction;
    const double b = previous_b * child_fraction;
    edges_[depth] = {.weight_fraction = b, .previous_depth = previous_depth};
    update_states(tree, split, /*is_right_edge=*/node != tree.get_left_child(parent), previous_depth, depth);

    const double* previous_inverse_f = get_point_values(previous_depth, kInverseF);
    double* inverse_f = get_point_values(depth, kInverseF);
    double* on_path_change = get_point_values(depth, kOnPathChange);
    double* diverging_change = get_point_values(depth, kDivergingChange);
    double* on_path_ratio = product_ratios_.data();
    double* diverging_ratio = on_path_ratio + n_points_;
    for (size_t point = 0; point < n_points_; ++point) {
      const double t = quadrature_.points[point];
      const double f = t + b * (1 - t);
      const double previous_g = (1 - previous_b) * previous_inverse_f[point];
      inverse_f[point] = 1 / f;
      on_path_change[point] = quadrature_.weights[point] * ((1 - b) * inverse_f[point] - previous_g);
      diverging_change[point] = quadrature_.weights[point] * (off_path_g_[point] - previous_g);
      on_path_ratio[point] = f * previous_inverse_f[point];
      diverging_ratio[point] = b * (1 - t) * previous_inverse_f[point];
    }
    kernels_.scale_lanes(make_factors(depth, on_path_ratio, diverging_ratio), child_fraction,
                         &products_[(depth - 1) * grid_size_], &products_[depth * grid_size_]);
  }

  void update_states(const Tree& tree, const Node& split, bool is_right_edge, size_t previous_depth, size_t depth) {
    const double* previous_states = &states_[previous_depth * n_lanes_];
    double* states = &states_[depth * n_lanes_];
    if (is_right_edge) {  // `states` still holds the left edge's, in which kOnPath and kDivergesHere are swapped
      for (size_t i = 0; i < n_lanes_; ++i) {
        states[i] = previous_states[i] == kOnPath ? kOnPath + kDivergesHere - states[i] : kDivergedEarlier;
      }
      return;
    }
    static_assert(kOnPath - 1 == kDivergesHere);
    dispatch_mode(keys_.mode(), [&]<TraversalMode Mode>() {
      for (size_t i = 0; i < n_rows_; ++i) {
        states[i] = kOnPath - choose_side<Mode>(split, keys_.get_row(i)[split.column], &tree);
      }
    });
    std::fill(states + n_rows_, states + n_lanes_, kOnPath);
    for (size_t i = 0; i < n_lanes_; ++i) states[i] = previous_states[i] == kOnPath ? states[i] : kDivergedEarlier;
  }

  // Adds sign * the integral of (the edge's change in g) * (the running sum) to the column's values.
  void integrate_edge(uint32_t node, size_t column, size_t depth, double sign) {
    const simd::EdgeFactors factors =
        make_factors(depth, get_point_values(depth, kOnPathChange), get_point_values(depth, kDivergingChange));
    for (uint64_t mask = channel_masks_[node]; mask != 0; mask &= mask - 1) {
      for (size_t channel = std::countr_zero(mask); channel < n_channels_; channel += kMaskBits) {
        double* values = &values_[(column * n_channels_ + channel) * n_lanes_];
        kernels_.integrate_lanes(factors, sign, &running_sums_[channel * grid_size_], values);
      }
    }
  }

  simd::EdgeFactors make_factors(size_t depth, const double* on_path, const double* diverges_here) const {
    return {.states = &states_[depth * n_lanes_],
            .on_path = on_path,
            .diverges_here = diverges_here,
            .n_points = n_points_,
            .n_lanes = n_lanes_};
  }

  const simd::EnsembleKernels& kernels_ = simd::get_instruction_set().ensemble;
  const Forest& forest_;
  const Quadrature& quadrature_;
  LeafReader reader_;
  size_t n_channels_;
  size_t n_points_;
  size_t n_lanes_;
  size_t grid_size_;  // n_points * n_lanes
  size_t n_rows_ = 0;
  KeyBlock keys_;
  std::vector<uint32_t> last_depth_of_column_;  // of the last edge on the path that splits on it, or 0
  std::vector<uint8_t> is_column_active_;
  std::vector<uint32_t> active_columns_;
  std::vector<Edge> edges_;              // by depth
  std::vector<double> off_path_g_;       // g where a = 0, by point
  std::vector<uint64_t> channel_masks_;  // by node
  Buffer<double> point_values_;          // (depth, PointArray, point)
  Buffer<double> product_ratios_;        // (2, point): new f / previous f
  Buffer<double> states_;                // (depth, lane)
  Buffer<double> products_;              // (depth, point, lane): F
  Buffer<double> running_sums_;          // (channel, point, lane): the sum of v F over the leaves visited
  Buffer<double> values_;                // (column, channel, lane)
};

// Returns the number of queries in a block: a multiple of simd::kQueryLanes that divides the rows about evenly.
size_t choose_lane_count(size_t n_rows, size_t doubles_per_lane) {
  constexpr size_t kMaxWorkspaceDoubles = size_t{1} << 19;  // heuristic: 4 MiB for each thread
  constexpr size_t kMaxLanes = 64;
  const size_t max_lanes = std::clamp<size_t>(kMaxWorkspaceDoubles / doubles_per_lane, 1, kMaxLanes);
  const size_t rows_per_block = ceil_div(n_rows, ceil_div(n_rows, max_lanes));
  return ceil_div(rows_per_block, simd::kQueryLanes) * simd::kQueryLanes;
}

}  // namespace

TreeExplainer::TreeExplainer(const TrainingSet& training_set, Runner& runner)
    : forest(training_set.forest()),
      node_weights(compute_node_weights(training_set, runner)),
      tree_means(forest.trees.size()) {
  const size_t n_trees = forest.trees.size();
  std::vector<PathMaxima> tree_maxima(n_trees);
  runner.for_each(n_trees, 15.0 * n_trees * node_weights[0].size(), [&](size_t tree, size_t) {
    tree_means[tree] = compute_tree_means(forest.trees[tree], forest.outputs, node_weights[tree]);
    tree_maxima[tree] = find_path_maxima(forest.trees[tree], forest.n_columns());
  });
  for (const PathMaxima& maxima : tree_maxima) {
    max_depth = std::max(max_depth, maxima.depth);
    max_path_columns = std::max(max_path_columns, maxima.n_columns);
  }
}

void compute_shapley_values(const TreeExplainer& explainer, const Quadrature& quadrature, const Table& table,
                            double* result, Runner& runner) {
  // The trees are always summed in this many groups, so the bits are the same if each group runs on its own thread.
  constexpr size_t kTreeGroups = 8;
  constexpr size_t kMaxGroupResultSize = 1 << 20;  // heuristic: limits the memory for the groups' separate results

  const Forest& forest = explainer.forest;
  const size_t n_trees = forest.trees.size();
  const size_t n_rows = table.n_rows;
  const size_t n_channels = forest.outputs.n_stored_channels();
  const size_t row_size = forest.n_columns() * n_channels;
  const size_t result_size = n_rows * row_size;
  const size_t doubles_per_lane = (explainer.max_depth + n_channels) * quadrature.points.size() + 2 * row_size;
  const size_t n_lanes = choose_lane_count(n_rows, doubles_per_lane);
  const size_t n_blocks = ceil_div(n_rows, n_lanes);

  // With too few blocks to occupy the threads, each group of trees is a separate task.
  const double nanoseconds = (30.0 + 2.0 * n_rows) * n_trees * forest.trees[0].nodes.size();
  const bool splits_trees = n_blocks < 4 * runner.n_threads() &&
                            result_size < std::min<size_t>(kMaxGroupResultSize, nanoseconds / kTreeGroups);
  const size_t tasks_per_block = splits_trees ? kTreeGroups : 1;
  std::vector<double> group_results((tasks_per_block - 1) * result_size);  // the first group writes to `result`
  std::fill_n(result, result_size, 0);
  PerWorker<ShapleyAccumulator> accumulators(runner);
  runner.for_each(n_blocks * tasks_per_block, nanoseconds, [&](size_t task, size_t worker) {
    ShapleyAccumulator& accumulator = accumulators.get(worker, forest, quadrature, explainer.max_depth, n_lanes);
    const size_t first_row = task / tasks_per_block * n_lanes;
    const size_t first_group = task % tasks_per_block;
    double* destination = first_group == 0 ? result : &group_results[(first_group - 1) * result_size];
    accumulator.load_rows(table, first_row, std::min(n_lanes, n_rows - first_row));
    for (size_t group = first_group; group < kTreeGroups; group += tasks_per_block) {
      for (size_t tree = group * n_trees / kTreeGroups; tree < (group + 1) * n_trees / kTreeGroups; ++tree) {
        runner.check_cancelled();
        accumulator.add_tree(forest.trees[tree], explainer.node_weights[tree], explainer.tree_means[tree]);
      }
      accumulator.flush_values(destination + first_row * row_size);
    }
  });
  for (size_t offset = 0; offset < group_results.size(); offset += result_size) {
    for (size_t i = 0; i < result_size; ++i) result[i] += group_results[offset + i];
  }
}

}  // namespace hedgerow::forest
