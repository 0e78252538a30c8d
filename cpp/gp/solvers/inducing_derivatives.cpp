// The derivatives of the variational bound. The notation is that of inducing.hpp and solver.hpp.
//
// Let w be the weights of the residual. For each hyperparameter, D alpha = a + V g, where a = dK w + d(nuggets) alpha
// and g = L^-1 (dK' alpha - dU w). The extra vectors and the trend's columns follow those, each as an `a` with g = 0.
#include "gp/solvers/inducing_chunks.hpp"

namespace hedgerow::gp {

using namespace lapack;

struct InducingSolver::DerivativeInputs {
  MatrixView residual_columns;  // see Solver::compute_residual_columns
  MatrixView weights;           // of those columns
  MatrixView nugget_derivatives;
  MatrixView posterior_map;  // B^-1 L^-1
  MatrixView extra_vectors;
};

// Each has an entry or a column for each of the vectors a + V g.
struct InducingSolver::DerivativeSums {
  std::vector<double> traces;  // including the penalty's derivative
  std::vector<double> penalties;
  std::vector<double> quadratic_forms;  // alpha' a
  Matrix unwhitened_g;                  // L g
  Matrix projections;                   // K' S a
  Matrix products;                      // a' S a

  static DerivativeSums create_zero(size_t n_inducing, size_t n_vectors) {
    return {.traces = std::vector<double>(n_vectors),
            .penalties = std::vector<double>(n_vectors),
            .quadratic_forms = std::vector<double>(n_vectors),
            .unwhitened_g = Matrix::zeros(n_inducing, n_vectors),
            .projections = Matrix::zeros(n_inducing, n_vectors),
            .products = Matrix::zeros(n_vectors, n_vectors)};
  }

