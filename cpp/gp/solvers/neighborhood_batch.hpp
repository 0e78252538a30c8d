// One thread's workspace for the covariance matrices of several neighborhoods, one in each vector lane.
//
// A neighborhood's members are some neighbors, and last the point that is conditioned on them. In a vector over the
// members, the entry of member i in a lane is at i * n_lanes + lane.
#pragma once

#include "gp/solvers/solver.hpp"
#include "simd/solvers.hpp"

namespace hedgerow::gp {

class NeighborhoodBatch {
 public:
  static constexpr size_t kNumForms = 3;  // see compute_bilinear_forms

  NeighborhoodBatch(const Solver& solver, size_t neighborhood_size, size_t n_rhs,
                    KernelDerivatives derivatives = KernelDerivatives::kNone);

  size_t size() const { return size_; }
  size_t n_neighbors() const { return size_ - 1; }  // which is also the index of the last member
  size_t n_lanes() const { return n_lanes_; }

  // A member is the row of an observation, kNoPoint, or the number of observations plus the row of a query.
  void set_members(size_t lane, std::span<const uint32_t> members);
  uint32_t get_member(size_t i, size_t lane) const { return members_[i * n_lanes_ + lane]; }

  // Factorizes all lanes, and whitens the right-hand sides. A lane that was not set repeats its previous members.
  void factorize(const RightHandSides& right_hand_sides, const Points* queries = nullptr);

  // Of the last member, given the others. Rounding may make it negative, and then its inverse pivot is 0.
  double get_conditional_variance(size_t lane) const { return get_entry(n_neighbors(), n_neighbors())[lane]; }
  double get_last_inverse_pivot(size_t lane) const { return inverse_pivots_[n_neighbors() * n_lanes_ + lane]; }
  const double* get_whitened(size_t rhs) const { return get_entry(size_ + rhs, 0); }
  double get_last_whitened(size_t rhs, size_t lane) const { return get_entry(size_ + rhs, n_neighbors())[lane]; }

  // Returns the weights of the neighbors in the last member's conditional mean.
  const double* compute_weights();
  // Replaces v by L'^-1 v.
  void back_substitute(double* v) const { kernels_.back_substitute(matrices_, size_, v); }
  // Returns the lanes of u'Du, u'Dv and u'Dw, for the derivative D in each hyperparameter. `vectors` has u, v and w,
  // each followed by space for a copy of itself.
  const double* compute_bilinear_forms(double* vectors, MatrixView nugget_derivatives);

 private:
  double* get_entry(size_t i, size_t j) const { return &entries_[(i * matrices_.stride + j) * n_lanes_]; }
  double* get_derivatives(size_t diagonal) const {
    return &derivatives_[diagonal * n_parameters_ * simd::kPairBatchSize];
  }
  void gather_values(const double* column, double* destination) const;
  void gather_points(const Points* queries);
  void add_nuggets();

  const Solver& solver_;
  const simd::SolverKernels& kernels_;
  size_t size_;
  size_t n_lanes_;
  size_t n_parameters_;                           // 0 without derivatives
  std::vector<simd::WrappedDiagonal> diagonals_;  // each is one batch of pairs; together they cover a triangle
  std::vector<uint32_t> members_;
  Matrix points_;  // the members and then the first half again, so that each diagonal pairs two contiguous ranges
  KernelEvaluator evaluator_;
  Buffer<double> entries_;
  Buffer<double> inverse_pivots_;
  Buffer<double> derivatives_;
  Buffer<double> scratch_vector_;
  Buffer<double> bilinear_forms_;
  simd::BatchedMatrices matrices_;
};

}  // namespace hedgerow::gp
