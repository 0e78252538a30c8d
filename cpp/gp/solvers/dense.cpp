#include "gp/solvers/dense.hpp"

#include <utility>

#include "gp/cholesky.hpp"
#include "gp/solvers/kernel_expansion.hpp"

namespace hedgerow::gp {
namespace {

using namespace lapack;

class DenseInterpolant final : public KernelExpansion {
 public:
  using KernelExpansion::KernelExpansion;

  // The residual is (C^-1 target)_i / (C^-1)_ii, and its variance is 1 / (C^-1)_ii.
  void compute_leave_one_out(MatrixView residuals, double* variances, Runner& runner) const override {
    const size_t n = solver_.n_points();
    const Matrix inverse_factor(n, n, Matrix::UninitializedPadding{});
    for (size_t j = 0; j < n; ++j) {
      runner.check_cancelled();
      std::copy_n(&factor_(j, j), n - j, &inverse_factor(j, j));
    }
    invert_triangular(inverse_factor, runner);
    for (size_t i = 0; i < n; ++i) {
      variances[i] = 1 / dot(&inverse_factor(i, i), &inverse_factor(i, i), n - i);
      for (size_t k = 0; k < residuals.n_columns; ++k) residuals(i, k) = weights_(i, k) * variances[i];
    }
  }

