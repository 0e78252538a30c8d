// The smoother of de Jong (1989), which inverts no covariance matrix.
//
// If the filter predicts a state with mean m and covariance P, then given all observations those are m + P r and
// P - P N P. The adjoint (r, N) is stored as the mean and covariance of a KalmanFilter.
//
// The filter and the adjoint are checkpointed once per segment of observations. A query, which is a missing
// observation, reruns both over its segment, so its cost does not depend on the number of observations.
#pragma once

#include <ranges>

#include "gp/solvers/kalman_filter.hpp"
#include "gp/solvers/state_space.hpp"

namespace hedgerow::gp {

template <size_t StaticSize>
class KalmanSmoother {
 public:
  using State = KalmanFilter<double, StaticSize>;

  // The moments at one time.
  struct Moments {
    const State& filter;
    const State& adjoint;

    double compute_smoothed_mean(size_t rhs, size_t i) const {
      const double* r = adjoint.get_mean(rhs);
      return filter.get_mean(rhs)[i] +
             sum_range(0, filter.size(), [&](size_t k) { return filter.get_covariance(i, k) * r[k]; });
    }

    // Entry i of the last column of I - N P.
    double compute_error_coefficient(size_t i) const {
      const size_t last = filter.observed_state();
      const auto compute_term = [&](size_t k) { return adjoint.get_covariance(i, k) * filter.get_covariance(k, last); };
      return (i == last ? 1 : 0) - sum_range(0, filter.size(), compute_term);
    }

    // Of the observed state.
    double compute_smoothed_variance() const {
      const size_t last = filter.observed_state();
      return sum_range(0, filter.size(),
                       [&](size_t i) { return filter.get_covariance(last, i) * compute_error_coefficient(i); });
    }
  };

  KalmanSmoother(const StateSpaceSolver& solver, Matrix targets, Runner& runner)
      : solver_(solver),
        targets_(std::move(targets)),
        n_segments_(ceil_div(solver.n_points(), kSegmentSize)),
        filter_checkpoints_(n_segments_ * get_storage_size(targets_.n_columns)),
        adjoint_checkpoints_(filter_checkpoints_.size()) {
    constexpr size_t kSegmentsPerCancellationCheck = 256;
    Workspace workspace(*this, targets_.n_columns);
    size_t rank = 0;
    solver.for_each_time_batch(0, solver.n_points(), {}, workspace.transitions, runner, [&](const TimeBatch& batch) {
      for (size_t s = 0; s < batch.size; ++s) {
        if (rank % kSegmentSize == 0)
          save_state(workspace.filter, get_checkpoint(filter_checkpoints_, rank / kSegmentSize));
        workspace.filter.predict(Transition{workspace.transitions, s});
        update_filter(workspace.filter, batch.points[s].index);
        ++rank;
      }
    });
    for (size_t segment = n_segments_; segment-- > 0;) {
      if (segment % kSegmentsPerCancellationCheck == 0) runner.check_cancelled();
      save_state(workspace.adjoint, get_checkpoint(adjoint_checkpoints_, segment));
      smooth_segment(segment, {}, workspace, runner, [](TimePoint, double) {});
    }
  }

  size_t n_states() const { return StaticSize ? StaticSize : solver_.form().n_states(); }

  // Calls visit(rank, moments) for each of the ascending `times`, with the means of the first `n_rhs` targets.
  template <class Visit>
  void for_each_query(std::span<const double> times, size_t n_rhs, Runner& runner, Visit&& visit) const {
    constexpr size_t kQueriesPerTask = 1024;
    constexpr double kNanosecondsPerQuery = 500;
    const auto get_end_time = [&](size_t segment) {
      return segment + 1 < n_segments_ ? solver_.get_time((segment + 1) * kSegmentSize - 1) : INFINITY;
    };
    const auto segments = std::views::iota(size_t{0}, n_segments_);
    PerWorker<Workspace> workspaces(runner);
    runner.for_each_chunk(
        times.size(), kQueriesPerTask, kNanosecondsPerQuery, [&](size_t first, size_t count, size_t worker) {
          Workspace& workspace = workspaces.get(worker, *this, n_rhs);
          const size_t end = first + count;
          while (first < end) {
            const auto candidates = times.subspan(first, std::min(kSegmentSize, end - first));
            const size_t segment = *std::ranges::lower_bound(segments, candidates[0], {}, get_end_time);
            const size_t n_in_segment =
                std::ranges::upper_bound(candidates, get_end_time(segment)) - candidates.begin();
            smooth_segment(segment, candidates.first(n_in_segment), workspace, runner, [&](TimePoint point, double) {
              if (point.is_query) visit(first + point.index, Moments{workspace.filter, workspace.adjoint});
            });
            first += n_in_segment;
          }
        });
  }

