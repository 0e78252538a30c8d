#include "gp/neighbors/graph.hpp"

namespace hedgerow::gp {
namespace {

// Heuristics on which the predictions of stored models depend.
constexpr size_t kLevelSizeRatio = 4;
constexpr size_t kMinLevelSize = 16;
constexpr size_t kLevelsPerCoarseSearch = 2;  // so each coarse search is among 1/16 as many points
constexpr size_t kMaxCoarseSearches = 3;
constexpr size_t kCoarseSearchDivisor = 8;  // each coarse search finds 1/8 of the neighbors

constexpr size_t kSearchesPerTask = 256;
constexpr double kNanosecondsPerNeighborAxis = 20;

}  // namespace

NeighborGraph::NeighborGraph(NeighborMetric metric, const Points& points, size_t n_neighbors, Runner& runner)
    : metric_(std::move(metric)),
      neighborhood_size_(std::min(n_neighbors + 1, points.n_rows)),
      ranks_(points.n_rows),
      neighborhoods_(points.n_rows * neighborhood_size_) {
  const size_t n_points = points.n_rows;
  const Buffer<double> coordinates = metric_.embed_points(points);
  trees_.emplace_back(metric_, coordinates.data(), n_points, runner);
  ordering_ = trees_[0].compute_maximin_ordering(runner);
  for (uint32_t rank = 0; rank < n_points; ++rank) {
    ranks_[ordering_[rank]] = rank;
    metric_.embed_point(points, ordering_[rank], &coordinates[rank * metric_.axes.size()]);
  }
  trees_[0].remap_ids(ranks_);
  for (size_t level_size = n_points / kLevelSizeRatio; level_size >= kMinLevelSize; level_size /= kLevelSizeRatio) {
    trees_.emplace_back(metric_, coordinates.data(), level_size, runner);
  }
  find_neighborhoods(coordinates.data(), runner);
}

// Each point searches the smallest tree that contains it, in which at least a quarter of the points precede it.
void NeighborGraph::find_neighborhoods(const double* ordered_coordinates, Runner& runner) {
  struct SearchTask {
    uint32_t level;
    uint32_t rank;
  };
  std::vector<SearchTask> tasks;
  tasks.reserve(size());
  for (uint32_t level = 0; level < trees_.size(); ++level) {
    const size_t next_level_size = level + 1 < trees_.size() ? trees_[level + 1].size() : 0;
    for (const uint32_t rank : trees_[level].ids()) {
      if (rank >= next_level_size) tasks.push_back({level, rank});
    }
  }

  const size_t n_axes = metric_.axes.size();
  const size_t n_neighbors = neighborhood_size_ - 1;
  const double nanoseconds_per_search = kNanosecondsPerNeighborAxis * neighborhood_size_ * n_axes;
  runner.for_each_chunk(size(), kSearchesPerTask, nanoseconds_per_search, [&](size_t first, size_t count, size_t) {
    NeighborSearch search(metric_);
    for (size_t index = first; index < first + count; ++index) {
      const SearchTask task = tasks[index];
      std::copy_n(&ordered_coordinates[task.rank * n_axes], n_axes, search.point.begin());
      trees_[task.level].find_nearest({.n_neighbors = n_neighbors, .id_limit = task.rank}, search);
      uint32_t* members = &neighborhoods_[index * neighborhood_size_];
      std::ranges::transform(search.ids, members, [&](uint32_t rank) { return ordering_[rank]; });
      std::fill(members + search.ids.size(), members + n_neighbors, simd::kNoPoint);
      members[n_neighbors] = ordering_[task.rank];
    }
  });
}

// The nearest points are uninformative in a region without data, where they all lie on one side, and about a component
// of the kernel with a long length scale. So some neighbors come from farther away, in coarser levels of the ordering.
void NeighborGraph::find_prediction_neighbors(const Points& queries, size_t query, uint32_t excluded_row,
                                              std::span<uint32_t> neighbors, NeighborSearch& search) const {
  metric_.embed_point(queries, query, search.point.data());
  size_t n_coarse_searches = std::min(kMaxCoarseSearches, (trees_.size() - 1) / kLevelsPerCoarseSearch);
  while (n_coarse_searches > 0 && trees_[kLevelsPerCoarseSearch * n_coarse_searches].size() < neighbors.size()) {
    --n_coarse_searches;
  }
  const size_t neighbors_per_coarse_search = neighbors.size() / kCoarseSearchDivisor;
  simd::NeighborQuery tree_query{
      .n_neighbors = neighbors.size() - n_coarse_searches * neighbors_per_coarse_search,
      .excluded_id = excluded_row == simd::kNoPoint ? simd::kNoPoint : ranks_[excluded_row],
  };
  auto next = neighbors.begin();
  for (size_t step = 0; step <= n_coarse_searches; ++step) {
    trees_[kLevelsPerCoarseSearch * step].find_nearest(tree_query, search);
    next = std::ranges::transform(search.ids, next, [&](uint32_t rank) { return ordering_[rank]; }).out;
    tree_query.n_neighbors = neighbors_per_coarse_search;
    tree_query.min_key = search.farthest_key;
  }
  std::fill(next, neighbors.end(), simd::kNoPoint);
}

}  // namespace hedgerow::gp
