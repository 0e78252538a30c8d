// A source defines which sampling units are in each replicate. A unit is a row or a cluster, and the units of a stratum
// have consecutive indices. sources/registry.inc lists the implementations.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "bootstrap/replicates.hpp"

namespace hedgerow::bootstrap {

using IndexVector = std::vector<uint32_t>;

// One thread's memory, reused between replicates.
struct SourceWorkspace {
  Runner& runner;
  std::vector<float> weights{};
  IndexVector units{};
  IndexVector cached_units{};  // for a source whose consecutive replicates share work
  uint64_t cache_key = UINT64_MAX;
};

// A subclass overrides draw_weights, draw_units or both: each has a default in terms of the other. Threads call them
// concurrently, and the result must depend only on the replicate's index.
class ResampleSource {
 public:
  ResampleSource(uint64_t source_seed, IndexVector source_stratum_ends);
  virtual ~ResampleSource() = default;

  // Writes each unit's weight, which is usually the number of times that it is drawn.
  virtual void draw_weights(uint64_t replicate, float* weights, SourceWorkspace& workspace) const;
  // Writes the drawn units, in an order that a statistic may depend on.
  virtual void draw_units(uint64_t replicate, IndexVector& units, SourceWorkspace& workspace) const;
  virtual bool has_integer_weights() const { return true; }

  size_t n_units() const { return stratum_ends.back(); }
  size_t n_strata() const { return stratum_ends.size(); }
  uint32_t get_stratum_start(size_t stratum) const { return stratum > 0 ? stratum_ends[stratum - 1] : 0; }
  uint32_t get_stratum_size(size_t stratum) const { return stratum_ends[stratum] - get_stratum_start(stratum); }

  const uint64_t seed;
  const IndexVector stratum_ends;
};

using SourcePointer = std::shared_ptr<ResampleSource>;

}  // namespace hedgerow::bootstrap
