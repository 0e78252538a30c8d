#include "simd/ensemble.hpp"

#include "simd/batch.hpp"

namespace hedgerow::simd::HEDGEROW_ISA {
namespace {

void multiply_add(const double* left, size_t left_stride, const double* right, size_t right_stride, size_t depth,
                  double* tile, size_t tile_stride) {
  constexpr size_t kWidth = DoubleBatch::size;
  for (size_t j = 0; j < kTileColumns; j += 2 * kWidth) {
    DoubleBatch sums[kTileRows][2];
    for (auto& row_sums : sums) {
      row_sums[0] = 0.0;
      row_sums[1] = 0.0;
    }
    for (size_t k = 0; k < depth; ++k) {
      const double* right_row = right + k * right_stride + j;
      const DoubleBatch first = DoubleBatch::load_unaligned(right_row);
      const DoubleBatch second = DoubleBatch::load_unaligned(right_row + kWidth);
      for (size_t i = 0; i < kTileRows; ++i) {
        const DoubleBatch factor = left[k * left_stride + i];
        sums[i][0] += factor * first;
        sums[i][1] += factor * second;
      }
    }
    for (size_t i = 0; i < kTileRows; ++i) {
      for (size_t half = 0; half < 2; ++half) {
        double* output = tile + i * tile_stride + j + half * kWidth;
        (DoubleBatch::load_unaligned(output) + sums[i][half]).store_unaligned(output);
      }
    }
  }
}

void scale_lanes(const EdgeFactors& edge_factors, double diverged_factor, const double* input, double* output) {
  const EdgeFactors factors = edge_factors;  // a local copy cannot alias `output`
  for (size_t lane = 0; lane < factors.n_lanes; lane += DoubleBatch::size) {
    const DoubleBatch state = DoubleBatch::load_aligned(factors.states + lane);
    const auto is_on_path = state == kOnPath;
    const auto diverges_here = state == kDivergesHere;
    for (size_t point = 0; point < factors.n_points; ++point) {
      const size_t index = point * factors.n_lanes + lane;
      const DoubleBatch off_path_factor =
          xsimd::select(diverges_here, DoubleBatch(factors.diverges_here[point]), DoubleBatch(diverged_factor));
      const DoubleBatch factor = xsimd::select(is_on_path, DoubleBatch(factors.on_path[point]), off_path_factor);
      (DoubleBatch::load_aligned(input + index) * factor).store_aligned(output + index);
    }
  }
}

void integrate_lanes(const EdgeFactors& edge_factors, double sign, const double* input, double* sums) {
  const EdgeFactors factors = edge_factors;  // a local copy cannot alias `sums`
  for (size_t lane = 0; lane < factors.n_lanes; lane += DoubleBatch::size) {
    const DoubleBatch state = DoubleBatch::load_aligned(factors.states + lane);
    const auto is_on_path = state == kOnPath;
    DoubleBatch sum = 0.0;
    for (size_t point = 0; point < factors.n_points; ++point) {
      const DoubleBatch factor =
          xsimd::select(is_on_path, DoubleBatch(factors.on_path[point]), DoubleBatch(factors.diverges_here[point]));
      sum += DoubleBatch::load_aligned(input + point * factors.n_lanes + lane) * factor;
    }
    sum = xsimd::select(state == kDivergedEarlier, DoubleBatch(0.0), sum * sign);
    (DoubleBatch::load_aligned(sums + lane) + sum).store_aligned(sums + lane);
  }
}

void add_scaled(double factor, const double* input, size_t count, double* sums) {
  for (size_t i = 0; i < count; i += DoubleBatch::size) {
    (DoubleBatch::load_aligned(sums + i) + DoubleBatch::load_aligned(input + i) * factor).store_aligned(sums + i);
  }
}

}  // namespace

extern constinit const EnsembleKernels ensemble_kernels{
    .multiply_add = multiply_add,
    .scale_lanes = scale_lanes,
    .integrate_lanes = integrate_lanes,
    .add_scaled = add_scaled,
};

}  // namespace hedgerow::simd::HEDGEROW_ISA