  // A third of the work of `predict`.
  void predict_at_observations(const Points&, MatrixView targets, double* variances, Runner& runner) const override {
    if (variances) compute_leave_one_out(targets.columns(0, 0), variances, runner);
    for (size_t i = 0; i < solver_.n_points(); ++i) {
      const double nugget = solver_.get_nugget(i);
      for (size_t k = 0; k < targets.n_columns; ++k) targets(i, k) -= nugget * weights_(i, k);
      if (variances) variances[i] = std::max(0.0, nugget * (1 - nugget / variances[i]));
    }
  }
};

}  // namespace

void DenseSolver::reuse_factorization(const DenseSolver& previous) {
  n_reused_rows_ = std::min(previous.n_points(), n_points());
  for (size_t j = 0; j < n_reused_rows_; ++j) std::copy_n(&previous.matrix_(j, j), n_reused_rows_ - j, &matrix_(j, j));
}

bool DenseSolver::factorize_covariance(Runner& runner) {
  const size_t n_factorized = std::exchange(n_reused_rows_, 0);
  fill_lower_covariance(kernel(), kernel_parameters(), observations().points, n_factorized, matrix_, runner);
  for (size_t i = n_factorized; i < n_points(); ++i) matrix_(i, i) += get_nugget(i);
  return n_factorized > 0 ? extend_cholesky(matrix_, n_factorized, runner) : factorize_cholesky(matrix_, runner);
}

GramMatrix DenseSolver::compute_gram_matrix(const RightHandSides& right_hand_sides, Runner&) {
  const size_t n_rhs = right_hand_sides.size();
  const Matrix whitened(n_points(), n_rhs);
  for (size_t k = 0; k < n_rhs; ++k) std::copy_n(right_hand_sides[k], n_points(), whitened.column(k));
  trsm(kLeft, matrix_, kNoTranspose, whitened);
  GramMatrix gram{.log_determinant = compute_log_determinant(matrix_), .products = Matrix(n_rhs, n_rhs)};
  gemm(1, whitened, kTranspose, whitened, kNoTranspose, 0, gram.products);
  return gram;
}

std::unique_ptr<Interpolant> DenseSolver::create_interpolant(Matrix targets, Runner& runner) const {
  solve_cholesky(matrix_, targets, runner);
  return std::make_unique<DenseInterpolant>(*this, observations().points, matrix_, std::nullopt, std::move(targets));
}

SolverDerivatives DenseSolver::compute_derivatives(bool integrate_trend, DerivativeOrder order,
                                                   MatrixView extra_vectors, Runner& runner) {
  const size_t n_hyperparameters = kernel().n_parameters() + 1;
  const Matrix solved_columns = compute_residual_columns(true);
  solve_cholesky(matrix_, solved_columns, runner);
  const double* alpha = solved_columns.data;
  const MatrixView solved_trend = solved_columns.columns(1, n_trend_terms());  // P = C^-1 - solved_trend solved_trend'
  matrix_.clear_padding();
  invert_from_cholesky(matrix_, runner);
  if (integrate_trend) add_gram_matrix(-1, solved_trend, kNoTranspose, matrix_, runner);

  Contractions contractions = contract_off_diagonal(alpha, runner);
  add_diagonal_contractions(alpha, contractions);
  SolverDerivatives result;
  result.traces = std::move(contractions.traces);
  for (size_t k = 0; k < n_hyperparameters; ++k) {
    result.quadratic_forms.push_back(dot(contractions.products.column(k), alpha, n_points()));
  }
  if (order == DerivativeOrder::kGradient) return result;

  const size_t n_vectors = n_hyperparameters + extra_vectors.n_columns;
  const Matrix vectors(n_points(), n_vectors);
  copy_matrix(contractions.products, vectors.columns(0, n_hyperparameters));
  copy_matrix(extra_vectors, vectors.columns(n_hyperparameters, extra_vectors.n_columns));
  const Matrix solved_vectors(n_points(), n_vectors);
  symm(matrix_, vectors, solved_vectors);
  const MatrixView information = resize_to_square(result.information, n_vectors);
  gemm(1, vectors, kTranspose, solved_vectors, kNoTranspose, 0, information);
  if (!integrate_trend) {
    const Matrix trend_projections(n_trend_terms(), n_vectors);
    gemm(1, solved_trend, kTranspose, vectors, kNoTranspose, 0, trend_projections);
    gemm(-1, trend_projections, kTranspose, trend_projections, kNoTranspose, 1, information);
  }
  return result;
}

// One pass over the pairs, which never stores a D.
DenseSolver::Contractions DenseSolver::contract_off_diagonal(const double* alpha, Runner& runner) const {
  constexpr size_t kColumnsPerCancellationCheck = 64;
  const Points& points = observations().points;
  const size_t n = n_points();
  const size_t n_kernel = kernel().n_parameters();
  const double nanoseconds = (kernel().nanoseconds_per_pair() + kNanosecondsPerDerivative * n_kernel) * n * n / 2;
  const size_t n_tasks = runner.compute_worker_count(n, nanoseconds);
  std::vector<Matrix> task_products;
  for (size_t task = 0; task < n_tasks; ++task) task_products.push_back(Matrix::zeros(n, n_kernel + 1));
  const Matrix task_traces = Matrix::zeros(n_kernel, n_tasks);

  // Columns are assigned round-robin, and not dynamically, so that the sums are reproducible.
  runner.for_each(n_tasks, nanoseconds, [&](size_t task, size_t) {
    KernelEvaluator evaluator(kernel(), kernel_parameters(), KernelDerivatives::kParameters);
    const Matrix& products = task_products[task];
    for (size_t j = task; j < n; j += n_tasks) {
      if ((j / n_tasks + 1) % kColumnsPerCancellationCheck == 0) runner.check_cancelled();
      evaluator.for_each_batch(points, j, points, j + 1, [&](size_t first, size_t size, const double*) {
        const simd::ContractionOperands operands{
            .inverse = &matrix_(first, j),
            .range_alpha = alpha + first,
            .point_alpha = alpha[j],
            .range_products = &products(first, 0),
            .point_products = &products(j, 0),
            .product_stride = products.stride,
            .traces = task_traces.column(task),
        };
        get_covariance_kernels().contract_derivatives(evaluator.get_derivatives(), n_kernel, size, operands);
      });
    }
  });

  Contractions total{.products = std::move(task_products[0]), .traces = std::vector<double>(n_kernel + 1)};
  for (size_t task = 0; task < n_tasks; ++task) {
    for (size_t k = 0; k < n_kernel; ++k) total.traces[k] += task_traces(k, task);
    if (task > 0) add_scaled(1, task_products[task].columns(0, n_kernel), total.products);
  }
  return total;
}

void DenseSolver::add_diagonal_contractions(const double* alpha, Contractions& contractions) const {
  const size_t n_kernel = kernel().n_parameters();
  const auto add_entry = [&](size_t k, size_t i, double derivative) {
    contractions.products(i, k) += derivative * alpha[i];
    contractions.traces[k] += derivative * matrix_(i, i);
  };
  KernelEvaluator evaluator(kernel(), kernel_parameters(), KernelDerivatives::kParameters);
  const Points& points = observations().points;
  evaluator.for_each_diagonal_batch(points, WhiteNoise::kExclude, [&](size_t first, size_t size, const double*) {
    for (size_t k = 0; k < n_kernel; ++k) {
      const double* derivatives = evaluator.get_derivatives(k);
      for (size_t i = 0; i < size; ++i) add_entry(k, first + i, derivatives[i]);
    }
  });
  const Matrix nugget_derivatives = compute_nugget_derivatives();
  const size_t first_parameter = n_kernel + 1 - nugget_derivatives.n_columns;
  for (size_t j = 0; j < nugget_derivatives.n_columns; ++j) {
    for (size_t i = 0; i < n_points(); ++i) add_entry(first_parameter + j, i, nugget_derivatives(i, j));
  }
}

}  // namespace hedgerow::gp
