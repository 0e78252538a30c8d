#include "gp/neighbors/cluster_sample.hpp"

#include <numeric>

#include "gp/neighbors/kd_tree.hpp"
#include "support/random.hpp"

namespace hedgerow::gp {
namespace {

constexpr size_t kClusterSize = 6;  // heuristic
constexpr size_t kClustersPerCancellationCheck = 256;

NeighborMetric create_unit_cube_metric(const Points& points) {
  constexpr double kMinHalfRange = 1e-300;  // for a constant column
  NeighborMetric metric;
  for (size_t column = 0; column < points.n_columns; ++column) {
    const auto [low, high] = std::ranges::minmax(std::span(points.column(column), points.n_rows));
    const double scale = 0.5 / std::max(high / 2 - low / 2, kMinHalfRange);
    metric.axes.push_back(
        {.column = column, .center = low, .scale = scale, .max_squared_distance = INFINITY, .period = 0});
  }
  return metric;
}

}  // namespace

std::vector<uint32_t> sample_neighbor_clusters(const Points& points, size_t sample_size, uint64_t seed,
                                               Runner& runner) {
  const auto n_points = static_cast<uint32_t>(points.n_rows);
  const NeighborMetric metric = create_unit_cube_metric(points);
  const KdTree tree(metric, metric.embed_points(points).data(), n_points, runner);
  NeighborSearch search(metric);
  Random random(seed, 0);

  std::vector<uint32_t> sample;
  std::vector<bool> is_sampled(n_points);
  const auto add_row = [&](uint32_t row) {
    if (is_sampled[row] || sample.size() == sample_size) return;
    is_sampled[row] = true;
    sample.push_back(row);
  };
  std::vector<uint32_t> centers(n_points);  // shuffled incrementally, by Fisher-Yates
  std::iota(centers.begin(), centers.end(), 0);
  for (uint32_t i = 0; sample.size() < sample_size; ++i) {
    if (i % kClustersPerCancellationCheck == 0) runner.check_cancelled();
    std::swap(centers[i], centers[i + random.uniform_integer(n_points - i)]);
    const uint32_t center = centers[i];
    if (is_sampled[center]) continue;
    metric.embed_point(points, center, search.point.data());
    tree.find_nearest({.n_neighbors = kClusterSize - 1, .excluded_id = center}, search);
    add_row(center);
    for (const uint32_t row : search.ids) add_row(row);
  }
  return sample;
}

}  // namespace hedgerow::gp
