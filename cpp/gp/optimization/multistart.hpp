// Maximization of the log posterior from several starts. Python chooses the starts, and the subsets of rows.
#pragma once

#include "gp/optimization/posterior.hpp"

namespace hedgerow::gp {

using StartingPoints = std::vector<std::vector<double>>;  // logarithms of the free parameters

// Runs the starts in parallel, each on one thread.
std::vector<LocalOptimum> maximize_from_each_start(const MarginalLikelihoodFactory& create_likelihood,
                                                   const HyperparameterSpace& space, const StartingPoints& starts,
                                                   const OptimizerOptions& options, Runner& runner);

// Uses the start with the highest value, or the first of those that tie. Unless every start fails to factorize,
// `posterior` is left evaluated at the optimum.
void maximize_from_best_start(LogPosterior& posterior, const StartingPoints& starts, const OptimizerOptions& options);

}  // namespace hedgerow::gp
