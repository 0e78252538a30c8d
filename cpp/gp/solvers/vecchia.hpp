// The approximation of Vecchia (1988): each observation is conditioned on its nearest predecessors only.
#pragma once

#include "gp/cholesky.hpp"
#include "gp/neighbors/graph.hpp"
#include "gp/solvers/solver.hpp"

namespace hedgerow::gp {

// Heuristic: above this size, a task has fewer neighborhoods, so that Ctrl-C takes effect promptly.
inline constexpr size_t kLargeNeighborhoodSize = 100;

inline double estimate_nanoseconds_per_neighborhood(const Kernel& kernel, size_t size) {
  return 0.5 * size * size * (kernel.nanoseconds_per_pair() + kNanosecondsPerFlop * size);
}

class VecchiaSolver final : public Solver {
 public:
  VecchiaSolver(const Kernel& kernel, const Observations& observations, std::shared_ptr<const NeighborGraph> graph,
                size_t n_prediction_neighbors)
      : Solver(kernel, observations), graph_(std::move(graph)), n_prediction_neighbors_(n_prediction_neighbors) {}

  SolverDerivatives differentiate(bool integrate_trend, DerivativeOrder order, Runner& runner) override;
  std::unique_ptr<Interpolant> create_interpolant(Matrix targets, Runner& runner) const override;

  const std::shared_ptr<const NeighborGraph>& graph() const { return graph_; }
  // Returns the variance of each observation in `rows`, given `n_neighbors` others.
  std::vector<double> compute_conditional_variances(std::span<const uint32_t> rows, size_t n_neighbors,
                                                    Runner& runner) const;

 private:
  GramMatrix compute_gram_matrix(const RightHandSides& right_hand_sides, Runner& runner) override;

  std::shared_ptr<const NeighborGraph> graph_;
  size_t n_prediction_neighbors_;
};

}  // namespace hedgerow::gp
