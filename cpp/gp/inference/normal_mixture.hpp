// Quantiles of a mixture of normal distributions.
#pragma once

#include <span>

namespace hedgerow::gp {

struct NormalMixture {
  std::span<const double> means;
  std::span<const double> stds;
  std::span<const double> weights;  // they sum to 1
};

// `z_score` is the quantile of the standard normal distribution at the requested level.
double compute_mixture_quantile(const NormalMixture& mixture, double z_score);

}  // namespace hedgerow::gp
