// Each row traverses each tree once. Where a group's permuted values first send it to the other child, an alternative
// path starts at that child.
#include "forest/inspection/permutation.hpp"

#include "forest/prediction/leaf_reader.hpp"
#include "forest/prediction/traversal.hpp"

namespace hedgerow::forest {
namespace {

constexpr uint8_t kNoGroup = kMaxPermutationGroups;
constexpr size_t kMaxBlockKeys = 32768;  // heuristic: the original and the permuted block both stay in cache

// Paths advance in lockstep and without branches, so that their loads overlap. Finished paths are removed in a separate
// loop, because a store to an address that depends on a key would delay the loads after it.
class AlternativePaths {
 public:
  static constexpr size_t kMaxRows = 128;  // for each call of traverse_tree; a row's index must fit in a byte

  // group_of_column includes the sentinel column.
  AlternativePaths(const Forest& forest, std::span<const uint8_t> group_of_column, size_t n_groups)
      : original_keys_(forest),
        permuted_keys_(forest),
        group_of_column_(group_of_column.data()),
        row_size_(group_of_column.size()),
        key_offsets_(row_size_ * n_groups) {}

  void load_rows(const Table& table, const Table& permuted_table, size_t first_row, size_t n_rows) {
    original_keys_.load_rows(table, first_row, n_rows);
    permuted_keys_.load_rows(permuted_table, first_row, n_rows);
    const intptr_t byte_offset =
        reinterpret_cast<intptr_t>(permuted_keys_.get_row(0)) - reinterpret_cast<intptr_t>(original_keys_.get_row(0));
    const intptr_t permuted_offset = byte_offset / intptr_t{sizeof(Key)};
    if (permuted_offset == permuted_offset_) return;
    permuted_offset_ = permuted_offset;
    for (auto row = key_offsets_.begin(); row < key_offsets_.end(); row += row_size_)
      std::iota(row, row + row_size_, 0);
    for (size_t column = 0; column < row_size_; ++column) {
      const uint8_t group = group_of_column_[column];
      if (group != kNoGroup) key_offsets_[group * row_size_ + column] += permuted_offset;
    }
  }

  // Calls visit(row, group, original leaf, leaf with the group permuted) wherever the two leaves differ. Rows are
  // indices among the loaded rows, and row_mask is null to select all of them.
  template <class Visit>
  void traverse_tree(const Tree& tree, size_t first_row, size_t n_rows, const bool* row_mask, Visit visit) {
    size_t n_active = 0;
    for (size_t i = 0; i < n_rows; ++i) {
      nodes_[i] = tree.nodes.data();
      diverged_groups_[i] = uint64_t{1} << kNoGroup;
      rows_[i] = original_keys_.get_row(first_row + i);
      active_rows_[n_active] = static_cast<uint8_t>(i);
      n_active += !row_mask || row_mask[first_row + i];
    }
    size_t n_paths = 0;
    dispatch_mode(std::max(original_keys_.mode(), permuted_keys_.mode()), [&]<TraversalMode Mode>() {
      n_paths = traverse_original_paths<Mode>(tree, n_active);
      traverse_alternative_paths<Mode>(tree, n_paths);
    });
    for (const Path path : std::span(finished_paths_.data(), n_paths)) {
      visit(first_row + path.row(), path.group(), *nodes_[path.row()], tree.nodes[path.node()]);
    }
  }

 private:
  // An alternative path, packed into one word so that one store moves it.
  struct Path {
    uint64_t bits;

    static Path pack(uint64_t node, uint64_t row, uint64_t group) { return {node << 16 | row << 8 | group}; }
    size_t node() const { return bits >> 16; }
    uint8_t row() const { return static_cast<uint8_t>(bits >> 8); }
    uint8_t group() const { return static_cast<uint8_t>(bits); }
    void set_node(uint64_t node) { bits = node << 16 | (bits & 0xFFFF); }
  };

  // Moves nodes_ to the leaves. Writes the start of each alternative path to paths_, and returns their number.
  template <TraversalMode Mode>
  size_t traverse_original_paths(const Tree& tree, size_t n_active) {
    constexpr size_t kStepsPerRound = 3;  // heuristic: amortizes the removal of finished rows
    const intptr_t permuted_offset = permuted_offset_;
    const uint8_t* group_of_column = group_of_column_;
    const Node* root = tree.nodes.data();
    size_t n_paths = 0;
    while (n_active > 0) {
      Path candidates[kStepsPerRound * kMaxRows];  // 0 where a step starts no alternative path
      Path* candidates_end = candidates;
      for (size_t step = 0; step < kStepsPerRound; ++step) {
        for (const size_t i : std::span(active_rows_, n_active)) {
          const Node* node = nodes_[i];
          const uint32_t side = choose_side<Mode>(*node, rows_[i][node->column], &tree);
          const uint32_t permuted_side = choose_side<Mode>(*node, rows_[i][permuted_offset + node->column], &tree);
          const uint64_t group = group_of_column[node->column];
          const uint64_t diverges = (side ^ permuted_side) & ~(diverged_groups_[i] >> group) & 1;
          *candidates_end++ = {Path::pack(get_child(node, permuted_side) - root, i, group).bits & (0 - diverges)};
          nodes_[i] = get_child(node, side);
          diverged_groups_[i] |= diverges << group;
        }
      }
      Path* paths = paths_.data();
      for (const Path candidate : std::span(candidates, candidates_end)) {
        paths[n_paths] = candidate;
        n_paths += candidate.bits != 0;
      }
      size_t n_unfinished = 0;
      for (const uint8_t i : std::span(active_rows_, n_active)) {
        active_rows_[n_unfinished] = i;
        n_unfinished += !nodes_[i]->is_leaf();
      }
      n_active = n_unfinished;
    }
    return n_paths;
  }

