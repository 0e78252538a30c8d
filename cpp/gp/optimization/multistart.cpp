#include "gp/optimization/multistart.hpp"

#include <cmath>
#include <ranges>

namespace hedgerow::gp {
namespace {

constexpr double kMinNanosecondsPerStart = 3e5;  // heuristic: enough to justify a thread

// An infinite tolerance only evaluates the start.
LocalOptimum maximize_from(const std::vector<double>& start, LogPosterior& posterior, const OptimizerOptions& options) {
  LocalOptimum initial{.log_parameters = start, .objective_value = posterior.evaluate(start)};
  if (start.empty() || std::isinf(options.tolerance)) return initial;
  std::vector<ParameterDomain> domains;
  for (const FreeParameter& parameter : posterior.free_parameters()) domains.push_back(parameter.domain);
  return maximize(posterior, domains, std::move(initial), options);
}

}  // namespace

std::vector<LocalOptimum> maximize_from_each_start(const MarginalLikelihoodFactory& create_likelihood,
                                                   const HyperparameterSpace& space, const StartingPoints& starts,
                                                   const OptimizerOptions& options, Runner& runner) {
  std::vector<LocalOptimum> optima(starts.size());
  runner.for_each(starts.size(), kMinNanosecondsPerStart * starts.size(), [&](size_t index, size_t) {
    const auto likelihood = create_likelihood();
    LogPosterior posterior(*likelihood, space, runner);
    optima[index] = maximize_from(starts[index], posterior, options);
  });
  return optima;
}

void maximize_from_best_start(LogPosterior& posterior, const StartingPoints& starts, const OptimizerOptions& options) {
  LocalOptimum best{.log_parameters = {}, .objective_value = -INFINITY};
  // The first start is the most likely to be the best. Evaluating it last lets the optimizer reuse its factorization.
  for (const std::vector<double>& start : starts | std::views::reverse) {
    const double value = posterior.evaluate(start);
    if (value >= best.objective_value) best = {start, value};
  }
  const LocalOptimum optimum = maximize_from(best.log_parameters, posterior, options);
  posterior.evaluate(optimum.log_parameters);
}

}  // namespace hedgerow::gp
