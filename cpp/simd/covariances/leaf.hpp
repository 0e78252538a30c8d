// Helpers with which a formula loops over a batch of pairs.
#pragma once

#include "simd/batch.hpp"
#include "simd/covariance.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

XSIMD_INLINE DoubleBatch load(const double* source) { return DoubleBatch::load_aligned(source); }
XSIMD_INLINE void store(double* destination, DoubleBatch value) { value.store_aligned(destination); }
XSIMD_INLINE double* get_row(double* rows, size_t index) { return rows + index * kPairBatchSize; }

XSIMD_INLINE bool needs_derivatives(const TermOutput& output) {
  return output.parameter_derivatives || output.input_derivatives;
}

// Calls body(i) for the first index i of each vector. The last vector may extend past `size`.
template <class Body>
XSIMD_INLINE void for_each_vector(size_t size, Body body) {
  for (size_t i = 0; i < size; i += DoubleBatch::size) body(i);
}

inline void fill_row(double* row, size_t size, double value) {
  for_each_vector(size, [&](size_t i) { store(row + i, DoubleBatch(value)); });
}

// Multiplies each of the selected rows by `factors`, elementwise.
inline void scale_rows(double* rows, IndexSpan selection, const double* factors, size_t size) {
  for (size_t index = selection.first; index < selection.first + selection.count; ++index) {
    double* row = get_row(rows, index);
    for_each_vector(size, [&, row](size_t i) { store(row + i, load(row + i) * load(factors + i)); });
  }
}

// One coordinate of the points of a batch, minus an origin.
class PairCoordinates {
 public:
  PairCoordinates(const PairBatch& pairs, uint32_t column, double origin = 0)
      : left_(pairs.left.coordinates + column * pairs.left.stride),
        right_(pairs.right.coordinates + column * pairs.right.stride),
        is_left_shared_(pairs.is_left_shared),
        origin_(origin) {}

  DoubleBatch left(size_t i) const {
    return (is_left_shared_ ? DoubleBatch(*left_) : DoubleBatch::load_unaligned(left_ + i)) - origin_;
  }
  DoubleBatch right(size_t i) const { return DoubleBatch::load_unaligned(right_ + i) - origin_; }

 private:
  const double* left_;
  const double* right_;
  bool is_left_shared_;
  double origin_;
};

// A span of a leaf's parameters: one that its inputs share, or one for each input.
struct PerInputParameters {
  size_t first;
  size_t count;

  size_t get_index(size_t input) const { return first + (count > 1 ? input : 0); }
  bool is_valid_for(const KernelTerm& term) const {
    return term.inputs.count > 0 && (count == 1 || count == term.inputs.count);
  }

  // Writes an input's contribution to its parameter's row, or adds it if that is shared. Inputs must come in order.
  void accumulate(double* rows, size_t input, size_t i, DoubleBatch contribution) const {
    double* destination = get_row(rows, get_index(input)) + i;
    store(destination, count == 1 && input > 0 ? load(destination) + contribution : contribution);
  }
};

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