  // Advances paths_ to their leaves, and moves them to finished_paths_.
  template <TraversalMode Mode>
  void traverse_alternative_paths(const Tree& tree, size_t n_active) {
    constexpr size_t kStepsPerRound = 5;  // heuristic: amortizes the removal of finished paths
    const Node* root = tree.nodes.data();
    Path* paths = paths_.data();
    Path* finished_end = finished_paths_.data();
    while (n_active > 0) {
      std::fill_n(paths + n_active, kInterleavedPaths, paths[0]);
      for (Path* batch = paths; batch < paths + n_active; batch += kInterleavedPaths) {
        const Node* nodes[kInterleavedPaths];
        const Key* rows[kInterleavedPaths];
        const intptr_t* offsets[kInterleavedPaths];
        for (size_t i = 0; i < kInterleavedPaths; ++i) {
          nodes[i] = root + batch[i].node();
          rows[i] = rows_[batch[i].row()];
          offsets[i] = &key_offsets_[batch[i].group() * row_size_];
        }
        for (size_t step = 0; step < kStepsPerRound; ++step) {
          for (size_t i = 0; i < kInterleavedPaths; ++i) {
            const Key key = rows[i][offsets[i][nodes[i]->column]];
            nodes[i] = get_child(nodes[i], choose_side<Mode>(*nodes[i], key, &tree));
          }
        }
        for (size_t i = 0; i < kInterleavedPaths; ++i) batch[i].set_node(nodes[i] - root);
      }
      size_t n_unfinished = 0;
      for (const Path path : std::span(paths, n_active)) {
        const bool is_finished = root[path.node()].is_leaf();
        paths[n_unfinished] = path;
        *finished_end = path;
        finished_end += is_finished;
        n_unfinished += !is_finished;
      }
      n_active = n_unfinished;
    }
  }

  KeyBlock original_keys_;
  KeyBlock permuted_keys_;
  intptr_t permuted_offset_ = 0;  // from a row's original keys to its permuted keys
  const uint8_t* group_of_column_;
  size_t row_size_;
  // (n_groups, row_size): the offset of each column's key from the original row, when the group is permuted.
  std::vector<intptr_t> key_offsets_;
  const Key* rows_[kMaxRows];
  const Node* nodes_[kMaxRows];
  uint64_t diverged_groups_[kMaxRows];  // a bit for each group that has started an alternative path
  uint8_t active_rows_[kMaxRows];
  Buffer<Path> paths_{kMaxRows * kMaxPermutationGroups + kInterleavedPaths};
  Buffer<Path> finished_paths_{paths_.size()};
};

}  // namespace

void sum_permutation_changes(const Forest& forest, const PermutationProblem& problem, double* result, Runner& runner) {
  const LeafReader reader(forest.outputs);
  const size_t n_rows = problem.table.n_rows;
  const size_t n_columns = forest.n_columns();
  const size_t n_groups = problem.n_groups;
  const size_t n_channels = reader.n_stored_channels();
  const bool is_scalar = forest.outputs.is_scalar();
  std::vector<uint8_t> groups(n_columns + 1, kNoGroup);
  for (size_t column = 0; column < n_columns; ++column) {
    if (problem.group_of_column[column] >= 0) groups[column] = static_cast<uint8_t>(problem.group_of_column[column]);
  }

  const double nanoseconds_per_row = n_columns + 30.0 * forest.trees.size();
  const size_t n_workers = runner.compute_worker_count(n_rows, nanoseconds_per_row * n_rows);
  const size_t block_size = choose_block_size(n_rows, n_columns, kMaxBlockKeys, n_workers);
  PerWorker<AlternativePaths> workspaces(runner);
  runner.for_each_chunk(n_rows, block_size, nanoseconds_per_row, [&](size_t first_row, size_t count, size_t worker) {
    AlternativePaths& paths = workspaces.get(worker, forest, groups, n_groups);
    paths.load_rows(problem.table, problem.permuted_table, first_row, count);
    double* block_sums = result + first_row * n_groups * n_channels;
    std::fill_n(block_sums, count * n_groups * n_channels, 0);
    for (size_t tree_index = 0; tree_index < forest.trees.size(); ++tree_index) {
      runner.check_cancelled();
      const Tree& tree = forest.trees[tree_index];
      const auto add_change = [&](size_t row, size_t group, const Node& original_leaf, const Node& permuted_leaf) {
        double* sums = block_sums + (row * n_groups + group) * n_channels;
        if (is_scalar) {
          sums[0] += permuted_leaf.value() - original_leaf.value();
          return;
        }
        reader.for_each_value(tree, permuted_leaf, [&](size_t channel, double value) { sums[channel] += value; });
        reader.for_each_value(tree, original_leaf, [&](size_t channel, double value) { sums[channel] -= value; });
      };
      const bool* row_mask = problem.tree_mask ? problem.tree_mask + tree_index * n_rows + first_row : nullptr;
      for (size_t row = 0; row < count; row += AlternativePaths::kMaxRows) {
        paths.traverse_tree(tree, row, std::min(AlternativePaths::kMaxRows, count - row), row_mask, add_change);
      }
    }
  });
}

}  // namespace hedgerow::forest
