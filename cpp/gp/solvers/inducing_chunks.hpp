// The loop over chunks of rows, which inducing.cpp and inducing_derivatives.cpp share.
#pragma once

#include "gp/cholesky.hpp"
#include "gp/solvers/inducing.hpp"

namespace hedgerow::gp {

inline void scale_rows(MatrixView matrix, const double* factors) {
  for (size_t j = 0; j < matrix.n_columns; ++j) {
    for (size_t i = 0; i < matrix.n_rows; ++i) matrix(i, j) *= factors[i];
  }
}

inline std::vector<double> compute_row_dot_products(MatrixView a, MatrixView b) {
  std::vector<double> sums(a.n_rows);
  for (size_t j = 0; j < a.n_columns; ++j) {
    for (size_t i = 0; i < a.n_rows; ++i) sums[i] += a(i, j) * b(i, j);
  }
  return sums;
}

struct InducingSolver::Chunk {
  size_t first_row;
  size_t size;
  MatrixView cross_covariance;     // K
  MatrixView scratch;              // directly after K: twice its columns, plus `n_extra_columns`
  std::vector<double> precisions;  // S
  std::vector<double> prior_variances;
  KernelEvaluator& derivative_evaluator;
};

template <class Sum, class Accumulate>
std::vector<Sum> InducingSolver::accumulate_chunks(Sum (*create_zero)(size_t, size_t), size_t n_extra_columns,
                                                   Runner& runner, Accumulate&& accumulate) const {
  const size_t m = n_inducing();
  const size_t n_chunks = ceil_div(n_points(), simd::kPairBatchSize);
  const double nanoseconds = (kernel().nanoseconds_per_pair() + 2 * kNanosecondsPerFlop * m) * m * n_points();
  const size_t n_tasks = runner.compute_worker_count(n_chunks, nanoseconds);
  std::vector<Sum> sums;
  for (size_t task = 0; task < n_tasks; ++task) sums.push_back(create_zero(m, n_extra_columns));

  // Chunks are assigned round-robin, and not dynamically, so that the sums are reproducible.
  runner.for_each(n_tasks, nanoseconds, [&](size_t task, size_t) {
    KernelEvaluator evaluator(kernel(), kernel_parameters());
    KernelEvaluator derivative_evaluator(kernel(), kernel_parameters(), KernelDerivatives::kParameters);
    Matrix workspace(simd::kPairBatchSize, 3 * m + n_extra_columns);
    for (size_t index = task; index < n_chunks; index += n_tasks) {
      runner.check_cancelled();
      const size_t first_row = index * simd::kPairBatchSize;
      const size_t size = std::min(simd::kPairBatchSize, n_points() - first_row);
      if (size < workspace.n_rows) workspace = Matrix(size, workspace.n_columns);
      const simd::PointRange rows = observations().points.get_range(first_row);
      const double* variances = evaluator.evaluate(pair_range_with_itself(rows, size, WhiteNoise::kExclude));
      Chunk chunk{.first_row = first_row,
                  .size = size,
                  .cross_covariance = workspace.columns(0, m),
                  .scratch = workspace.columns(m, 2 * m + n_extra_columns),
                  .precisions = std::vector<double>(size),
                  .prior_variances = {variances, variances + size},
                  .derivative_evaluator = derivative_evaluator};
      for (size_t i = 0; i < size; ++i) chunk.precisions[i] = 1 / get_nugget(first_row + i);
      for (size_t j = 0; j < m; ++j) {
        const double* covariances = evaluator.evaluate(pair_point_with_range(inducing_points_, j, rows, size));
        std::copy_n(covariances, size, chunk.cross_covariance.column(j));
      }
      accumulate(chunk, sums[task]);
    }
  });
  return sums;
}

}  // namespace hedgerow::gp
