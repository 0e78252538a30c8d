// A kernel in one column as a linear state-space model: state(t) = A state(s) + process noise of covariance Q.
//
// Each term of a sum has a block of states, of which the last is its value. The last state of all is replaced by the
// sum of those values. So an observation depends on that state only, and A remains lower triangular.
#pragma once

#include <algorithm>
#include <optional>

#include "gp/kernels/kernel.hpp"
#include "simd/solvers.hpp"
#include "support/buffer.hpp"

namespace hedgerow::gp {

inline constexpr size_t kMaxStates = 16;
inline constexpr size_t kMaxStepsPerBatch = 256;
static_assert(kMaxStepsPerBatch + simd::kVectorPadding <= simd::kTimeStepStride);

// A and Q, or their derivatives, for a batch of time steps.
class TransitionBatch {
 public:
  explicit TransitionBatch(size_t n_states)
      : n_states_(n_states), entries_(2 * n_states * n_states * simd::kTimeStepStride) {
    std::ranges::fill(entries_.span(), 0);
  }

  // Each returns entry (i, j) of the lower triangle, for all steps.
  double* get_transition(size_t i, size_t j) const { return &entries_[(i * n_states_ + j) * simd::kTimeStepStride]; }
  double* get_process_noise(size_t i, size_t j) const { return get_transition(n_states_ + i, j); }

 private:
  size_t n_states_;
  Buffer<double> entries_;
};

// The states of one term.
struct StateBlock {
  enum class Type { kConstant, kWhiteNoise, kMatern, kBrownian, kLinear };

  Type type;
  size_t n_states;
  size_t first_state = 0;
  std::vector<size_t> variance_indices;  // of the parameters whose product is its variance
  size_t length_scale_index = 0;         // for kMatern
  double origin = 0;                     // for kBrownian and kLinear
  double duration = 0;                   // for kBrownian

  size_t end_state() const { return first_state + n_states; }
  size_t value_state() const { return end_state() - 1; }
  double compute_variance(const double* parameters) const;
  double compute_matern_rate(const double* parameters) const;
};

class StateSpaceForm {
 public:
  // Returns nothing unless `kernel` is a sum of constant multiples of Markov kernels, all in the same column.
  static std::optional<StateSpaceForm> from_kernel(const Kernel& kernel);

  size_t n_states() const { return blocks_.back().end_state(); }
  size_t time_column() const { return time_column_.value_or(0); }

  // Step s goes from times[s] to times[s + 1]. The first step of all starts at minus infinity. With `derivative_index`,
  // the results are the derivatives in the logarithm of that hyperparameter.
  void fill_transitions(const double* parameters, const double* times, size_t n_steps,
                        std::optional<size_t> derivative_index, TransitionBatch& batch) const;

  // The time derivative of the smoothed function, from the smoothed state and the smoother's adjoint at `time`.
  double compute_time_derivative(const double* parameters, double time, const double* state,
                                 const double* adjoint) const;

 private:
  void fill_block(const StateBlock& block, const double* parameters, const double* times, size_t n_steps,
                  bool differentiate_length_scale, TransitionBatch& batch) const;
  void transform_to_sum(size_t n_steps, TransitionBatch& batch) const;

  std::vector<StateBlock> blocks_;
  std::optional<size_t> time_column_;
};

}  // namespace hedgerow::gp
