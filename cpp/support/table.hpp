// A read-only view of the caller's columns, each with a value type and a stride.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

namespace hedgerow {

enum class ValueType : uint8_t { f64, f32, i64, i32, i16, i8, u64, u32, u16, u8, nullable_i64 };

// NumPy's timedelta64: an integer whose lowest value means "missing".
enum class NullableInt : int64_t { kNull = INT64_MIN };

template <class T>
struct StridedView {
  const char* first;
  ptrdiff_t stride;

  T operator[](size_t i) const {
    T value;  // NumPy arrays need not be aligned
    std::memcpy(&value, first + static_cast<ptrdiff_t>(i) * stride, sizeof value);
    return value;
  }
};

struct Column {
  const char* first;
  ptrdiff_t stride;  // bytes
  ValueType type;

  // Calls visitor(StridedView<T>), where T is the column's value type.
  template <class Visitor>
  decltype(auto) visit(Visitor&& visitor) const {
    switch (type) {  // clang-format off
      case ValueType::f64: return visitor(StridedView<double>{first, stride});
      case ValueType::f32: return visitor(StridedView<float>{first, stride});
      case ValueType::i64: return visitor(StridedView<int64_t>{first, stride});
      case ValueType::i32: return visitor(StridedView<int32_t>{first, stride});
      case ValueType::i16: return visitor(StridedView<int16_t>{first, stride});
      case ValueType::i8: return visitor(StridedView<int8_t>{first, stride});
      case ValueType::u64: return visitor(StridedView<uint64_t>{first, stride});
      case ValueType::u32: return visitor(StridedView<uint32_t>{first, stride});
      case ValueType::u16: return visitor(StridedView<uint16_t>{first, stride});
      case ValueType::nullable_i64: return visitor(StridedView<NullableInt>{first, stride});
      default: return visitor(StridedView<uint8_t>{first, stride});
    }  // clang-format on
  }
};

// Compressed sparse rows, with no entry stored twice.
struct SparseRows {
  const int64_t* starts;
  const int32_t* columns;
  Column values;

  // Calls visit(column, value).
  template <class Visit>
  void for_each_entry(size_t row, Visit&& visit) const {
    values.visit([&](auto view) {
      for (int64_t i = starts[row]; i < starts[row + 1]; ++i) visit(static_cast<uint32_t>(columns[i]), view[i]);
    });
  }
};

struct Table {
  size_t n_rows = 0;
  size_t n_columns = 0;
  std::vector<Column> columns;  // empty if sparse
  std::optional<SparseRows> sparse;
  // Set where all columns have one type and each row is contiguous, as in a C-ordered array.
  bool row_major = false;
  // Set where the table is one array: the bytes from a value to the next in its row.
  std::optional<ptrdiff_t> column_stride{};

  Table rows(size_t first, size_t count) const {
    Table slice = *this;
    slice.n_rows = count;
    for (Column& column : slice.columns) column.first += static_cast<ptrdiff_t>(first) * column.stride;
    if (sparse) slice.sparse->starts += first;
    return slice;
  }
};

}  // namespace hedgerow
