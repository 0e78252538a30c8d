// Prediction for StateSpaceSolver, by Kalman smoothing.
#include <utility>

#include "gp/solvers/kalman_smoother.hpp"
#include "support/random.hpp"

namespace hedgerow::gp {
namespace {

struct SortedQueries {
  explicit SortedQueries(std::span<const double> unsorted_times) : rows(argsort_times(unsorted_times)) {
    for (const uint32_t row : rows) times.push_back(unsorted_times[row]);
  }

  std::vector<uint32_t> rows;  // by rank
  std::vector<double> times;
};

// The Cholesky factor of Q, which may be singular.
template <size_t Capacity>
void factorize_process_noise(const Transition& transition, size_t n_states, double (&factor)[Capacity][Capacity]) {
  constexpr double kMinRelativeVariance = 1e-15;  // a smaller conditional variance is rounding error
  for (size_t i = 0; i < n_states; ++i) {
    for (size_t j = 0; j <= i; ++j) {
      double remainder = transition.get_process_noise(i, j);
      for (size_t k = 0; k < j; ++k) remainder -= factor[i][k] * factor[j][k];
      if (j < i) {
        factor[i][j] = factor[j][j] > 0 ? remainder / factor[j][j] : 0;
      } else {
        factor[i][i] = remainder > kMinRelativeVariance * transition.get_process_noise(i, i) ? std::sqrt(remainder) : 0;
      }
    }
  }
}

template <size_t StaticSize>
class StateSpaceInterpolant final : public Interpolant {
 public:
  StateSpaceInterpolant(const StateSpaceSolver& solver, Matrix targets, Runner& runner)
      : solver_(solver), smoother_(solver, std::move(targets), runner) {}

  void predict(const Points& queries, MatrixView predictions, double* variances, Runner& runner) const override {
    const SortedQueries sorted(get_times(queries));
    smoother_.for_each_query(sorted.times, predictions.n_columns, runner, [&](size_t rank, const Moments& moments) {
      const size_t row = sorted.rows[rank];
      for (size_t rhs = 0; rhs < predictions.n_columns; ++rhs) {
        predictions(row, rhs) = moments.compute_smoothed_mean(rhs, n_states() - 1);
      }
      if (variances) variances[row] = std::max(0.0, moments.compute_smoothed_variance());
    });
  }

  // A rough process is not differentiable at an observation, so this is the mean of the two one-sided derivatives.
  void add_gradients(const Points& queries, MatrixView gradients, Runner& runner) const override {
    constexpr double kOffsetPerTimeRange = 1e-11;
    constexpr double kMinRelativeOffset = 2.3e-16;  // just over one ulp
    constexpr double kMinOffset = 1e-300;
    const double time_range = solver_.get_time(solver_.n_points() - 1) - solver_.get_time(0);
    const double min_offset = kOffsetPerTimeRange * time_range + kMinOffset;
    std::vector<double> times;
    for (const double time : get_times(queries)) {
      const double offset = std::max(min_offset, kMinRelativeOffset * std::fabs(time));
      times.push_back(time - offset);
      times.push_back(time + offset);
    }
    const SortedQueries sorted(times);
    std::vector<double> derivatives(times.size());
    smoother_.for_each_query(sorted.times, 1, runner, [&](size_t rank, const Moments& moments) {
      double state[kMaxStates];
      for (size_t i = 0; i < n_states(); ++i) state[i] = moments.compute_smoothed_mean(0, i);
      derivatives[sorted.rows[rank]] = solver_.form().compute_time_derivative(
          solver_.kernel_parameters(), sorted.times[rank], state, moments.adjoint.get_mean(0));
    });
    for (size_t i = 0; i < derivatives.size(); ++i)
      gradients(solver_.form().time_column(), i / 2) += derivatives[i] / 2;
  }

  void compute_leave_one_out(MatrixView residuals, double* variances, Runner& runner) const override {
    smoother_.compute_leave_one_out(residuals, variances, runner);
  }

