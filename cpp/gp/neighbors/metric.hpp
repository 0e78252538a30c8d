// The space in which neighbors are searched. Python fits its axes to a kernel.
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "gp/matrix.hpp"

namespace hedgerow::gp {

// One coordinate of that space: a linear function of a column, or a cosine of it if `period` is positive.
struct MetricAxis {
  size_t column;
  double center;
  double scale;
  double max_squared_distance;  // finite for a categorical column, whose values are only equal or unequal
  double period;

  double compute_coordinate(const Points& points, size_t row) const {
    constexpr double kMaxCoordinate = 1e100;                          // keeps squared distances finite
    const double half_offset = points(row, column) / 2 - center / 2;  // halved, so that it cannot overflow
    if (period > 0) return scale * std::cos(4 * std::numbers::pi * std::fmod(half_offset, period) / period);
    return std::clamp(half_offset * scale * 2, -kMaxCoordinate, kMaxCoordinate);
  }
};

struct NeighborMetric {
  std::vector<MetricAxis> axes;

  void embed_point(const Points& points, size_t row, double* coordinates) const {
    for (const MetricAxis& axis : axes) *coordinates++ = axis.compute_coordinate(points, row);
  }

  // Returns the coordinates in row-major order.
  Buffer<double> embed_points(const Points& points) const {
    Buffer<double> coordinates(points.n_rows * axes.size());
    for (size_t row = 0; row < points.n_rows; ++row) embed_point(points, row, &coordinates[row * axes.size()]);
    return coordinates;
  }
};

}  // namespace hedgerow::gp
