// Points in maximin order, each connected to its nearest predecessors.
#pragma once

#include "gp/neighbors/kd_tree.hpp"

namespace hedgerow::gp {

class NeighborGraph {
 public:
  NeighborGraph(NeighborMetric metric, const Points& points, size_t n_neighbors, Runner& runner);

  const NeighborMetric& metric() const { return metric_; }
  size_t size() const { return ordering_.size(); }
  std::span<const uint32_t> ordering() const { return ordering_; }

  // A neighborhood lists a point's neighbors, nearest first and padded with kNoPoint, and then the point itself.
  // `index` is not the point's row: neighborhoods that share members have nearby indices, for cache locality.
  size_t neighborhood_size() const { return neighborhood_size_; }
  std::span<const uint32_t> get_neighborhood(size_t index) const {
    return {&neighborhoods_[index * neighborhood_size_], neighborhood_size_};
  }

  // Fills `neighbors` with the points on which to condition a query, padded with kNoPoint. `excluded_row` may be
  // kNoPoint.
  void find_prediction_neighbors(const Points& queries, size_t query, uint32_t excluded_row,
                                 std::span<uint32_t> neighbors, NeighborSearch& search) const;

 private:
  void find_neighborhoods(const double* ordered_coordinates, Runner& runner);

  NeighborMetric metric_;
  size_t neighborhood_size_;
  std::vector<uint32_t> ordering_;  // rank -> row
  std::vector<uint32_t> ranks_;     // row -> rank
  // Level 0 has all the points, level 1 the first quarter of the ordering, and so on. Their ids are ranks.
  std::vector<KdTree> trees_;
  Buffer<uint32_t> neighborhoods_;
};

}  // namespace hedgerow::gp
