// Evaluation of a kernel on batches of pairs, and on whole matrices.
#pragma once

#include "gp/kernels/kernel.hpp"
#include "gp/matrix.hpp"
#include "support/runner.hpp"

namespace hedgerow::gp {

enum class KernelDerivatives { kNone, kParameters, kInputs };

// The variance of the latent function excludes the kernel's white noise, and that of an observation includes it.
enum class WhiteNoise { kExclude, kInclude };

// A rough cost per pair of points, of contracting one row of derivatives.
inline constexpr double kNanosecondsPerDerivative = 0.3;

inline simd::PairBatch pair_point_with_range(const Points& left, size_t left_row, simd::PointRange right, size_t size) {
  return {.left = left.get_range(left_row), .right = right, .is_left_shared = true, .size = size};
}

inline simd::PairBatch pair_range_with_itself(simd::PointRange range, size_t size, WhiteNoise white_noise) {
  const bool include_white_noise = white_noise == WhiteNoise::kInclude;
  return {
      .left = range, .right = range, .is_left_shared = false, .size = size, .include_white_noise = include_white_noise};
}

// One thread's workspace for a kernel at fixed parameters.
class KernelEvaluator {
 public:
  KernelEvaluator(const Kernel& kernel, const double* parameters,
                  KernelDerivatives derivatives = KernelDerivatives::kNone);

  // Returns the value of each pair. The values and the derivatives are valid until the next call.
  const double* evaluate(const simd::PairBatch& pairs);
  // The same, but writes the parameter derivatives to the caller's aligned rows, unless that pointer is null.
  const double* evaluate(const simd::PairBatch& pairs, double* parameter_derivatives);
  const double* get_derivatives(size_t row = 0) const { return derivatives_.data() + row * simd::kPairBatchSize; }

  // Pairs point `left_row` of `left` with the points of `right` from `first_right_row` on, and calls
  // visit(first_row, size, values) for each batch.
  template <class Visit>
  void for_each_batch(const Points& left, size_t left_row, const Points& right, size_t first_right_row, Visit&& visit) {
    for (size_t first = first_right_row; first < right.n_rows; first += simd::kPairBatchSize) {
      const size_t size = std::min(simd::kPairBatchSize, right.n_rows - first);
      visit(first, size, evaluate(pair_point_with_range(left, left_row, right.get_range(first), size)));
    }
  }

  // The same, but pairs each point with itself.
  template <class Visit>
  void for_each_diagonal_batch(const Points& points, WhiteNoise white_noise, Visit&& visit) {
    for (size_t first = 0; first < points.n_rows; first += simd::kPairBatchSize) {
      const size_t size = std::min(simd::kPairBatchSize, points.n_rows - first);
      visit(first, size, evaluate(pair_range_with_itself(points.get_range(first), size, white_noise)));
    }
  }

 private:
  const Kernel& kernel_;
  const double* parameters_;
  Buffer<double> values_;
  Buffer<double> derivatives_;
  simd::TermOutput output_;
};

// result(i, j) = k(row_points[i], column_points[j])
void fill_cross_covariance(const Kernel& kernel, const double* parameters, const Points& row_points,
                           const Points& column_points, MatrixView result, Runner& runner);

// The lower triangle of the points' covariance from `first_row` down, without white noise.
void fill_lower_covariance(const Kernel& kernel, const double* parameters, const Points& points, size_t first_row,
                           MatrixView result, Runner& runner);

// Both triangles of the points' covariance, with white noise. Only one triangle is evaluated.
void fill_symmetric_covariance(const Kernel& kernel, const double* parameters, const Points& points, MatrixView result,
                               Runner& runner);

void fill_variances(const Kernel& kernel, const double* parameters, const Points& points, WhiteNoise white_noise,
                    double* variances);

}  // namespace hedgerow::gp
