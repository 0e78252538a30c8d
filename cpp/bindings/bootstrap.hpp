// Definitions shared by the bootstrap's bindings.
#pragma once

#include <pybind11/native_enum.h>

#include "bindings/common.hpp"

namespace hedgerow::bindings {

inline constexpr size_t kMaxSampleRows = UINT32_MAX;

inline void check_row_count(size_t n_rows) {
  check_argument(n_rows > 0 && n_rows <= kMaxSampleRows, "A sample must have from 1 to MAX_SAMPLE_ROWS rows.");
}

// Binds a function whose parameters are `names`, and then first_replicate, n_replicates and n_threads.
template <class Scope, class Function, class... Names>
void bind_range_function(Scope& scope, const char* name, Function function, Names... names) {
  scope.def(name, function, py::arg(names)..., py::arg("first_replicate"), py::arg("n_replicates"),
            py::arg("n_threads"));
}

}  // namespace hedgerow::bindings
