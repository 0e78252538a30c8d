#include "gp/solvers/kernel_expansion.hpp"

#include "gp/cholesky.hpp"

namespace hedgerow::gp {

using namespace lapack;

// Heuristic: enough for BLAS to run at full speed, and few enough for Ctrl-C to take effect promptly.
size_t KernelExpansion::compute_queries_per_task(size_t n_queries, bool needs_variances, Runner& runner) const {
  constexpr double kMaxFlopsPerTask = 2e10;
  constexpr double kMinQueries = 32;
  constexpr double kMaxQueriesWithVariances = 512;
  constexpr double kMaxQueriesWithoutVariances = 64;
  if (n_queries == 0) return 1;
  const double upper_limit = needs_variances ? kMaxQueriesWithVariances : kMaxQueriesWithoutVariances;
  const auto max_queries =
      static_cast<size_t>(std::clamp(kMaxFlopsPerTask / n_centers() / n_centers(), kMinQueries, upper_limit));
  const size_t n_tasks = runner.n_threads() * ceil_div(n_queries, max_queries * runner.n_threads());
  return ceil_div(n_queries, n_tasks);
}

// Subtracts v'v from `variances`, and adds w'w to `inducing_variances`. Overwrites `cross_covariance`.
void KernelExpansion::update_variances(MatrixView cross_covariance, double* variances,
                                       double* inducing_variances) const {
  const auto compute_squared_norm = [&](size_t j) {
    return dot(cross_covariance.column(j), cross_covariance.column(j), n_centers());
  };
  trsm(kLeft, factor_, kNoTranspose, cross_covariance);
  for (size_t j = 0; j < cross_covariance.n_columns; ++j)
    variances[j] = std::max(0.0, variances[j] - compute_squared_norm(j));
  if (!precision_factor_) return;
  trsm(kLeft, *precision_factor_, kNoTranspose, cross_covariance);
  for (size_t j = 0; j < cross_covariance.n_columns; ++j) inducing_variances[j] += compute_squared_norm(j);
}

void KernelExpansion::evaluate(const Points& queries, MatrixView weights, MatrixView predictions, double* variances,
                               double* inducing_variances, Runner& runner) const {
  const Kernel& kernel = solver_.kernel();
  const size_t queries_per_task = compute_queries_per_task(queries.n_rows, variances != nullptr, runner);
  const size_t n_other_targets = predictions.n_columns - 1;
  const bool stores_covariances = variances || n_other_targets > 0;
  if (variances) fill_variances(kernel, solver_.kernel_parameters(), queries, WhiteNoise::kExclude, variances);
  if (!inducing_variances) inducing_variances = variances;
  const double nanoseconds_per_pair = kernel.nanoseconds_per_pair() + 2 * kNanosecondsPerFlop * predictions.n_columns +
                                      (variances ? kNanosecondsPerFlop * n_centers() : 0);

  PerWorker<Matrix> workspaces(runner);
  const auto evaluate_chunk = [&](size_t first, size_t count, size_t worker) {
    const Matrix& workspace = workspaces.get(worker, stores_covariances ? n_centers() : 0, queries_per_task);
    const MatrixView cross_covariance = workspace.columns(0, count);
    KernelEvaluator evaluator(kernel, solver_.kernel_parameters());
    for (size_t j = 0; j < count; ++j) {
      double prediction = 0;
      evaluator.for_each_batch(queries, first + j, centers_, 0,
                               [&](size_t row, size_t size, const double* covariances) {
                                 prediction += dot(covariances, &weights(row, 0), size);
                                 if (stores_covariances) std::copy_n(covariances, size, &cross_covariance(row, j));
                               });
      predictions(first + j, 0) = prediction;
    }
    if (n_other_targets > 0) {
      gemm(1, cross_covariance, kTranspose, weights.columns(1, n_other_targets), kNoTranspose, 0,
           predictions.block(first, 1, count, n_other_targets));
    }
    if (variances) update_variances(cross_covariance, variances + first, inducing_variances + first);
  };
  runner.for_each_chunk(queries.n_rows, queries_per_task, nanoseconds_per_pair * n_centers(), evaluate_chunk);
}

void KernelExpansion::predict(const Points& queries, MatrixView predictions, double* variances, Runner& runner) const {
  evaluate(queries, weights_, predictions, variances, nullptr, runner);
}

void KernelExpansion::add_gradients(const Points& queries, MatrixView gradients, Runner& runner) const {
  // Heuristics for the size of a task.
  constexpr size_t kPairsPerTask = 65536;
  constexpr size_t kOverheadPairsPerQuery = 64;
  const Kernel& kernel = solver_.kernel();
  const auto columns = kernel.input_columns();
  const size_t queries_per_task = 1 + kPairsPerTask / (n_centers() + kOverheadPairsPerQuery);
  const double nanoseconds_per_query =
      (kernel.nanoseconds_per_pair() + kNanosecondsPerDerivative * columns.size()) * n_centers();
  runner.for_each_chunk(
      queries.n_rows, queries_per_task, nanoseconds_per_query, [&](size_t first, size_t count, size_t) {
        KernelEvaluator evaluator(kernel, solver_.kernel_parameters(), KernelDerivatives::kInputs);
        for (size_t query = first; query < first + count; ++query) {
          evaluator.for_each_batch(queries, query, centers_, 0, [&](size_t row, size_t size, const double*) {
            for (size_t k = 0; k < columns.size(); ++k) {
              gradients(columns[k], query) += dot(evaluator.get_derivatives(k), &weights_(row, 0), size);
            }
          });
        }
      });
}

// Returns a column v per query.
Matrix KernelExpansion::compute_whitened_covariances(const Points& queries, Runner& runner) const {
  Matrix result(n_centers(), queries.n_rows, Matrix::UninitializedPadding{});
  fill_cross_covariance(solver_.kernel(), solver_.kernel_parameters(), centers_, queries, result, runner);
  solve_triangular(factor_, kNoTranspose, result, runner);
  return result;
}

// v'v - w'w is an expansion at `rows`, with weights that depend only on `columns`.
void KernelExpansion::compute_cross_covariance(const Points& rows, const Points& columns, MatrixView result,
                                               Runner& runner) const {
  const Matrix weights = compute_whitened_covariances(columns, runner);
  if (precision_factor_) {
    const Matrix correction = clone_matrix(weights);
    solve_cholesky(*precision_factor_, correction, runner);
    add_scaled(-1, correction, weights);
  }
  solve_triangular(factor_, kTranspose, weights, runner);
  const Matrix explained_covariance(rows.n_rows, columns.n_rows);
  evaluate(rows, weights, explained_covariance, nullptr, nullptr, runner);
  fill_cross_covariance(solver_.kernel(), solver_.kernel_parameters(), rows, columns, result, runner);
  add_scaled(-1, explained_covariance, result);
}

void KernelExpansion::compute_covariance(const Points& queries, MatrixView result, Runner& runner) const {
  const Matrix whitened = compute_whitened_covariances(queries, runner);
  fill_lower_covariance(solver_.kernel(), solver_.kernel_parameters(), queries, 0, result, runner);
  add_gram_matrix(-1, whitened, kTranspose, result, runner);
  if (!precision_factor_) return;
  solve_triangular(*precision_factor_, kNoTranspose, whitened, runner);
  add_gram_matrix(1, whitened, kTranspose, result, runner);
}

}  // namespace hedgerow::gp