  void merge(const DerivativeSums& other) {
    for (size_t k = 0; k < traces.size(); ++k) {
      traces[k] += other.traces[k];
      penalties[k] += other.penalties[k];
      quadratic_forms[k] += other.quadratic_forms[k];
    }
    add_scaled(1, other.unwhitened_g, unwhitened_g);
    add_scaled(1, other.projections, projections);
    add_scaled(1, other.products, products);
  }
};

// The factors of a chunk's derivatives that are the same for all hyperparameters.
struct InducingSolver::ChunkWeights {
  Matrix alphas;                            // C^-1 residual_columns
  MatrixView penalty_coefficients;          // of dK in the penalty, divided by -2
  MatrixView trace_coefficients;            // of dK in the whole trace, divided by 2
  std::vector<double> explained_variances;  // the diagonal of V V'
  std::vector<double> inducing_variances;   // the diagonal of V B^-1 V'
};

InducingSolver::ChunkWeights InducingSolver::compute_chunk_weights(const Chunk& chunk,
                                                                   const DerivativeInputs& inputs) const {
  const size_t m = n_inducing();
  const size_t n_trend_columns = inputs.residual_columns.n_columns - 1;
  const MatrixView K = chunk.cross_covariance;
  Matrix alphas = clone_matrix(inputs.residual_columns.rows(chunk.first_row, chunk.size));
  gemm(-1, K, kNoTranspose, inputs.weights, kNoTranspose, 1, alphas);
  scale_rows(alphas, chunk.precisions.data());

  const MatrixView penalty_coefficients = chunk.scratch.columns(0, m);
  const MatrixView trace_coefficients = chunk.scratch.columns(m, m);
  copy_matrix(K, penalty_coefficients);
  trsm(kRight, factor_, kTranspose, penalty_coefficients);  // V
  gemm(1, penalty_coefficients, kNoTranspose, inputs.posterior_map, kNoTranspose, 0, trace_coefficients);
  std::vector<double> explained_variances = compute_row_dot_products(penalty_coefficients, penalty_coefficients);
  std::vector<double> inducing_variances = compute_row_dot_products(K, trace_coefficients);
  trsm(kRight, factor_, kNoTranspose, penalty_coefficients);  // K U^-1
  scale_rows(chunk.scratch.columns(0, 2 * m), chunk.precisions.data());
  add_scaled(-1, penalty_coefficients, trace_coefficients);
  gemm(-1, alphas.columns(1, n_trend_columns), kNoTranspose, inputs.weights.columns(1, n_trend_columns), kTranspose, 1,
       trace_coefficients);
  return {.alphas = std::move(alphas),
          .penalty_coefficients = penalty_coefficients,
          .trace_coefficients = trace_coefficients,
          .explained_variances = std::move(explained_variances),
          .inducing_variances = std::move(inducing_variances)};
}

void InducingSolver::add_chunk_derivatives(const Chunk& chunk, const DerivativeInputs& inputs,
                                           DerivativeSums& sums) const {
  const size_t size = chunk.size;
  const size_t n_kernel = kernel().n_parameters();
  const size_t n_trend_columns = inputs.residual_columns.n_columns - 1;
  const double* precisions = chunk.precisions.data();
  const ChunkWeights chunk_weights = compute_chunk_weights(chunk, inputs);
  const double* alpha = chunk_weights.alphas.data;
  KernelEvaluator& evaluator = chunk.derivative_evaluator;
  const simd::PointRange rows = observations().points.get_range(chunk.first_row);

  // The terms in dK. Both results are blocks of one matrix, because the contraction takes a single stride.
  const Matrix contractions = Matrix::zeros(simd::kPairBatchSize + n_inducing(), sums.products.n_columns);
  const MatrixView a = contractions.rows(0, size);
  const MatrixView unwhitened_g = contractions.rows(simd::kPairBatchSize, n_inducing());
  for (size_t j = 0; j < n_inducing(); ++j) {
    evaluator.evaluate(pair_point_with_range(inducing_points_, j, rows, size));
    const simd::ContractionOperands operands{
        .inverse = chunk_weights.trace_coefficients.column(j),
        .range_alpha = alpha,
        .point_alpha = inputs.weights(j, 0),
        .range_products = a.data,
        .point_products = &unwhitened_g(j, 0),
        .product_stride = contractions.stride,
        .traces = sums.traces.data(),
    };
    get_covariance_kernels().contract_derivatives(evaluator.get_derivatives(), n_kernel, size, operands);
    for (size_t k = 0; k < n_kernel; ++k) {
      sums.penalties[k] -= 2 * dot(evaluator.get_derivatives(k), chunk_weights.penalty_coefficients.column(j), size);
    }
  }
  add_scaled(1, unwhitened_g, sums.unwhitened_g);

  // The terms in the derivative of the kernel's diagonal.
  evaluator.evaluate(pair_range_with_itself(rows, size, WhiteNoise::kExclude));
  for (size_t k = 0; k < n_kernel; ++k) {
    const double penalty_derivative = dot(evaluator.get_derivatives(k), precisions, size);
    sums.traces[k] += penalty_derivative;
    sums.penalties[k] += penalty_derivative;
  }

  // The terms in the derivatives of the nuggets.
  const MatrixView trend_alphas = chunk_weights.alphas.columns(1, n_trend_columns);
  const std::vector<double> trend_diagonal = compute_row_dot_products(trend_alphas, trend_alphas);
  const size_t first_parameter = n_kernel + 1 - inputs.nugget_derivatives.n_columns;
  for (size_t j = 0; j < inputs.nugget_derivatives.n_columns; ++j) {
    const size_t k = first_parameter + j;
    for (size_t i = 0; i < size; ++i) {
      const double derivative = inputs.nugget_derivatives(chunk.first_row + i, j);
      const double precision = precisions[i];
      const double unexplained_variance = chunk.prior_variances[i] - chunk_weights.explained_variances[i];
      const double penalty_decrease = derivative * precision * precision * unexplained_variance;
      const double inverse_diagonal = precision * (1 - precision * chunk_weights.inducing_variances[i]);
      sums.traces[k] += derivative * (inverse_diagonal - trend_diagonal[i]) - penalty_decrease;
      sums.penalties[k] -= penalty_decrease;
      a(i, k) += derivative * alpha[i];
    }
  }

  for (size_t k = 0; k <= n_kernel; ++k) sums.quadratic_forms[k] += dot(a.column(k), alpha, size);
  copy_matrix(inputs.extra_vectors.rows(chunk.first_row, size),
              a.columns(n_kernel + 1, inputs.extra_vectors.n_columns));
  copy_matrix(inputs.residual_columns.block(chunk.first_row, 1, size, n_trend_columns),
              a.columns(a.n_columns - n_trend_columns, n_trend_columns));
  const Matrix weighted_a = clone_matrix(a);
  scale_rows(weighted_a, precisions);
  gemm(1, chunk.cross_covariance, kTranspose, weighted_a, kNoTranspose, 1, sums.projections);
  gemm(1, a, kTranspose, weighted_a, kNoTranspose, 1, sums.products);
}

// The coefficient of dU is L'^-1 (B - I) L^-1 in the penalty, and L'^-1 (B^-1 - I) L^-1 in the log determinant.
void InducingSolver::add_inducing_derivatives(MatrixView weights, DerivativeSums& sums, Runner& runner) const {
  const size_t m = n_inducing();
  const Matrix penalty_coefficients(m, m);
  for (size_t j = 0; j < m; ++j) {
    for (size_t i = j; i < m; ++i) {
      penalty_coefficients(i, j) = data_precision_(i, j);
      penalty_coefficients(j, i) = data_precision_(i, j);
    }
  }
  const Matrix trace_coefficients = clone_matrix(penalty_coefficients);
  solve_cholesky(precision_factor_, trace_coefficients, runner);  // I - B^-1, without cancellation
  for (const Matrix* coefficients : {&penalty_coefficients, &trace_coefficients}) {
    solve_triangular(factor_, kTranspose, *coefficients, runner);
    trsm(kRight, factor_, kNoTranspose, *coefficients);
  }
  const MatrixView trend_weights = weights.columns(1, weights.n_columns - 1);
  gemm(1, trend_weights, kNoTranspose, trend_weights, kTranspose, -1, trace_coefficients);

  KernelEvaluator evaluator(kernel(), kernel_parameters(), KernelDerivatives::kParameters);
  std::vector<double> derivatives(simd::kPairBatchSize);
  for (size_t j = 0; j < m; ++j) {
    evaluator.for_each_batch(inducing_points_, j, inducing_points_, 0, [&](size_t first, size_t size, const double*) {
      for (size_t k = 0; k < kernel().n_parameters(); ++k) {
        std::copy_n(evaluator.get_derivatives(k), size, derivatives.begin());
        if (j >= first && j < first + size) derivatives[j - first] *= 1 + kJitter;
        const double penalty_derivative = dot(derivatives.data(), &penalty_coefficients(first, j), size);
        sums.penalties[k] += penalty_derivative;
        sums.traces[k] += penalty_derivative + dot(derivatives.data(), &trace_coefficients(first, j), size);
        sums.unwhitened_g(j, k) -= dot(derivatives.data(), &weights(first, 0), size);
      }
    });
  }
}

// (a + V g)' C^-1 (a + V g) = a' S a + g' g - (V' S a - g)' B^-1 (V' S a - g). Overwrites the matrices of `sums`.
void InducingSolver::compute_information(const DerivativeSums& sums, MatrixView information) const {
  const MatrixView g = sums.unwhitened_g;
  const MatrixView difference = sums.projections;
  add_scaled(-1, g, difference);
  trsm(kLeft, factor_, kNoTranspose, g);
  trsm(kLeft, factor_, kNoTranspose, difference);
  trsm(kLeft, precision_factor_, kNoTranspose, difference);
  gemm(1, g, kTranspose, g, kNoTranspose, 1, sums.products);
  gemm(-1, difference, kTranspose, difference, kNoTranspose, 1, sums.products);

  const size_t size = information.n_rows;
  const MatrixView trend_projections = sums.products.block(size, 0, sums.products.n_rows - size, size);
  copy_matrix(sums.products.block(0, 0, size, size), information);
  gemm(-1, trend_projections, kTranspose, trend_projections, kNoTranspose, 1, information);
}

SolverDerivatives InducingSolver::compute_derivatives(bool integrate_trend, MatrixView extra_vectors, Runner& runner) {
  constexpr double kPenaltyOffset = 1e-3;  // heuristic; bounds the curvature where the penalty is near 0
  const size_t m = n_inducing();
  const size_t n_hyperparameters = kernel().n_parameters() + 1;
  const size_t information_size = n_hyperparameters + extra_vectors.n_columns;
  const size_t n_vectors = information_size + (integrate_trend ? n_trend_terms() : 0);
  const Matrix residual_columns = compute_residual_columns(integrate_trend);
  const Matrix weights = compute_weights(residual_columns, runner);
  const Matrix nugget_derivatives = compute_nugget_derivatives();
  const Matrix posterior_map = Matrix::zeros(m, m);
  for (size_t j = 0; j < m; ++j) posterior_map(j, j) = 1;
  solve_triangular(factor_, kNoTranspose, posterior_map, runner);
  solve_cholesky(precision_factor_, posterior_map, runner);

  const DerivativeInputs inputs{.residual_columns = residual_columns,
                                .weights = weights,
                                .nugget_derivatives = nugget_derivatives,
                                .posterior_map = posterior_map,
                                .extra_vectors = extra_vectors};
  const auto accumulate = [&](Chunk& chunk, DerivativeSums& sums) { add_chunk_derivatives(chunk, inputs, sums); };
  std::vector<DerivativeSums> partial_sums =
      accumulate_chunks(DerivativeSums::create_zero, n_vectors, runner, accumulate);
  DerivativeSums& total = partial_sums[0];
  for (const DerivativeSums& sums : std::span(partial_sums).subspan(1)) total.merge(sums);
  add_inducing_derivatives(weights, total, runner);

  SolverDerivatives result;
  for (size_t k = 0; k < n_hyperparameters; ++k) {
    result.traces.push_back(total.traces[k]);
    result.quadratic_forms.push_back(total.quadratic_forms[k] + dot(total.unwhitened_g.column(k), weights.data, m));
    // The penalty is nearly a product of powers of the hyperparameters, so its logarithm is nearly linear.
    for (size_t j = 0; j < n_hyperparameters; ++j) {
      result.penalty_curvature.push_back(total.penalties[k] * total.penalties[j] / (penalty_ + kPenaltyOffset));
    }
  }
  compute_information(total, resize_to_square(result.information, information_size));
  return result;
}

}  // namespace hedgerow::gp
