#include "gp/solvers/inducing.hpp"

#include <cmath>

#include "gp/solvers/inducing_chunks.hpp"
#include "gp/solvers/kernel_expansion.hpp"

namespace hedgerow::gp {
namespace {

using namespace lapack;

class InducingInterpolant final : public KernelExpansion {
 public:
  InducingInterpolant(const Solver& solver, const Points& inducing_points, MatrixView factor,
                      MatrixView precision_factor, Matrix weights, Matrix targets)
      : KernelExpansion(solver, inducing_points, factor, precision_factor, std::move(weights)),
        targets_(std::move(targets)) {}

  // As in ridge regression, each residual is divided by 1 - leverage.
  void compute_leave_one_out(MatrixView residuals, double* variances, Runner& runner) const override {
    constexpr double kMinDivisor = 1e-16;
    std::vector<double> inducing_variances(solver_.n_points());
    evaluate(solver_.observations().points, weights_, residuals, variances, inducing_variances.data(), runner);
    for (size_t i = 0; i < solver_.n_points(); ++i) {
      const double nugget = solver_.get_nugget(i);
      const double divisor = std::max(1 - inducing_variances[i] / nugget, kMinDivisor);
      for (size_t k = 0; k < residuals.n_columns; ++k) residuals(i, k) = (targets_(i, k) - residuals(i, k)) / divisor;
      variances[i] += nugget / divisor;
    }
  }

 private:
  Matrix targets_;
};

struct GramSums {
  Matrix products;  // [V rhs]' S [V rhs]
  double nugget_log_determinant = 0;
  double penalty = 0;

  static GramSums create_zero(size_t n_inducing, size_t n_rhs) {
    return {.products = Matrix::zeros(n_inducing + n_rhs, n_inducing + n_rhs)};
  }
};

}  // namespace

bool InducingSolver::factorize_covariance(Runner& runner) {
  fill_lower_covariance(kernel(), kernel_parameters(), inducing_points_, 0, factor_, runner);
  for (size_t j = 0; j < n_inducing(); ++j) factor_(j, j) = factor_(j, j) == 0 ? 1 : factor_(j, j) * (1 + kJitter);
  return factorize_cholesky(factor_, runner);
}

GramMatrix InducingSolver::compute_gram_matrix(const RightHandSides& right_hand_sides, Runner& runner) {
  const size_t m = n_inducing();
  const size_t n_rhs = right_hand_sides.size();
  const auto accumulate = [&](Chunk& chunk, GramSums& sums) {
    const MatrixView V = chunk.cross_covariance;
    const MatrixView augmented = V.columns(0, m + n_rhs);  // it extends into the scratch columns
    trsm(kRight, factor_, kTranspose, V);
    for (size_t k = 0; k < n_rhs; ++k)
      std::copy_n(right_hand_sides[k] + chunk.first_row, chunk.size, augmented.column(m + k));
    const std::vector<double> explained_variances = compute_row_dot_products(V, V);
    sums.nugget_log_determinant -= sum_logs(chunk.precisions.data(), chunk.size);
    for (size_t i = 0; i < chunk.size; ++i) {
      sums.penalty += chunk.precisions[i] * std::max(0.0, chunk.prior_variances[i] - explained_variances[i]);
      chunk.precisions[i] = std::sqrt(chunk.precisions[i]);
    }
    scale_rows(augmented, chunk.precisions.data());
    syrk(1, augmented, kTranspose, sums.products);
  };
  std::vector<GramSums> partial_sums = accumulate_chunks(GramSums::create_zero, n_rhs, runner, accumulate);
  GramSums& total = partial_sums[0];
  for (const GramSums& sums : std::span(partial_sums).subspan(1)) {
    add_scaled(1, sums.products, total.products);
    total.nugget_log_determinant += sums.nugget_log_determinant;
    total.penalty += sums.penalty;
  }

  penalty_ = total.penalty;
  copy_matrix(total.products.block(0, 0, m, m), data_precision_);
  copy_matrix(data_precision_, precision_factor_);
  for (size_t j = 0; j < m; ++j) precision_factor_(j, j) += 1;
  GramMatrix gram{.log_determinant = NAN, .products = Matrix::zeros(n_rhs, n_rhs)};
  if (!std::isfinite(total.nugget_log_determinant) || !factorize_cholesky(precision_factor_, runner)) return gram;

  // The Woodbury identity.
  const MatrixView projections = total.products.block(m, 0, n_rhs, m);
  trsm(kRight, precision_factor_, kTranspose, projections);
  copy_matrix(total.products.block(m, m, n_rhs, n_rhs), gram.products);
  syrk(-1, projections, kNoTranspose, gram.products);
  gram.log_determinant = total.nugget_log_determinant + compute_log_determinant(precision_factor_) + penalty_;
  return gram;
}

// L'^-1 B^-1 V' S targets. Solving with L after the sum would be cheaper, but loses all precision if the noise is
// small.
Matrix InducingSolver::compute_weights(MatrixView targets, Runner& runner) const {
  const auto accumulate = [&](Chunk& chunk, Matrix& sum) {
    const MatrixView weighted_targets = chunk.scratch.columns(0, targets.n_columns);
    copy_matrix(targets.rows(chunk.first_row, chunk.size), weighted_targets);
    scale_rows(weighted_targets, chunk.precisions.data());
    trsm(kRight, factor_, kTranspose, chunk.cross_covariance);
    gemm(1, chunk.cross_covariance, kTranspose, weighted_targets, kNoTranspose, 1, sum);
  };
  std::vector<Matrix> partial_sums = accumulate_chunks(Matrix::zeros, targets.n_columns, runner, accumulate);
  Matrix weights = std::move(partial_sums[0]);
  for (const Matrix& sum : std::span(partial_sums).subspan(1)) add_scaled(1, sum, weights);
  solve_cholesky(precision_factor_, weights, runner);
  solve_triangular(factor_, kTranspose, weights, runner);
  return weights;
}

std::unique_ptr<Interpolant> InducingSolver::create_interpolant(Matrix targets, Runner& runner) const {
  Matrix weights = compute_weights(targets, runner);
  return std::make_unique<InducingInterpolant>(*this, inducing_points_, factor_, precision_factor_, std::move(weights),
                                               std::move(targets));
}

}  // namespace hedgerow::gp
