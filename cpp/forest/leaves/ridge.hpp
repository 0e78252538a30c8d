// Ridge systems on one leaf's centered features. They are too small and too many for LAPACK.
#pragma once

#include <cmath>

#include "forest/leaves/leaf_models.hpp"

namespace hedgerow::forest {

// Four partial sums in a fixed order allow vectorization without changing the result.
inline double compute_dot(const double* left, const double* right, size_t size) {
  double sums[4] = {};
  size_t i = 0;
  for (; i + 4 <= size; i += 4) {
    for (size_t lane = 0; lane < 4; ++lane) sums[lane] += left[i + lane] * right[i + lane];
  }
  for (; i < size; ++i) sums[0] += left[i] * right[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

inline void add_scaled(double factor, const double* source, double* destination, size_t size) {
  for (size_t i = 0; i < size; ++i) destination[i] += factor * source[i];
}

// Solves systems in X'WX + strength * D, where D is the diagonal matrix of penalties.
class RidgeSolver {
 public:
  explicit RidgeSolver(const LeafData& leaf)
      : leaf_(leaf), size_(leaf.n_features), gram_(size_ * size_), cholesky_(gram_) {
    for (size_t i = 0; i < leaf.n_samples; ++i) {
      const double* row = leaf.get_row(i);
      for (size_t j = 0; j < size_; ++j) add_scaled(leaf.weights[i] * row[j], row, &gram_[j * size_], j + 1);
    }
  }

  double get_penalty(size_t feature) const {
    // Heuristic: a fraction of the table's unit variance limits the slope of a feature that is almost constant here.
    constexpr double kVarianceFloor = 0.05;
    return (leaf_.variances[feature] + kVarianceFloor) / leaf_.relevances[feature];
  }

  // Returns log det(X'WX + strength * D) - log det(strength * D).
  double factorize(double strength) {
    double log_determinant = 0;
    for (size_t j = 0; j < size_; ++j) {
      double* row = &cholesky_[j * size_];
      for (size_t k = 0; k < j; ++k) {
        row[k] = (gram_[j * size_ + k] - compute_dot(row, &cholesky_[k * size_], k)) * get_inverse_diagonal(k);
      }
      const double penalty = strength * get_penalty(j);
      const double pivot = penalty + std::max(gram_[j * size_ + j] - compute_dot(row, row, j), 0.0);
      row[j] = 1 / std::sqrt(pivot);
      log_determinant += std::log(pivot / penalty);
    }
    return log_determinant;
  }

  // Overwrites the right-hand side with the solution.
  void solve(double* vector) const {
    for (size_t j = 0; j < size_; ++j) {
      vector[j] = (vector[j] - compute_dot(&cholesky_[j * size_], vector, j)) * get_inverse_diagonal(j);
    }
    for (size_t j = size_; j-- > 0;) {
      vector[j] *= get_inverse_diagonal(j);
      add_scaled(-vector[j], &cholesky_[j * size_], vector, j);
    }
  }

 private:
  double get_inverse_diagonal(size_t j) const { return cholesky_[j * size_ + j]; }

  const LeafData& leaf_;
  size_t size_;
  // Lower triangles, in row-major order. The diagonal of the Cholesky factor is inverted.
  std::vector<double> gram_;
  std::vector<double> cholesky_;
};

}  // namespace hedgerow::forest
