#include "gp/solvers/state_space.hpp"

#include <numeric>

#include "gp/solvers/innovations.hpp"
#include "gp/solvers/kalman_filter.hpp"
#include "support/double_key.hpp"
#include "support/radix_sort.hpp"

namespace hedgerow::gp {
namespace {

StateSpaceForm require_state_space_form(const Kernel& kernel) {
  std::optional<StateSpaceForm> form = StateSpaceForm::from_kernel(kernel);
  if (!form) throw std::invalid_argument("kernel has no state-space form.");
  return std::move(*form);
}

}  // namespace

std::vector<uint32_t> argsort_times(std::span<const double> times) {
  std::vector<uint32_t> indices(times.size());
  std::vector<uint32_t> scratch(times.size());
  std::iota(indices.begin(), indices.end(), 0);
  radix_sort(indices.data(), scratch.data(), indices.size(), [&](uint32_t i) { return encode_double_key(times[i]); });
  return indices;
}

StateSpaceSolver::StateSpaceSolver(const Kernel& kernel, const Observations& observations)
    : Solver(kernel, observations),
      form_(require_state_space_form(kernel)),
      times_(observations.points.column(form_.time_column())) {
  if (!std::is_sorted(times_, times_ + n_points())) sorted_rows_ = argsort_times({times_, n_points()});
}

GramMatrix StateSpaceSolver::compute_gram_matrix(const RightHandSides& right_hand_sides, Runner& runner) {
  const size_t n_rhs = right_hand_sides.size();
  const size_t n_states = form_.n_states();
  GramMatrix gram{.log_determinant = 0, .products = Matrix::zeros(n_rhs, n_rhs)};
  TransitionBatch transitions(n_states);
  std::vector<double> means(n_rhs * n_states);
  const Matrix innovations(kMaxStepsPerBatch, n_rhs);
  dispatch_state_count(n_states, [&](auto static_size) {
    KalmanFilter<double, static_size> saved_filter{.n_states = n_states, .n_rhs = n_rhs, .means = means.data()};
    for_each_time_batch(0, n_points(), {}, transitions, runner, [&](const TimeBatch& batch) {
      double variances[kMaxStepsPerBatch];
      auto filter = saved_filter;  // a local copy can stay in registers
      for (size_t s = 0; s < batch.size; ++s) {
        const size_t row = batch.points[s].index;
        filter.predict(Transition{transitions, s});
        variances[s] = filter.update(get_nugget(row), [&](size_t rhs, double prediction) {
          const double innovation = right_hand_sides[rhs][row] - prediction;
          innovations(s, rhs) = innovation;
          return innovation;
        });
      }
      saved_filter = filter;
      add_innovations(innovations.rows(0, batch.size), variances, gram);
    });
  });
  return gram;
}

// Runs the filter with derivatives in one hyperparameter. Returns the term for
// InnovationDerivativeSums::add_trend_term.
double StateSpaceSolver::run_dual_filter(size_t hyperparameter, MatrixView residual_columns,
                                         const double* nugget_derivatives, InnovationColumns output,
                                         Runner& runner) const {
  const size_t n_rhs = residual_columns.n_columns;
  const size_t n_states = form_.n_states();
  TransitionBatch transitions(n_states);
  TransitionBatch transition_derivatives(n_states);
  std::vector<Dual> means(n_rhs * n_states);
  std::vector<Dual> innovations(n_rhs);
  double trend_term = 0;
  dispatch_state_count(n_states, [&](auto static_size) {
    KalmanFilter<Dual, static_size> filter{.n_states = n_states, .n_rhs = n_rhs, .means = means.data()};
    for_each_time_batch(0, n_points(), {}, transitions, runner, [&](const TimeBatch& batch) {
      form_.fill_transitions(kernel_parameters(), batch.times, batch.size, hyperparameter, transition_derivatives);
      for (size_t s = 0; s < batch.size; ++s) {
        const size_t row = batch.points[s].index;
        filter.predict(DualTransition{.value = {transitions, s}, .derivative = {transition_derivatives, s}});
        const Dual nugget{get_nugget(row), nugget_derivatives ? nugget_derivatives[row] : 0};
        const Dual variance = filter.update(nugget, [&](size_t rhs, Dual prediction) {
          innovations[rhs] = Dual{residual_columns(row, rhs), 0} - prediction;
          return innovations[rhs];
        });
        const double precision = 1 / variance.value;
        const double inverse_std = std::sqrt(precision);
        const double t = variance.derivative * precision;
        output.t[row] = t;
        output.m[row] = innovations[0].derivative * inverse_std;
        if (output.z_or_null) output.z_or_null[row] = innovations[0].value * inverse_std;
        for (const Dual& innovation : std::span(innovations).subspan(1)) {
          trend_term += innovation.value * (innovation.value * t - 2 * innovation.derivative) * precision;
        }
      }
    });
  });
  return trend_term;
}

SolverDerivatives StateSpaceSolver::differentiate(bool integrate_trend, DerivativeOrder, Runner& runner) {
  constexpr double kNanosecondsPerStateUpdate = 15;
  constexpr size_t kRowsPerChunk = 1024;  // so that a chunk's columns stay in cache
  const size_t n = n_points();
  const size_t n_hyperparameters = kernel().n_parameters() + 1;
  const Matrix residual_columns = compute_residual_columns(integrate_trend);
  const Matrix nugget_derivatives = compute_nugget_derivatives();
  const size_t first_nugget_parameter = n_hyperparameters - nugget_derivatives.n_columns;
  const Matrix z(n, 1);
  const Matrix t(n, n_hyperparameters);
  const Matrix m(n, n_hyperparameters);
  InnovationDerivativeSums sums(n_hyperparameters);
  const double nanoseconds = kNanosecondsPerStateUpdate * form_.n_states() * n * n_hyperparameters;
  runner.for_each(n_hyperparameters, nanoseconds, [&](size_t k, size_t) {
    const double* nugget_column =
        k >= first_nugget_parameter ? nugget_derivatives.column(k - first_nugget_parameter) : nullptr;
    const InnovationColumns output{.z_or_null = k == 0 ? z.data : nullptr, .t = t.column(k), .m = m.column(k)};
    sums.add_trend_term(k, run_dual_filter(k, residual_columns, nugget_column, output, runner));
  });
  for (size_t first = 0; first < n; first += kRowsPerChunk) {
    const size_t size = std::min(kRowsPerChunk, n - first);
    sums.add_observations(&z(first, 0), t.rows(first, size), m.rows(first, size));
  }
  return sums.compute_derivatives();
}

}  // namespace hedgerow::gp
