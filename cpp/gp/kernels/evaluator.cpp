#include "gp/kernels/evaluator.hpp"

namespace hedgerow::gp {
namespace {

// Calls visit(evaluator, j) for each column j of `matrix`, in parallel.
template <class Visit>
void for_each_column(const Kernel& kernel, const double* parameters, MatrixView matrix, double n_pairs, Runner& runner,
                     Visit&& visit) {
  // Heuristic sizes, which amortize the construction of an evaluator.
  constexpr size_t kPairsPerTask = 32768;
  constexpr size_t kMinColumnsPerTask = 8;
  const size_t columns_per_task = kMinColumnsPerTask + kPairsPerTask / (matrix.n_rows + simd::kVectorPadding);
  const size_t n_tasks = ceil_div(matrix.n_columns, columns_per_task);
  runner.for_each(n_tasks, kernel.nanoseconds_per_pair() * n_pairs, [&](size_t task, size_t) {
    KernelEvaluator evaluator(kernel, parameters);
    const size_t end_column = std::min(matrix.n_columns, (task + 1) * columns_per_task);
    for (size_t j = task * columns_per_task; j < end_column; ++j) visit(evaluator, j);
  });
}

// Returns a visitor of batches that copies their values to `destination`.
auto make_batch_writer(double* destination) {
  return [destination](size_t first, size_t size, const double* values) {
    std::copy_n(values, size, destination + first);
  };
}

// Fills `width` columns from `first_column`, from the diagonal down. Each tile is mirrored while it is still in cache.
void fill_symmetric_band(KernelEvaluator& evaluator, const Points& points, size_t first_column, size_t width,
                         MatrixView result) {
  constexpr size_t kPrefetchDistance = 4;  // in columns of the mirrored tile
  constexpr size_t kDoublesPerCacheLine = 8;
  const Matrix tile(simd::kPairBatchSize, width, Matrix::UninitializedPadding{});
  for (size_t first_row = first_column; first_row < points.n_rows; first_row += simd::kPairBatchSize) {
    const size_t size = std::min(simd::kPairBatchSize, points.n_rows - first_row);
    for (size_t j = 0; j < width; ++j) {
      const double* values =
          evaluator.evaluate(pair_point_with_range(points, first_column + j, points.get_range(first_row), size));
      std::copy_n(values, size, tile.column(j));
      std::copy_n(values, size, &result(first_row, first_column + j));
    }
    const size_t n_diagonal_rows = first_row == first_column ? width : 0;  // that block is already symmetric
    for (size_t i = n_diagonal_rows; i < size; ++i) {
      double* mirrored = &result(first_column, first_row + i);
      if (i + kPrefetchDistance < size) {
        for (size_t j = 0; j < width; j += kDoublesPerCacheLine)
          prefetch(mirrored + kPrefetchDistance * result.stride + j);
      }
      for (size_t j = 0; j < width; ++j) mirrored[j] = tile(i, j);
    }
  }
}

}  // namespace

KernelEvaluator::KernelEvaluator(const Kernel& kernel, const double* parameters, KernelDerivatives derivatives)
    : kernel_(kernel),
      parameters_(parameters),
      values_(kernel.terms().size() * simd::kPairBatchSize),
      output_{.values = values_.data(), .parameter_derivatives = nullptr, .input_derivatives = nullptr} {
  if (derivatives == KernelDerivatives::kParameters) {
    output_.parameter_derivatives = derivatives_.ensure_capacity(kernel.n_parameters() * simd::kPairBatchSize);
  } else if (derivatives == KernelDerivatives::kInputs) {
    output_.input_derivatives = derivatives_.ensure_capacity(kernel.input_columns().size() * simd::kPairBatchSize);
  }
}

const double* KernelEvaluator::evaluate(const simd::PairBatch& pairs) {
  const auto terms = kernel_.terms();
  get_covariance_kernels().evaluate_terms(terms.data(), terms.size(), parameters_, pairs, output_);
  return &values_[(terms.size() - 1) * simd::kPairBatchSize];
}

const double* KernelEvaluator::evaluate(const simd::PairBatch& pairs, double* parameter_derivatives) {
  output_.parameter_derivatives = parameter_derivatives;
  return evaluate(pairs);
}

void fill_cross_covariance(const Kernel& kernel, const double* parameters, const Points& row_points,
                           const Points& column_points, MatrixView result, Runner& runner) {
  const double n_pairs = 1.0 * row_points.n_rows * column_points.n_rows;
  for_each_column(kernel, parameters, result, n_pairs, runner, [&](KernelEvaluator& evaluator, size_t j) {
    evaluator.for_each_batch(column_points, j, row_points, 0, make_batch_writer(result.column(j)));
  });
}

void fill_lower_covariance(const Kernel& kernel, const double* parameters, const Points& points, size_t first_row,
                           MatrixView result, Runner& runner) {
  const double n_pairs = 0.5 * (points.n_rows + first_row) * (points.n_rows - first_row);
  for_each_column(kernel, parameters, result, n_pairs, runner, [&](KernelEvaluator& evaluator, size_t j) {
    evaluator.for_each_batch(points, j, points, std::max(j, first_row), make_batch_writer(result.column(j)));
  });
}

void fill_symmetric_covariance(const Kernel& kernel, const double* parameters, const Points& points, MatrixView result,
                               Runner& runner) {
  constexpr size_t kBandWidth = 64;  // a tile of kPairBatchSize rows then takes 128 KiB
  const size_t n = points.n_rows;
  const size_t n_bands = ceil_div(n, kBandWidth);
  runner.for_each(n_bands, 0.5 * kernel.nanoseconds_per_pair() * n * n, [&](size_t task, size_t) {
    // From the last band to the first, a task mirrors only into pages that are already mapped. So threads do not wait
    // for each other's page faults.
    const size_t first_column = (n_bands - 1 - task) * kBandWidth;
    KernelEvaluator evaluator(kernel, parameters);
    fill_symmetric_band(evaluator, points, first_column, std::min(kBandWidth, n - first_column), result);
  });
  if (!kernel.has_white_noise()) return;
  std::vector<double> variances(n);
  fill_variances(kernel, parameters, points, WhiteNoise::kInclude, variances.data());
  for (size_t i = 0; i < n; ++i) result(i, i) = variances[i];
}

void fill_variances(const Kernel& kernel, const double* parameters, const Points& points, WhiteNoise white_noise,
                    double* variances) {
  KernelEvaluator(kernel, parameters).for_each_diagonal_batch(points, white_noise, make_batch_writer(variances));
}

}  // namespace hedgerow::gp
