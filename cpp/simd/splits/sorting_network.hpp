// Sorts all lanes of a [row][kSortLanes] block at once with a bitonic network, in which no branch depends on the data.
#pragma once

#include "simd/batch.hpp"
#include "simd/split.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

// The network sorts and merges groups of this many rows in registers.
constexpr size_t kGroupRows = 8;

XSIMD_INLINE void compare_exchange(UInt32Batch& first, UInt32Batch& second) {
  const UInt32Batch minimum = xsimd::min(first, second);
  second = xsimd::max(first, second);
  first = minimum;
}

XSIMD_INLINE void sort_four_rows(UInt32Batch* rows) {
  compare_exchange(rows[0], rows[1]);
  compare_exchange(rows[2], rows[3]);
  compare_exchange(rows[0], rows[2]);
  compare_exchange(rows[1], rows[3]);
  compare_exchange(rows[1], rows[2]);
}

// Sorts both halves, and merges them by Batcher's odd-even merge.
XSIMD_INLINE void sort_group(UInt32Batch* rows) {
  sort_four_rows(rows);
  sort_four_rows(rows + 4);
  compare_exchange(rows[0], rows[4]);
  compare_exchange(rows[1], rows[5]);
  compare_exchange(rows[2], rows[6]);
  compare_exchange(rows[3], rows[7]);
  compare_exchange(rows[2], rows[4]);
  compare_exchange(rows[3], rows[5]);
  compare_exchange(rows[1], rows[2]);
  compare_exchange(rows[3], rows[4]);
  compare_exchange(rows[5], rows[6]);
}

XSIMD_INLINE void sort_bitonic_group(UInt32Batch* rows) {
  compare_exchange(rows[0], rows[4]);
  compare_exchange(rows[1], rows[5]);
  compare_exchange(rows[2], rows[6]);
  compare_exchange(rows[3], rows[7]);
  compare_exchange(rows[0], rows[2]);
  compare_exchange(rows[1], rows[3]);
  compare_exchange(rows[4], rows[6]);
  compare_exchange(rows[5], rows[7]);
  compare_exchange(rows[0], rows[1]);
  compare_exchange(rows[2], rows[3]);
  compare_exchange(rows[4], rows[5]);
  compare_exchange(rows[6], rows[7]);
}

// The lanes of a block that fit in one vector.
struct Strip {
  uint32_t* data;

  UInt32Batch load_row(size_t row) const { return UInt32Batch::load_aligned(data + row * kSortLanes); }
  void store_row(size_t row, UInt32Batch value) const { value.store_aligned(data + row * kSortLanes); }

  // Compares row low_row + i with row high_row + i * Direction, for i < kGroupRows.
  template <int Direction>
  void compare_exchange_groups(size_t low_row, size_t high_row) const {
    for (size_t i = 0; i < kGroupRows; ++i) {
      UInt32Batch first = load_row(low_row + i);
      UInt32Batch second = load_row(high_row + i * Direction);
      compare_exchange(first, second);
      store_row(low_row + i, first);
      store_row(high_row + i * Direction, second);
    }
  }

  template <size_t RowCount>
  void make_keys_and_sort(size_t begin, size_t n_rows, int index_bits) const {
    UInt32Batch rows[RowCount];
    for (size_t i = 0; i < RowCount; ++i) {
      const uint32_t padding_mask = 0 - static_cast<uint32_t>(begin + i >= n_rows);  // gives padding the largest key
      rows[i] = (load_row(begin + i) << index_bits) | UInt32Batch(static_cast<uint32_t>(begin + i) | padding_mask);
    }
    if constexpr (RowCount == 4) sort_four_rows(rows);
    if constexpr (RowCount == kGroupRows) sort_group(rows);
    for (size_t i = 0; i < RowCount; ++i) store_row(begin + i, rows[i]);
  }

  // Rows from n_padded_rows on count as infinite, so comparisons with them are skipped.
  void merge_groups(size_t n_padded_rows) const {
    for (size_t half = kGroupRows; half < n_padded_rows; half *= 2) {
      for (size_t begin = 0; begin + half < n_padded_rows; begin += 2 * half) {
        const size_t middle = begin + half;
        const size_t end = middle + half < n_padded_rows ? middle + half : n_padded_rows;
        for (size_t row = middle; row < end; row += kGroupRows) {
          compare_exchange_groups<-1>(2 * middle - row - kGroupRows, row + kGroupRows - 1);
        }
        for (size_t distance = half / 2; distance >= kGroupRows; distance /= 2) {
          for (size_t row = begin + distance; row < end; row = (row + kGroupRows) | distance) {
            compare_exchange_groups<1>(row - distance, row);
          }
        }
        for (size_t row = begin; row < end; row += kGroupRows) {
          UInt32Batch rows[kGroupRows];
          for (size_t i = 0; i < kGroupRows; ++i) rows[i] = load_row(row + i);
          sort_bitonic_group(rows);
          for (size_t i = 0; i < kGroupRows; ++i) store_row(row + i, rows[i]);
        }
      }
    }
  }
};

void sort_lanes(uint32_t* block, size_t n_rows, int index_bits) {
  for (size_t lane = 0; lane < kSortLanes; lane += UInt32Batch::size) {
    const Strip strip{block + lane};
    if (n_rows <= 4) {
      strip.make_keys_and_sort<4>(0, n_rows, index_bits);
      continue;
    }
    for (size_t row = 0; row < n_rows; row += kGroupRows) strip.make_keys_and_sort<kGroupRows>(row, n_rows, index_bits);
    strip.merge_groups((n_rows + kGroupRows - 1) & ~(kGroupRows - 1));
  }
}

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
