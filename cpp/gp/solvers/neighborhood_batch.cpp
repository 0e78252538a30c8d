#include "gp/solvers/neighborhood_batch.hpp"

namespace hedgerow::gp {
namespace {

// An absent member is an observation with so much noise that its weight is 0.
constexpr double kAbsentMemberNugget = 1e200;
// Queries have no noise. Without jitter, nearby queries as neighbors would get weights that diverge along a chain.
constexpr double kQueryJitter = 1e-10;

size_t round_up_to_blocks(size_t count) { return ceil_div(count, simd::kCholeskyBlockSize) * simd::kCholeskyBlockSize; }

}  // namespace

NeighborhoodBatch::NeighborhoodBatch(const Solver& solver, size_t neighborhood_size, size_t n_rhs,
                                     KernelDerivatives derivatives)
    : solver_(solver),
      kernels_(simd::get_instruction_set().solvers),
      size_(neighborhood_size),
      n_lanes_(kernels_.n_lanes),
      n_parameters_(derivatives == KernelDerivatives::kNone ? 0 : solver.kernel().n_parameters()),
      members_(size_ * n_lanes_, simd::kNoPoint),
      points_((size_ + size_ / 2) * n_lanes_, solver.observations().points.n_columns),
      evaluator_(solver.kernel(), solver.kernel_parameters()),
      entries_(round_up_to_blocks(size_ + n_rhs) * (round_up_to_blocks(size_) + 1) * n_lanes_),
      inverse_pivots_(round_up_to_blocks(size_) * n_lanes_),
      scratch_vector_(size_ * n_lanes_),
      bilinear_forms_(kNumForms * (n_parameters_ + 1) * n_lanes_),
      matrices_{.entries = entries_.data(),
                .inverse_pivots = inverse_pivots_.data(),
                .size = size_,
                .n_rows = size_ + n_rhs,
                .stride = round_up_to_blocks(size_) + 1} {
  std::ranges::fill(entries_.span(), 0);
  const size_t max_count = simd::kPairBatchSize / n_lanes_;
  for (size_t shift = 0; 2 * shift <= size_; ++shift) {
    const size_t n_pairs = 2 * shift == size_ ? shift : size_;  // a shift of half the size lists each pair twice
    for (size_t first = 0; first < n_pairs; first += max_count) {
      diagonals_.push_back({.shift = shift, .first = first, .count = std::min(max_count, n_pairs - first)});
    }
  }
  derivatives_.ensure_capacity(diagonals_.size() * n_parameters_ * simd::kPairBatchSize);
}

void NeighborhoodBatch::set_members(size_t lane, std::span<const uint32_t> members) {
  for (size_t i = 0; i < size_; ++i) members_[i * n_lanes_ + lane] = members[i];
}

// A member that is not an observation gets 0.
void NeighborhoodBatch::gather_values(const double* column, double* destination) const {
  const size_t n_observed = solver_.n_points();
  for (const uint32_t member : members_) *destination++ = member < n_observed ? column[member] : 0;
}

// An absent member gets the first observed point, at which the kernel is finite.
void NeighborhoodBatch::gather_points(const Points* queries) {
  const Points& observed_points = solver_.observations().points;
  const size_t n_observed = solver_.n_points();
  for (size_t c = 0; c < points_.n_columns; ++c) {
    const double* column = observed_points.column(c);
    double* destination = points_.column(c);
    for (const uint32_t member : members_) {
      if (member < n_observed) {
        *destination++ = column[member];
      } else {
        *destination++ = member == simd::kNoPoint ? column[0] : (*queries)(member - n_observed, c);
      }
    }
    std::copy_n(points_.column(c), size_ / 2 * n_lanes_, destination);
  }
}

void NeighborhoodBatch::add_nuggets() {
  const size_t n_observed = solver_.n_points();
  for (size_t i = 0; i < size_; ++i) {
    double* variances = get_entry(i, i);
    for (size_t lane = 0; lane < n_lanes_; ++lane) {
      const uint32_t member = get_member(i, lane);
      if (member < n_observed) {
        variances[lane] += solver_.get_nugget(member);
      } else if (member == simd::kNoPoint) {
        variances[lane] += kAbsentMemberNugget;
      } else if (i < n_neighbors()) {
        variances[lane] += kQueryJitter * variances[lane];
      }
    }
  }
}

void NeighborhoodBatch::factorize(const RightHandSides& right_hand_sides, const Points* queries) {
  gather_points(queries);
  const auto get_range = [&](size_t member) {
    return simd::PointRange{points_.data + member * n_lanes_, points_.stride};
  };
  for (size_t index = 0; index < diagonals_.size(); ++index) {
    const simd::WrappedDiagonal& diagonal = diagonals_[index];
    const simd::PairBatch pairs{.left = get_range(diagonal.first),
                                .right = get_range(diagonal.first + diagonal.shift),
                                .is_left_shared = false,
                                .size = diagonal.count * n_lanes_};
    const double* covariances = evaluator_.evaluate(pairs, n_parameters_ > 0 ? get_derivatives(index) : nullptr);
    kernels_.store_diagonal(matrices_, diagonal, covariances);
  }
  add_nuggets();
  for (size_t rhs = 0; rhs < right_hand_sides.size(); ++rhs)
    gather_values(right_hand_sides[rhs], get_entry(size_ + rhs, 0));
  kernels_.factorize(matrices_);
}

const double* NeighborhoodBatch::compute_weights() {
  std::copy_n(get_entry(n_neighbors(), 0), n_neighbors() * n_lanes_, scratch_vector_.data());
  kernels_.back_substitute(matrices_, n_neighbors(), scratch_vector_.data());
  return scratch_vector_.data();
}

const double* NeighborhoodBatch::compute_bilinear_forms(double* vectors, MatrixView nugget_derivatives) {
  const size_t length = size_ * n_lanes_;
  for (size_t form = 0; form < kNumForms; ++form) {
    std::copy_n(vectors + 2 * form * length, length, vectors + (2 * form + 1) * length);
  }
  std::ranges::fill(bilinear_forms_.span(), 0);
  for (size_t index = 0; index < diagonals_.size(); ++index) {
    kernels_.add_bilinear_forms(matrices_, diagonals_[index], get_derivatives(index), n_parameters_, vectors,
                                bilinear_forms_.data());
  }
  const simd::WrappedDiagonal main_diagonal{.shift = 0, .first = 0, .count = size_};
  const size_t first_parameter = n_parameters_ + 1 - nugget_derivatives.n_columns;
  for (size_t j = 0; j < nugget_derivatives.n_columns; ++j) {
    gather_values(nugget_derivatives.column(j), scratch_vector_.data());
    double* forms = &bilinear_forms_[kNumForms * (first_parameter + j) * n_lanes_];
    kernels_.add_bilinear_forms(matrices_, main_diagonal, scratch_vector_.data(), 1, vectors, forms);
  }
  return bilinear_forms_.data();
}

}  // namespace hedgerow::gp
