// Encodes rows of a dense table as keys.
#pragma once

#include <vector>

#include "forest/data/key_encoding.hpp"
#include "simd/dispatch.hpp"
#include "simd/split.hpp"

namespace hedgerow::forest {

inline bool is_floating_point(ValueType type) { return type == ValueType::f64 || type == ValueType::f32; }

// Writes row first_row + i at keys[i * row_stride]. Returns whether any value is missing.
inline bool encode_rows(const Table& table, const std::vector<KeyEncoding>& encodings, size_t first_row, size_t n_rows,
                        Key* keys, size_t row_stride) {
  const size_t n_columns = encodings.size();
  const Column& first_column = table.columns[0];
  const auto get_row = [data = first_column.first, stride = first_column.stride, first_row](size_t i) {
    return data + static_cast<ptrdiff_t>(first_row + i) * stride;
  };
  const bool reads_by_row = table.row_major && are_all_real(encodings);
  bool has_missing = false;
  if (reads_by_row && is_floating_point(first_column.type)) {
    const simd::SplitKernels& kernels = simd::get_instruction_set().split;
    const auto encode_row = first_column.type == ValueType::f64 ? kernels.encode_doubles : kernels.encode_floats;
    for (size_t i = 0; i < n_rows; ++i) has_missing |= encode_row(get_row(i), n_columns, keys + i * row_stride);
    return has_missing;
  }
  if (reads_by_row) {
    return first_column.visit([=]<class T>(StridedView<T>) {
      bool is_any_missing = false;
      for (size_t i = 0; i < n_rows; ++i) {
        const StridedView<T> row{get_row(i), sizeof(T)};
        for (size_t j = 0; j < n_columns; ++j) {
          const Key key = KeyEncoding{}.encode(row[j]);
          keys[i * row_stride + j] = key;
          is_any_missing |= key == kMissingKey;
        }
      }
      return is_any_missing;
    });
  }
  for (size_t j = 0; j < n_columns; ++j) {
    table.columns[j].visit([&, encoding = encodings[j]](auto values) {
      for (size_t i = 0; i < n_rows; ++i) {
        const Key key = encoding.encode(values[first_row + i]);
        keys[i * row_stride + j] = key;
        has_missing |= key == kMissingKey;
      }
    });
  }
  return has_missing;
}

}  // namespace hedgerow::forest
