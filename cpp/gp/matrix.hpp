// Column-major matrices that own their storage, and sets of points.
#pragma once

#include <algorithm>
#include <vector>

#include "simd/covariance.hpp"
#include "simd/dispatch.hpp"
#include "support/buffer.hpp"
#include "support/lapack.hpp"

namespace hedgerow::gp {

inline const simd::CovarianceKernels& get_covariance_kernels() { return simd::get_instruction_set().covariance; }

// Each column is padded with zeros, so that vector loops may read past its end. The entries start uninitialized.
class Matrix : public MatrixView {
 public:
  // Leaves the padding uninitialized too. The page faults of a huge matrix take seconds, so they must happen in a loop
  // that checks for cancellation.
  struct UninitializedPadding {};

  Matrix(size_t row_count, size_t column_count) : Matrix(row_count, column_count, UninitializedPadding{}) {
    clear_padding();
  }
  Matrix(size_t row_count, size_t column_count, UninitializedPadding)
      : MatrixView{nullptr, row_count, column_count, compute_stride(row_count)}, storage_(stride * column_count) {
    data = storage_.data();
  }

  static Matrix zeros(size_t row_count, size_t column_count) {
    Matrix matrix(row_count, column_count);
    std::ranges::fill(matrix.storage_.span(), 0);
    return matrix;
  }

  static Matrix from_row_major(const double* values, size_t row_count, size_t column_count) {
    constexpr size_t kBandHeight = 64;  // a band of rows stays in cache while it is transposed
    Matrix matrix(row_count, column_count);
    for (size_t first_row = 0; first_row < row_count; first_row += kBandHeight) {
      const size_t end_row = std::min(row_count, first_row + kBandHeight);
      for (size_t j = 0; j < column_count; ++j) {
        for (size_t i = first_row; i < end_row; ++i) matrix(i, j) = values[i * column_count + j];
      }
    }
    return matrix;
  }

  void clear_padding() const {
    for (size_t j = 0; j < n_columns; ++j) std::fill(column(j) + n_rows, column(j) + stride, 0);
  }

 private:
  // An odd number of cache lines per column distributes each row over all cache sets.
  static size_t compute_stride(size_t row_count) {
    constexpr size_t kDoublesPerCacheLine = 8;
    const size_t n_lines = (row_count + simd::kVectorPadding + kDoublesPerCacheLine - 1) / kDoublesPerCacheLine;
    return (n_lines | 1) * kDoublesPerCacheLine;
  }

  Buffer<double> storage_;
};

inline void copy_matrix(MatrixView source, MatrixView destination) {
  for (size_t j = 0; j < source.n_columns; ++j) std::copy_n(source.column(j), source.n_rows, destination.column(j));
}

inline Matrix clone_matrix(MatrixView source) {
  Matrix clone(source.n_rows, source.n_columns);
  copy_matrix(source, clone);
  return clone;
}

// destination += weight * source
inline void add_scaled(double weight, MatrixView source, MatrixView destination) {
  for (size_t j = 0; j < source.n_columns; ++j) {
    for (size_t i = 0; i < source.n_rows; ++i) destination(i, j) += weight * source(i, j);
  }
}

inline MatrixView resize_to_square(std::vector<double>& entries, size_t size) {
  entries.resize(size * size);
  return {entries.data(), size, size, size};
}

inline double dot(const double* a, const double* b, size_t size) { return get_covariance_kernels().dot(a, b, size); }

inline double sum_logs(const double* values, size_t size) { return get_covariance_kernels().sum_logs(values, size); }

// One point per row.
class Points : public Matrix {
 public:
  explicit Points(Matrix coordinates) : Matrix(std::move(coordinates)) {
    if (n_rows == 0) return;
    // The padding repeats the first point, so that every kernel is finite on it.
    for (size_t j = 0; j < n_columns; ++j) std::fill(column(j) + n_rows, column(j) + stride, *column(j));
  }

  simd::PointRange get_range(size_t first_row) const { return {data + first_row, stride}; }
};

inline Points concatenate_points(const Points& first, const Points& second) {
  Matrix coordinates(first.n_rows + second.n_rows, first.n_columns);
  copy_matrix(first, coordinates);
  copy_matrix(second, coordinates.rows(first.n_rows, second.n_rows));
  return Points(std::move(coordinates));
}

}  // namespace hedgerow::gp
