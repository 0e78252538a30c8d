// The Kalman filter's predict and update steps, for doubles or for dual numbers.
#pragma once

#include <type_traits>

#include "gp/solvers/state_space_form.hpp"

namespace hedgerow::gp {

// A dual number, for forward-mode differentiation.
struct Dual {
  double value = 0;
  double derivative = -0.0;  // see sum_range

  friend Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.derivative + b.derivative}; }
  friend Dual operator-(Dual a, Dual b) { return {a.value - b.value, a.derivative - b.derivative}; }
  friend Dual operator*(Dual a, Dual b) { return {a.value * b.value, a.value * b.derivative + a.derivative * b.value}; }
  friend Dual operator/(Dual a, Dual b) {
    const double ratio = a.value / b.value;
    return {ratio, (a.derivative - ratio * b.derivative) / b.value};
  }
};

// One step of a batch.
struct Transition {
  const TransitionBatch& batch;
  size_t step;

  double get_transition(size_t i, size_t j) const { return batch.get_transition(i, j)[step]; }
  double get_process_noise(size_t i, size_t j) const { return batch.get_process_noise(i, j)[step]; }
};

struct DualTransition {
  Transition value;
  Transition derivative;

  Dual get_transition(size_t i, size_t j) const {
    return {value.get_transition(i, j), derivative.get_transition(i, j)};
  }
  Dual get_process_noise(size_t i, size_t j) const {
    return {value.get_process_noise(i, j), derivative.get_process_noise(i, j)};
  }
};

// The sum of term(k) over [first, end). It starts from -0, because a compiler may omit an addition of -0, but not of 0.
template <class Term>
auto sum_range(size_t first, size_t end, Term term) {
  decltype(term(first)) sum{-0.0};
  for (size_t k = first; k < end; ++k) sum = sum + term(k);
  return sum;
}

// The covariance of the state, and its mean for each right-hand side. StaticSize is the number of states, or 0 if that
// is known only at run time. With a small StaticSize the loops unroll, and a local filter is kept in registers.
template <class T, size_t StaticSize>
struct KalmanFilter {
  static constexpr size_t kCapacity = StaticSize ? StaticSize : kMaxStates;

  size_t n_states;
  size_t n_rhs;
  T* means;                            // n_rhs consecutive vectors
  T lower[kCapacity][kCapacity] = {};  // the lower triangle of the covariance

  size_t size() const { return StaticSize ? StaticSize : n_states; }
  size_t observed_state() const { return size() - 1; }
  T get_covariance(size_t i, size_t j) const { return i >= j ? lower[i][j] : lower[j][i]; }
  T* get_mean(size_t rhs) const { return means + rhs * size(); }

  template <class TransitionType>
  void predict(const TransitionType& transition) {
    T A[kCapacity][kCapacity];
    T AP[kCapacity][kCapacity];
    for (size_t i = 0; i < size(); ++i) {
      for (size_t j = 0; j <= i; ++j) A[i][j] = transition.get_transition(i, j);
      for (size_t j = 0; j <= i; ++j) {
        AP[i][j] = sum_range(0, i + 1, [&](size_t k) { return A[i][k] * get_covariance(k, j); });
      }
    }
    for (size_t i = 0; i < size(); ++i) {
      for (size_t j = 0; j <= i; ++j) {
        lower[i][j] =
            transition.get_process_noise(i, j) + sum_range(0, j + 1, [&](size_t k) { return AP[i][k] * A[j][k]; });
      }
    }
    for (size_t rhs = 0; rhs < n_rhs; ++rhs) {
      T* mean = get_mean(rhs);
      for (size_t i = size(); i-- > 0;) mean[i] = sum_range(0, i + 1, [&](size_t k) { return A[i][k] * mean[k]; });
    }
  }

  // compute_innovation(rhs, prediction) returns the observation minus the prediction. Returns the variance of that.
  template <class ComputeInnovation>
  T update(T nugget, ComputeInnovation&& compute_innovation) {
    const size_t last = observed_state();
    const T variance = lower[last][last] + nugget;
    T gain[kCapacity];
    for (size_t i = 0; i < size(); ++i) gain[i] = lower[last][i] / variance;
    for (size_t i = 0; i < last; ++i) {
      for (size_t j = 0; j <= i; ++j) lower[i][j] = lower[i][j] - gain[i] * lower[last][j];
    }
    for (size_t j = 0; j < size(); ++j) lower[last][j] = gain[j] * nugget;
    for (size_t rhs = 0; rhs < n_rhs; ++rhs) {
      T* mean = get_mean(rhs);
      const T innovation = compute_innovation(rhs, mean[last]);
      for (size_t i = 0; i < size(); ++i) mean[i] = mean[i] + gain[i] * innovation;
    }
    return variance;
  }
};

// Calls work(static_size) with a std::integral_constant: `n_states` if that is at most MaxStaticSize, and otherwise 0.
template <size_t MaxStaticSize = 4, class Work>
auto dispatch_state_count(size_t n_states, Work&& work) {
  if constexpr (MaxStaticSize > 0) {
    if (n_states != MaxStaticSize) return dispatch_state_count<MaxStaticSize - 1>(n_states, work);
  }
  return work(std::integral_constant<size_t, MaxStaticSize>());
}

}  // namespace hedgerow::gp
