// The exact, linear-time solver for Markov kernels in one column: a Kalman filter, and a smoother for predictions.
#pragma once

#include <cmath>

#include "gp/solvers/solver.hpp"
#include "gp/solvers/state_space_form.hpp"

namespace hedgerow::gp {

struct TimePoint {
  uint32_t index;  // the row of an observation, or the rank of a query
  bool is_query;
};

// Consecutive observations, merged with any queries in the order of time.
struct TimeBatch {
  size_t size = 0;
  TimePoint points[kMaxStepsPerBatch];
  double times[1 + kMaxStepsPerBatch];  // the time before the first point, and then those of the points
};

// Returns the indices that sort `times`.
std::vector<uint32_t> argsort_times(std::span<const double> times);

class StateSpaceSolver final : public Solver {
 public:
  // Throws std::invalid_argument if `kernel` has no state-space form.
  StateSpaceSolver(const Kernel& kernel, const Observations& observations);

  SolverDerivatives differentiate(bool integrate_trend, DerivativeOrder order, Runner& runner) override;
  std::unique_ptr<Interpolant> create_interpolant(Matrix targets, Runner& runner) const override;

  const StateSpaceForm& form() const { return form_; }

  // A rank is an observation's position in the order of time.
  uint32_t get_row(size_t rank) const {
    return sorted_rows_.empty() ? static_cast<uint32_t>(rank) : sorted_rows_[rank];
  }
  double get_time(size_t rank) const { return times_[get_row(rank)]; }

  // Merges the ranks [rank, end_rank) with the ascending `query_times`. For each batch of those, fills `transitions`
  // and calls visit(batch).
  template <class Visit>
  void for_each_time_batch(size_t rank, size_t end_rank, std::span<const double> query_times,
                           TransitionBatch& transitions, Runner& runner, Visit&& visit) const {
    constexpr size_t kBatchesPerCancellationCheck = 64;
    TimeBatch batch;
    batch.times[0] = rank == 0 ? -INFINITY : get_time(rank - 1);
    uint32_t query = 0;
    for (size_t n_batches = 1; rank < end_rank || query < query_times.size(); ++n_batches) {
      if (n_batches % kBatchesPerCancellationCheck == 0) runner.check_cancelled();
      const size_t size = std::min(kMaxStepsPerBatch, end_rank - rank + query_times.size() - query);
      batch.size = size;
      for (size_t s = 0; s < size; ++s) {
        const bool is_query = query < query_times.size() && (rank == end_rank || query_times[query] <= get_time(rank));
        batch.times[s + 1] = is_query ? query_times[query] : get_time(rank);
        batch.points[s] = {.index = is_query ? query++ : get_row(rank++), .is_query = is_query};
      }
      form_.fill_transitions(kernel_parameters(), batch.times, size, std::nullopt, transitions);
      visit(batch);
      batch.times[0] = batch.times[size];
    }
  }

 private:
  // The columns of z, t and m in innovations.hpp, for one hyperparameter.
  struct InnovationColumns {
    double* z_or_null;
    double* t;
    double* m;
  };

  GramMatrix compute_gram_matrix(const RightHandSides& right_hand_sides, Runner& runner) override;
  double run_dual_filter(size_t hyperparameter, MatrixView residual_columns, const double* nugget_derivatives_or_null,
                         InnovationColumns output, Runner& runner) const;

  StateSpaceForm form_;
  const double* times_;
  std::vector<uint32_t> sorted_rows_;  // empty if the rows are already sorted
};

}  // namespace hedgerow::gp
