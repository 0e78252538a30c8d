// Markov chains over the hyperparameters: Hamiltonian Monte Carlo, or random-walk Metropolis if gradients are
// expensive.
#pragma once

#include "gp/optimization/posterior.hpp"

namespace hedgerow::gp {

struct SamplerOptions {
  size_t n_chains;
  size_t n_warmup;  // per chain
  size_t n_draws;   // per chain
  bool use_gradients;
  uint64_t seed;
};

// Returns the draws chain by chain. `mode` has the logarithms of the free parameters. The random numbers do not depend
// on the number of threads.
std::vector<HyperparameterEstimate> sample_hyperparameters(const MarginalLikelihoodFactory& create_likelihood,
                                                           const HyperparameterSpace& space,
                                                           std::span<const double> mode, const SamplerOptions& options,
                                                           Runner& runner);

}  // namespace hedgerow::gp