  void compute_cross_covariance(const Points& rows, const Points& columns, MatrixView result,
                                Runner& runner) const override;
  void sample_errors(const Points& queries, uint64_t seed, MatrixView errors, Runner& runner) const override;

 private:
  using Smoother = KalmanSmoother<StaticSize>;
  using State = Smoother::State;
  using Moments = Smoother::Moments;

  size_t n_states() const { return smoother_.n_states(); }
  std::span<const double> get_times(const Points& points) const {
    return {points.column(solver_.form().time_column()), points.n_rows};
  }

  Matrix compute_error_transitions(std::span<const double> query_times, Runner& runner) const;
  void sample_prior(const SortedQueries& queries, Random& random, MatrixView query_values, MatrixView observed_values,
                    Runner& runner) const;

  const StateSpaceSolver& solver_;
  Smoother smoother_;
};

// Returns a column per query: the matrix that maps the filter's error at the previous query to its error at this one.
// That is the filter's response to the identity matrix as its means, with all observations 0.
template <size_t StaticSize>
Matrix StateSpaceInterpolant<StaticSize>::compute_error_transitions(std::span<const double> query_times,
                                                                    Runner& runner) const {
  constexpr double kFlushThreshold = 1e-100;  // subnormal numbers are slow
  const size_t d = n_states();
  Matrix result(d * d, query_times.size());
  TransitionBatch transitions(d);
  std::vector<double> means(d * d);
  State filter{.n_states = d, .n_rhs = d, .means = means.data()};
  solver_.for_each_time_batch(0, solver_.n_points(), query_times, transitions, runner, [&](const TimeBatch& batch) {
    for (size_t s = 0; s < batch.size; ++s) {
      const TimePoint point = batch.points[s];
      filter.predict(Transition{transitions, s});
      if (!point.is_query)
        filter.update(solver_.get_nugget(point.index), [](size_t, double prediction) { return -prediction; });
      for (size_t i = 0; i < d * d; ++i) {
        if (point.is_query) result(i, point.index) = std::exchange(means[i], i % (d + 1) == 0 ? 1 : 0);
        if (std::fabs(means[i]) < kFlushThreshold) means[i] = 0;
      }
    }
  });
  return result;
}

// The covariance of two queries is the last column of I - N P at the later one, transposed, times the error transitions
// between them, times the last column of P at the earlier one (Durbin and Koopman, 2012, section 4.7).
template <size_t StaticSize>
void StateSpaceInterpolant<StaticSize>::compute_cross_covariance(const Points& rows, const Points& columns,
                                                                 MatrixView result, Runner& runner) const {
  const SortedQueries sorted(get_times(concatenate_points(rows, columns)));
  const size_t n_queries = sorted.rows.size();
  const Matrix error_transitions = compute_error_transitions(sorted.times, runner);
  const Matrix earlier_factors(n_states(), n_queries);
  const Matrix later_factors(n_states(), n_queries);
  smoother_.for_each_query(sorted.times, 0, runner, [&](size_t rank, const Moments& moments) {
    for (size_t i = 0; i < n_states(); ++i) {
      earlier_factors(i, rank) = moments.filter.get_covariance(i, n_states() - 1);
      later_factors(i, rank) = moments.compute_error_coefficient(i);
    }
  });

  // Fills the entries of a column for the rows that are after its query, or before it.
  const auto sweep_from = [&](size_t start_rank, bool is_forward, double* column) {
    const size_t d = n_states();
    const Matrix& start_factors = is_forward ? earlier_factors : later_factors;
    const Matrix& end_factors = is_forward ? later_factors : earlier_factors;
    const size_t n_steps = is_forward ? n_queries - 1 - start_rank : start_rank;
    double current[State::kCapacity];
    double previous[State::kCapacity];
    std::copy_n(start_factors.column(start_rank), d, current);
    for (size_t step = 1; step <= n_steps; ++step) {
      const size_t rank = is_forward ? start_rank + step : start_rank - step;
      const double* transition = error_transitions.column(is_forward ? rank : rank + 1);
      std::copy_n(current, d, previous);
      for (size_t i = 0; i < d; ++i) {
        current[i] =
            sum_range(0, d, [&](size_t k) { return transition[is_forward ? k * d + i : i * d + k] * previous[k]; });
      }
      const size_t row = sorted.rows[rank];
      if (row < rows.n_rows) column[row] = sum_range(0, d, [&](size_t k) { return current[k] * end_factors(k, rank); });
    }
  };
  const double nanoseconds = 2.0 * n_states() * n_states() * n_queries * columns.n_rows;
  runner.for_each(n_queries, nanoseconds, [&](size_t rank, size_t) {
    if (sorted.rows[rank] < rows.n_rows) return;
    double* column = result.column(sorted.rows[rank] - rows.n_rows);
    sweep_from(rank, true, column);
    sweep_from(rank, false, column);
  });
}

// Writes joint draws, one per column, of the latent function at the queries and of the noisy observations.
template <size_t StaticSize>
void StateSpaceInterpolant<StaticSize>::sample_prior(const SortedQueries& queries, Random& random,
                                                     MatrixView query_values, MatrixView observed_values,
                                                     Runner& runner) const {
  const size_t n_draws = query_values.n_columns;
  TransitionBatch transitions(n_states());
  std::vector<double> states(n_draws * n_states());
  State filter{.n_states = n_states(), .n_rhs = n_draws, .means = states.data()};  // only its means are used
  solver_.for_each_time_batch(0, solver_.n_points(), queries.times, transitions, runner, [&](const TimeBatch& batch) {
    for (size_t s = 0; s < batch.size; ++s) {
      const TimePoint point = batch.points[s];
      const Transition transition{transitions, s};
      double noise_factor[State::kCapacity][State::kCapacity];
      factorize_process_noise(transition, n_states(), noise_factor);
      filter.predict(transition);
      for (size_t draw = 0; draw < n_draws; ++draw) {
        double* state = filter.get_mean(draw);
        for (size_t j = 0; j < n_states(); ++j) {
          const double normal = random.normal();
          for (size_t i = j; i < n_states(); ++i) state[i] += noise_factor[i][j] * normal;
        }
        const double value = state[n_states() - 1];
        if (point.is_query) {
          query_values(queries.rows[point.index], draw) = value;
        } else {
          observed_values(point.index, draw) = value + std::sqrt(solver_.get_nugget(point.index)) * random.normal();
        }
      }
    }
  });
}

// Matheron's rule: an error is a draw from the prior, minus its prediction from the same draw's observations.
template <size_t StaticSize>
void StateSpaceInterpolant<StaticSize>::sample_errors(const Points& queries, uint64_t seed, MatrixView errors,
                                                      Runner& runner) const {
  constexpr size_t kDrawsPerTask = 8;  // each task has one random stream, so the draws depend on this
  constexpr double kNanosecondsPerStep = 100;
  const SortedQueries sorted(get_times(queries));
  const double nanoseconds_per_draw = kNanosecondsPerStep * (solver_.n_points() + queries.n_rows);
  runner.for_each_chunk(errors.n_columns, kDrawsPerTask, nanoseconds_per_draw, [&](size_t first, size_t count, size_t) {
    Random random(seed, first);
    const MatrixView task_errors = errors.columns(first, count);
    Matrix observed_values(solver_.n_points(), count);
    sample_prior(sorted, random, task_errors, observed_values, runner);
    const Matrix predictions(queries.n_rows, count);
    StateSpaceInterpolant(solver_, std::move(observed_values), runner).predict(queries, predictions, nullptr, runner);
    add_scaled(-1, predictions, task_errors);
  });
}

}  // namespace

std::unique_ptr<Interpolant> StateSpaceSolver::create_interpolant(Matrix targets, Runner& runner) const {
  constexpr size_t kMaxStaticSize = 3;  // enough for any single Matern term; each size adds compile time
  return dispatch_state_count<kMaxStaticSize>(form_.n_states(), [&](auto static_size) -> std::unique_ptr<Interpolant> {
    return std::make_unique<StateSpaceInterpolant<static_size>>(*this, std::move(targets), runner);
  });
}

}  // namespace hedgerow::gp
