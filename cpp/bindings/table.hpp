// Views of NumPy arrays as tables. Nothing is copied, so the arrays must outlive the view.
#pragma once

#include <algorithm>
#include <bit>

#include "bindings/common.hpp"
#include "support/table.hpp"

namespace hedgerow::bindings {

inline ValueType get_value_type(const py::array& array) {
  const py::dtype dtype = array.dtype();
  const char kind = dtype.kind();
  if (kind == 'm' && dtype.byteorder() == '=') return ValueType::nullable_i64;
  const int size_offset = 3 - std::countr_zero(static_cast<size_t>(dtype.itemsize()));  // log2(8 / itemsize)
  const bool is_supported = kind == 'i' || kind == 'u' || kind == 'b' || (kind == 'f' && size_offset <= 1);
  check_argument(is_supported && size_offset >= 0 && (dtype.byteorder() == '=' || dtype.byteorder() == '|'),
                 "The array's dtype must be a native integer, bool, float32, float64 or timedelta64.");
  const ValueType type_64_bit = kind == 'f' ? ValueType::f64 : kind == 'i' ? ValueType::i64 : ValueType::u64;
  return static_cast<ValueType>(static_cast<int>(type_64_bit) + size_offset);
}

inline Column view_column(const py::handle& item) {
  check_argument(py::isinstance<py::array>(item), "A column must be an array.");
  const auto array = py::reinterpret_borrow<py::array>(item);
  check_argument(array.ndim() == 1, "A column must be 1-D.");
  return {static_cast<const char*>(array.data()), array.strides(0), get_value_type(array)};
}

inline Table view_sparse_table(const py::handle& matrix) {
  const py::object starts = matrix.attr("indptr");
  const py::object columns = matrix.attr("indices");
  const py::object values = matrix.attr("data");
  check_argument(py::isinstance<Array<int64_t>>(starts) && py::isinstance<Array<int32_t>>(columns),
                 "Sparse indices must be aligned int64 and int32 arrays.");
  for (const py::array array : {starts, columns})
    check_argument(array.flags() & kAligned, "Sparse indices must be aligned int64 and int32 arrays.");
  const auto row_starts = as_span(starts.cast<Array<int64_t>>());
  const auto indices = as_span(columns.cast<Array<int32_t>>());
  const auto n_columns = matrix.attr("n_columns").cast<int32_t>();
  check_argument(n_columns > 0 && !row_starts.empty() && row_starts[0] == 0 && std::ranges::is_sorted(row_starts) &&
                     static_cast<size_t>(row_starts.back()) == indices.size() && py::len(values) == indices.size(),
                 "The sparse matrix is damaged: its rows are out of range.");
  for (size_t row = 0; row + 1 < row_starts.size(); ++row) {
    int32_t previous_index = -1;
    for (int64_t i = row_starts[row]; i < row_starts[row + 1]; ++i) {
      check_argument(previous_index < indices[i] && indices[i] < n_columns,
                     "The sparse matrix is damaged: its columns are out of order or range.");
      previous_index = indices[i];
    }
  }
  return {row_starts.size() - 1,
          static_cast<size_t>(n_columns),
          {},
          SparseRows{row_starts.data(), indices.data(), view_column(values)}};
}

// `matrix` is a 2-D array, a tuple of 1-D arrays that are its columns, or a sparse matrix in CSR form.
inline Table view_table(const py::handle& matrix) {
  Table table;
  if (py::isinstance<py::array>(matrix)) {
    const auto array = py::reinterpret_borrow<py::array>(matrix);
    check_argument(array.ndim() == 2, "A table must be 2-D.");
    table.n_rows = get_extent(array, 0);
    table.row_major = array.strides(1) == array.itemsize();
    Column column{static_cast<const char*>(array.data()), array.strides(0), get_value_type(array)};
    table.n_columns = get_extent(array, 1);
    table.columns.resize(table.n_columns);
    const py::ssize_t column_stride = array.strides(1);
    table.column_stride = column_stride;
    for (Column& entry : table.columns) {
      entry = column;
      column.first += column_stride;
    }
    return table;
  }
  if (!py::isinstance<py::tuple>(matrix)) return view_sparse_table(matrix);
  for (const py::handle item : matrix) {
    table.columns.push_back(view_column(item));
    check_argument(table.n_columns == 0 || py::len(item) == table.n_rows, "The columns have different lengths.");
    ++table.n_columns;
    table.n_rows = py::len(item);
  }
  return table;
}

}  // namespace hedgerow::bindings
