// A view of scaled numeric columns in row-major order.
#pragma once

#include <cstddef>

namespace hedgerow::forest {

struct DesignMatrix {
  const double* data;
  size_t n_rows;
  size_t n_features;

  const double* get_row(size_t row) const { return data + row * n_features; }
};

}  // namespace hedgerow::forest
