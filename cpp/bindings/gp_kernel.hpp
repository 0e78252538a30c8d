// Conversions between NumPy arrays and the matrices of the Gaussian process engine.
#pragma once

#include "bindings/common.hpp"
#include "gp/kernels/evaluator.hpp"

namespace hedgerow::bindings {

inline gp::Matrix to_matrix(const Array<double>& array) {
  return gp::Matrix::from_row_major(array.data(), get_extent(array, 0), get_extent(array, 1));
}

inline gp::Points to_points(const gp::Kernel& kernel, const Array<double>& X) {
  check_argument(get_extent(X, 1) == kernel.n_dimensions(), "The points must have the kernel's n_dimensions columns.");
  return gp::Points(to_matrix(X));
}

// The rows of a C-ordered array are the columns of a column-major matrix.
inline MatrixView view_transposed(py::array& array) {
  return {static_cast<double*>(array.mutable_data()), get_extent(array, 1), get_extent(array, 0), get_extent(array, 1)};
}

}  // namespace hedgerow::bindings