  // See Interpolant.
  void compute_leave_one_out(MatrixView residuals, double* variances, Runner& runner) const {
    constexpr size_t kSegmentsPerTask = 64;
    constexpr double kNanosecondsPerSegment = 50.0 * kSegmentSize;
    PerWorker<Workspace> workspaces(runner);
    runner.for_each_chunk(n_segments_, kSegmentsPerTask, kNanosecondsPerSegment,
                          [&](size_t first, size_t count, size_t worker) {
                            Workspace& workspace = workspaces.get(worker, *this, residuals.n_columns);
                            for (size_t segment = first; segment < first + count; ++segment) {
                              smooth_segment(segment, {}, workspace, runner, [&](TimePoint point, double precision) {
                                variances[point.index] = 1 / precision;
                                for (size_t rhs = 0; rhs < residuals.n_columns; ++rhs)
                                  residuals(point.index, rhs) = workspace.alphas[rhs] / precision;
                              });
                            }
                          });
  }

 private:
  static constexpr size_t kSegmentSize = 32;  // heuristic: it trades memory against the cost of a query

  struct Workspace {
    Workspace(const KalmanSmoother& smoother, size_t n_rhs)
        : transitions(smoother.n_states()),
          means(2 * n_rhs * smoother.n_states()),
          alphas(n_rhs),
          history(2 * kSegmentSize * smoother.get_storage_size(n_rhs)),
          filter{.n_states = smoother.n_states(), .n_rhs = n_rhs, .means = means.data()},
          adjoint{.n_states = smoother.n_states(), .n_rhs = n_rhs, .means = means.data() + means.size() / 2} {}

    TransitionBatch transitions;
    std::vector<double> means;    // the storage of the two states below
    std::vector<double> alphas;   // the current observation's entries of C^-1 targets
    std::vector<double> history;  // the filter's predictions, at a segment's observations and at most as many queries
    State filter;
    State adjoint;
  };

  size_t get_storage_size(size_t n_rhs) const { return n_states() * (n_states() + n_rhs); }

  double* get_checkpoint(const Buffer<double>& checkpoints, size_t segment) const {
    return &checkpoints[segment * get_storage_size(targets_.n_columns)];
  }

  void save_state(const State& state, double* destination) const {
    for (size_t i = 0; i < n_states(); ++i) destination = std::copy_n(state.lower[i], n_states(), destination);
    for (size_t i = 0; i < state.n_rhs * n_states(); ++i) destination[i] = state.means[i];
  }

  void load_state(const double* source, State& state) const {
    for (size_t i = 0; i < n_states(); ++i) std::copy_n(source + i * n_states(), n_states(), state.lower[i]);
    const double* means = source + n_states() * n_states();
    for (size_t i = 0; i < state.n_rhs * n_states(); ++i) state.means[i] = means[i];
  }

  void update_filter(State& filter, size_t row) const {
    filter.update(solver_.get_nugget(row),
                  [&](size_t rhs, double prediction) { return targets_(row, rhs) - prediction; });
  }

