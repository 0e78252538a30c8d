// Declares the factories in registry.inc. Each throws std::invalid_argument for arguments that are out of range.
#pragma once

#include <optional>

#include "bootstrap/source.hpp"

namespace hedgerow::bootstrap {

// Moving blocks end inside the series, and the others wrap around. Stationary blocks have geometric lengths.
enum class BlockKind { kMoving, kCircular, kStationary };

struct WeightMatrix {
  std::vector<float> values;  // (n_replicates, n_units), not empty
  uint32_t n_units;
};

#define HEDGEROW_SOURCE(name, parameter_types, ...) SourcePointer name parameter_types;
#include "bootstrap/sources/registry.inc"
#undef HEDGEROW_SOURCE

}  // namespace hedgerow::bootstrap
