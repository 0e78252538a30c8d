// Cholesky factorization of small matrices, one in each lane, so that every operation uses a whole vector.
//
// The entry points copy their BatchedMatrices argument, so that the compiler knows that stores do not change it.
#pragma once

#include "simd/covariances/leaf.hpp"
#include "simd/solvers.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

constexpr size_t kLanes = DoubleBatch::size;
constexpr size_t kBlockSize = kCholeskyBlockSize;

XSIMD_INLINE double* get_entry(const BatchedMatrices& matrices, size_t i, size_t j) {
  return matrices.entries + (i * matrices.stride + j) * kLanes;
}

void store_diagonal(const BatchedMatrices& argument, const WrappedDiagonal& diagonal, const double* values) {
  const BatchedMatrices matrices = argument;
  const size_t shift = diagonal.shift;
  const size_t end = diagonal.first + diagonal.count;
  for (size_t i = diagonal.first; i < end; ++i) {
    const size_t j = i + shift;
    store(j < matrices.size ? get_entry(matrices, j, i) : get_entry(matrices, i, j - matrices.size), load(values));
    values += kLanes;
  }
}

// Loads the block at (i, j) of the Schur complement of the first j columns.
template <size_t NumRows>
XSIMD_INLINE void load_schur_block(const BatchedMatrices& matrices, size_t i, size_t j,
                                   DoubleBatch (&block)[NumRows][kBlockSize]) {
  for (size_t r = 0; r < NumRows; ++r) {
    for (size_t c = 0; c < kBlockSize; ++c) block[r][c] = load(get_entry(matrices, i + r, j + c));
  }
  for (size_t k = 0; k < j; ++k) {
    for (size_t r = 0; r < NumRows; ++r) {
      const DoubleBatch row_entry = load(get_entry(matrices, i + r, k));
      for (size_t c = 0; c < kBlockSize; ++c) {
        block[r][c] = xsimd::fnma(row_entry, load(get_entry(matrices, j + c, k)), block[r][c]);
      }
    }
  }
}

XSIMD_INLINE void factorize_diagonal_block(const BatchedMatrices& matrices, size_t j) {
  constexpr double kMinRelativeVariance = 1e-14;  // a smaller conditional variance is rounding error
  DoubleBatch block[kBlockSize][kBlockSize];
  load_schur_block(matrices, j, j, block);
  for (size_t c = 0; c < kBlockSize; ++c) {
    double* diagonal_entry = get_entry(matrices, j + c, j + c);
    const bool is_padding = j + c >= matrices.size;
    const DoubleBatch min_variance = is_padding ? DoubleBatch(HUGE_VAL) : kMinRelativeVariance * load(diagonal_entry);
    const DoubleBatch inverse_pivot =
        xsimd::select(block[c][c] > min_variance, 1 / xsimd::sqrt(block[c][c]), DoubleBatch(0));
    store(diagonal_entry, block[c][c]);
    store(matrices.inverse_pivots + (j + c) * kLanes, inverse_pivot);
    for (size_t r = c + 1; r < kBlockSize; ++r) {
      block[r][c] *= inverse_pivot;
      store(get_entry(matrices, j + r, j + c), block[r][c]);
      for (size_t k = c + 1; k <= r; ++k) block[r][k] = xsimd::fnma(block[r][c], block[k][c], block[r][k]);
    }
  }
}

void factorize(const BatchedMatrices& argument) {
  const BatchedMatrices matrices = argument;
  constexpr size_t kRowsPerBlock = kLanes == 8 ? 4 : 2;  // AVX-512 has twice as many registers
  for (size_t j = 0; j < matrices.size; j += kBlockSize) {
    factorize_diagonal_block(matrices, j);
    for (size_t i = j + kBlockSize; i < matrices.n_rows; i += kRowsPerBlock) {
      DoubleBatch block[kRowsPerBlock][kBlockSize];
      load_schur_block(matrices, i, j, block);
      for (size_t c = 0; c < kBlockSize; ++c) {
        for (size_t r = 0; r < kRowsPerBlock; ++r) {
          for (size_t k = 0; k < c; ++k) {
            block[r][c] = xsimd::fnma(block[r][k], load(get_entry(matrices, j + c, j + k)), block[r][c]);
          }
          block[r][c] *= load(matrices.inverse_pivots + (j + c) * kLanes);
          store(get_entry(matrices, i + r, j + c), block[r][c]);
        }
      }
    }
  }
}

void back_substitute(const BatchedMatrices& argument, size_t size, double* v) {
  const BatchedMatrices matrices = argument;
  for (size_t i = size; i-- > 0;) {
    const DoubleBatch solution = load(v + i * kLanes) * load(matrices.inverse_pivots + i * kLanes);
    store(v + i * kLanes, solution);
    for (size_t j = 0; j < i; ++j) {
      store(v + j * kLanes, xsimd::fnma(load(get_entry(matrices, i, j)), solution, load(v + j * kLanes)));
    }
  }
}

constexpr size_t kNumForms = 3;  // u'Du, u'Dv and u'Dw

template <size_t NumRows>
void add_bilinear_form_rows(size_t size, const WrappedDiagonal& diagonal, const double* derivatives,
                            const double* vectors, double* sums) {
  DoubleBatch totals[NumRows][kNumForms];
  for (auto& row_totals : totals) {
    for (DoubleBatch& total : row_totals) total = DoubleBatch(0);
  }
  const double* u = vectors + diagonal.first * kLanes;
  const size_t end = diagonal.count * kLanes;
  const size_t shift = diagonal.shift * kLanes;
  for (size_t i = 0; i < end; i += kLanes) {
    const DoubleBatch u_row = load(u + i);
    const DoubleBatch u_column = load(u + i + shift);
    for (size_t form = 0; form < kNumForms; ++form) {
      const double* vector = u + form * 2 * size * kLanes + i;
      const DoubleBatch weight = xsimd::fma(u_row, load(vector + shift), u_column * load(vector));
      for (size_t k = 0; k < NumRows; ++k) {
        totals[k][form] = xsimd::fma(load(derivatives + k * kPairBatchSize + i), weight, totals[k][form]);
      }
    }
  }
  const DoubleBatch multiplier(diagonal.shift == 0 ? 0.5 : 1);  // `weight` counts the main diagonal twice
  for (size_t k = 0; k < kNumForms * NumRows; ++k) {
    store(sums + k * kLanes, xsimd::fma(totals[k / kNumForms][k % kNumForms], multiplier, load(sums + k * kLanes)));
  }
}

void add_bilinear_forms(const BatchedMatrices& matrices, const WrappedDiagonal& diagonal, const double* derivatives,
                        size_t n_rows, const double* vectors, double* sums) {
  constexpr size_t kMaxGroupSize = 4;
  constexpr decltype(&add_bilinear_form_rows<1>) kFunctions[kMaxGroupSize] = {
      add_bilinear_form_rows<1>, add_bilinear_form_rows<2>, add_bilinear_form_rows<3>, add_bilinear_form_rows<4>};
  for (size_t row = 0; row < n_rows; row += kMaxGroupSize) {
    const size_t group_size = n_rows - row < kMaxGroupSize ? n_rows - row : kMaxGroupSize;
    kFunctions[group_size - 1](matrices.size, diagonal, derivatives + row * kPairBatchSize, vectors,
                               sums + kNumForms * row * kLanes);
  }
}

}  // namespace
}  // namespace hedgerow::simd::HEDGEROW_ISA