  // Moves the adjoint from just after an observation to just before it. Returns that row's diagonal entry of C^-1.
  double update_adjoint(size_t row, Workspace& workspace) const {
    const State& filter = workspace.filter;
    State& adjoint = workspace.adjoint;
    const size_t last = filter.observed_state();
    const double inverse_variance = 1 / (filter.lower[last][last] + solver_.get_nugget(row));
    double gain[State::kCapacity] = {};
    double N_gain[State::kCapacity] = {};
    const auto dot_with_gain = [&](auto get_entry) {
      return sum_range(0, n_states(), [&](size_t k) { return gain[k] * get_entry(k); });
    };
    for (size_t i = 0; i < n_states(); ++i) gain[i] = filter.lower[last][i] * inverse_variance;
    for (size_t i = 0; i < n_states(); ++i)
      N_gain[i] = dot_with_gain([&](size_t k) { return adjoint.get_covariance(i, k); });
    const double precision = inverse_variance + dot_with_gain([&](size_t k) { return N_gain[k]; });
    for (size_t j = 0; j < n_states(); ++j) adjoint.lower[last][j] -= N_gain[j];
    adjoint.lower[last][last] += precision - N_gain[last];
    for (size_t rhs = 0; rhs < filter.n_rhs; ++rhs) {
      double* r = adjoint.get_mean(rhs);
      const double innovation = targets_(row, rhs) - filter.get_mean(rhs)[last];
      workspace.alphas[rhs] = innovation * inverse_variance - dot_with_gain([&](size_t k) { return r[k]; });
      r[last] += workspace.alphas[rhs];
    }
    return precision;
  }

  // r becomes A' r, and N becomes A' N A.
  void propagate_adjoint(const Transition& transition, State& adjoint) const {
    const auto dot_with_column = [&](size_t j, auto get_entry) {
      return sum_range(j, n_states(), [&](size_t k) { return transition.get_transition(k, j) * get_entry(k); });
    };
    double NA[State::kCapacity][State::kCapacity];
    for (size_t i = 0; i < n_states(); ++i) {
      for (size_t j = 0; j <= i; ++j)
        NA[i][j] = dot_with_column(j, [&](size_t k) { return adjoint.get_covariance(i, k); });
    }
    for (size_t i = 0; i < n_states(); ++i) {
      for (size_t j = 0; j <= i; ++j) adjoint.lower[i][j] = dot_with_column(i, [&](size_t k) { return NA[k][j]; });
    }
    for (size_t rhs = 0; rhs < adjoint.n_rhs; ++rhs) {
      double* r = adjoint.get_mean(rhs);
      for (size_t i = 0; i < n_states(); ++i) r[i] = dot_with_column(i, [&](size_t k) { return r[k]; });
    }
  }

  // Calls visit(point, precision) backward in time, with the workspace at that point. `precision` is the result of
  // `update_adjoint`, or 0 for a query.
  template <class Visit>
  void smooth_segment(size_t segment, std::span<const double> query_times, Workspace& workspace, Runner& runner,
                      Visit&& visit) const {
    const size_t first_rank = segment * kSegmentSize;
    const size_t end_rank = std::min(solver_.n_points(), first_rank + kSegmentSize);
    const size_t stride = get_storage_size(workspace.filter.n_rhs);
    load_state(get_checkpoint(filter_checkpoints_, segment), workspace.filter);
    load_state(get_checkpoint(adjoint_checkpoints_, segment), workspace.adjoint);
    static_assert(2 * kSegmentSize <= kMaxStepsPerBatch, "A segment and its queries must be a single batch.");
    solver_.for_each_time_batch(first_rank, end_rank, query_times, workspace.transitions, runner,
                                [&](const TimeBatch& batch) {
                                  for (size_t s = 0; s < batch.size; ++s) {
                                    workspace.filter.predict(Transition{workspace.transitions, s});
                                    save_state(workspace.filter, &workspace.history[s * stride]);
                                    if (!batch.points[s].is_query)
                                      update_filter(workspace.filter, batch.points[s].index);
                                  }
                                  for (size_t s = batch.size; s-- > 0;) {
                                    const TimePoint point = batch.points[s];
                                    load_state(&workspace.history[s * stride], workspace.filter);
                                    visit(point, point.is_query ? 0 : update_adjoint(point.index, workspace));
                                    propagate_adjoint({workspace.transitions, s}, workspace.adjoint);
                                  }
                                });
  }

  const StateSpaceSolver& solver_;
  Matrix targets_;
  size_t n_segments_;
  Buffer<double> filter_checkpoints_;   // before each segment's first step
  Buffer<double> adjoint_checkpoints_;  // after each segment's last observation
};

}  // namespace hedgerow::gp
