// Vector types for the instruction set being compiled. Only per-instruction-set sources include this.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <xsimd/xsimd.hpp>

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

using DoubleBatch = xsimd::batch<double>;
using UInt64Batch = xsimd::batch<uint64_t>;
using UInt32Batch = xsimd::batch<uint32_t>;

// The vector whose lane i is get_value(i). Scalar loads beat gather instructions on AMD processors.
template <class Batch = DoubleBatch, class GetValue>
XSIMD_INLINE Batch make_batch(GetValue get_value) {
  return [&]<size_t... Lane>(std::index_sequence<Lane...>) {
    return Batch(get_value(Lane)...);
  }(std::make_index_sequence<Batch::size>());
}

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
