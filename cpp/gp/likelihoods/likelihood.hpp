// The distribution of an observation given the value f of the latent function. Inference sees only this interface.
//
// To add a likelihood, write one file that implements `Likelihood` and a `LikelihoodFactory`, and add that factory to
// HEDGEROW_LIKELIHOODS in registry.cpp.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace hedgerow::gp {

// The lower limit of a precision W. An uninformative row would otherwise have an infinite noise variance.
inline constexpr double kMinPrecision = 1e-8;

// log p(y | f), up to a constant, and its derivatives in f.
struct LogDensity {
  double value;
  double gradient;            // g
  double precision;           // W = -dg/df, which must not be negative
  double precision_gradient;  // dW/df
};

// The derivatives of a LogDensity in the logarithm of one of the likelihood's parameters.
struct ParameterSensitivity {
  double value = 0;
  double gradient = 0;
  double precision = 0;
  double curvature = 0;  // minus the second derivative of the value, where f changes so that g stays constant
};

struct Gaussian {
  double mean;
  double variance;
};

// One instance is used by one thread at a time.
class Likelihood {
 public:
  virtual ~Likelihood() = default;

  // Its parameters are positive, and are fitted with the kernel's.
  virtual size_t n_parameters() const { return 0; }
  virtual void set_parameters(std::span<const double> /*values*/) {}

  virtual LogDensity evaluate(size_t row, double f) const = 0;
  // Writes one result per parameter.
  virtual void differentiate_parameters(size_t /*row*/, double /*f*/,
                                        std::span<ParameterSensitivity> /*results*/) const {}

  // Starting values for Newton's method: a constant f for all rows, and an f for one row.
  virtual double estimate_constant_latent() const = 0;
  virtual double estimate_latent(size_t row) const = 0;

  // Returns the Gaussian site that best approximates a row's likelihood. `cavity` is the distribution of its f given
  // the other rows.
  virtual Gaussian fit_site(size_t row, Gaussian cavity) const = 0;
};

// The spans must outlive the likelihood.
struct LikelihoodData {
  std::span<const double> y;
  std::span<const double> offsets;  // one known value per row, such as log(exposure); empty if it uses none
  size_t n_parameters;
};

// Throws std::invalid_argument for data that would make an access out of bounds.
using LikelihoodFactory = std::unique_ptr<Likelihood>(const LikelihoodData& data);

}  // namespace hedgerow::gp
