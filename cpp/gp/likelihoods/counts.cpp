// Poisson and negative binomial counts, whose mean is exp(f + offset). The offsets are the logs of the exposures.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "gp/likelihoods/likelihood.hpp"

namespace hedgerow::gp {
namespace {

class CountLikelihood : public Likelihood {
 public:
  explicit CountLikelihood(const LikelihoodData& data) : y_(data.y), offsets_(data.offsets) {
    if (offsets_.size() != y_.size()) throw std::invalid_argument("offsets must have the size of y.");
  }

  double estimate_constant_latent() const override {
    double total_exposure = 0;
    for (const double offset : offsets_) total_exposure += std::exp(offset);
    return std::log(std::accumulate(y_.begin(), y_.end(), kPseudoCount) / total_exposure);
  }

  double estimate_latent(size_t row) const override { return std::log(y_[row] + kPseudoCount) - offsets_[row]; }

 protected:
  static constexpr double kPseudoCount = 0.5;  // keeps the logarithm of a count of 0 finite

  std::span<const double> y_;
  std::span<const double> offsets_;
};

class PoissonLikelihood final : public CountLikelihood {
 public:
  using CountLikelihood::CountLikelihood;

  // The value is relative to that of the saturated model, so that large counts cause no cancellation.
  LogDensity evaluate(size_t row, double f) const override {
    const double y = y_[row];
    const double log_mean = f + offsets_[row];
    const double mean = std::exp(log_mean);
    double value = -mean;
    if (y > 0) {
      const double log_ratio = log_mean - std::log(y);
      value = y * (log_ratio - std::expm1(log_ratio));
    }
    return {.value = value, .gradient = y - mean, .precision = mean, .precision_gradient = mean};
  }

  // The variational site, which preserves the total of the expected counts. Its precision W is the expected count.
  Gaussian fit_site(size_t row, Gaussian cavity) const override {
    constexpr double kInitialStep = 32;  // so the bisection covers log W from -64 to 64
    constexpr double kTolerance = 1e-14;
    const auto compute_posterior_variance = [&](double W) { return cavity.variance / (1 + cavity.variance * W); };
    double log_W = 0;
    for (double step = kInitialStep; step > kTolerance; step /= 2) {
      const double W = std::exp(log_W);
      const double posterior_mean = cavity.mean + cavity.variance * (y_[row] - W);
      const double log_expected_count = offsets_[row] + posterior_mean + compute_posterior_variance(W) / 2;
      log_W += log_W < log_expected_count ? step : -step;
    }
    const double W = std::exp(log_W);
    return {.mean = log_W - offsets_[row] - compute_posterior_variance(W) / 2 + y_[row] / W - 1, .variance = 1 / W};
  }
};

struct ValueAndDerivative {
  double value;
  double derivative;
};

// log Gamma(x) minus Stirling's approximation. The recurrence for Gamma raises x to where the series is accurate.
ValueAndDerivative compute_stirling_error(double x) {
  constexpr double kMinSeriesArgument = 12;
  double value = 0;
  double derivative = 0;
  for (; x < kMinSeriesArgument; ++x) {
    value += (x + 0.5) * std::log1p(1 / x) - 1;
    derivative += std::log1p(1 / x) - (x + 0.5) / (x * (x + 1));
  }
  const double r = 1 / (x * x);
  return {.value = value + (1.0 / 12 - r * (1.0 / 360 - r / 1260)) / x,
          .derivative = derivative - r * (1.0 / 12 - r * (1.0 / 120 - r / 252))};
}

struct QuadratureNode {
  double position;
  double weight;
};

// The five-point Gauss-Hermite rule for the standard normal distribution.
constexpr QuadratureNode kGaussHermiteRule[] = {
    {0, 8.0 / 15},
    {1.355626179974266, 0.222075922005613},
    {-1.355626179974266, 0.222075922005613},
    {2.856970013872806, 0.011257411327721},
    {-2.856970013872806, 0.011257411327721},
};

// Each row's mean has a gamma-distributed factor. The parameter is the dispersion: that factor's variance, 1 / shape.
class NegativeBinomialLikelihood final : public CountLikelihood {
 public:
  using CountLikelihood::CountLikelihood;

  size_t n_parameters() const override { return 1; }

  void set_parameters(std::span<const double> values) override {
    shape_ = 1 / values[0];
    const ValueAndDerivative shape_error = compute_stirling_error(shape_);
    log_normalizers_.resize(y_.size());
    for (size_t row = 0; row < y_.size(); ++row) {
      const double y = y_[row];
      const ValueAndDerivative row_error = compute_stirling_error(y + shape_);
      log_normalizers_[row] = {
          .value = row_error.value - shape_error.value - std::log1p(y / shape_) / 2,
          .derivative = row_error.derivative - shape_error.derivative + y / (2 * shape_ * (y + shape_)),
      };
    }
  }

  LogDensity evaluate(size_t row, double f) const override {
    const double y = y_[row];
    const double log_mean = f + offsets_[row];
    const double mean = std::exp(log_mean);
    const double probability = mean / (shape_ + mean);
    const double relative_residual = (y - mean) / (shape_ + mean);
    const double precision = (y + shape_) * probability * shape_ / (shape_ + mean);
    // The two expressions are equal, and each is accurate on its side.
    const double log_ratio =
        relative_residual > -0.5 ? std::log1p(relative_residual) : std::log((y + shape_) / (shape_ + mean));
    const double count_term = y > 0 ? y * (log_mean - std::log(y)) : 0;
    return {.value = (y + shape_) * log_ratio + count_term + log_normalizers_[row].value,
            .gradient = shape_ * relative_residual,
            .precision = precision,
            .precision_gradient = precision * (1 - 2 * probability)};
  }

  void differentiate_parameters(size_t row, double f, std::span<ParameterSensitivity> results) const override {
    const double mean = std::exp(f + offsets_[row]);
    const double probability = mean / (shape_ + mean);
    const double relative_residual = (y_[row] - mean) / (shape_ + mean);
    const double score =
        -shape_ * (std::log1p(relative_residual) - relative_residual + log_normalizers_[row].derivative);
    results[0] = {
        .value = score,
        .gradient = -shape_ * probability * relative_residual,
        .precision = -shape_ * probability * (1 - probability - (1 + relative_residual) * (1 - 2 * probability)),
        .curvature = score * score,
    };
  }

  // The variational site, by damped Newton steps on expectations from Gauss-Hermite quadrature.
  Gaussian fit_site(size_t row, Gaussian cavity) const override {
    // Heuristic limits.
    constexpr int kMaxIterations = 60;
    constexpr double kMaxNodeOffset = 30;  // keeps exp(f) finite
    constexpr double kMaxStep = 1;
    constexpr double kMeanTolerance = 1e-4;       // in posterior standard deviations
    constexpr double kPrecisionTolerance = 1e-3;  // relative to the posterior precision
    constexpr double kMinSitePrecision = 1e-100;
    double precision = evaluate(row, estimate_latent(row)).precision;
    double gradient = 0;
    double mean = std::lerp(estimate_latent(row), cavity.mean, 1 / (1 + cavity.variance * precision));
    for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
      const double previous_precision = precision;
      const double posterior_std = 1 / std::sqrt(1 / cavity.variance + precision);
      precision = 0;
      gradient = 0;
      for (const QuadratureNode& node : kGaussHermiteRule) {
        const double offset = std::clamp(node.position * posterior_std, -kMaxNodeOffset, kMaxNodeOffset);
        const LogDensity density = evaluate(row, mean + offset);
        gradient += node.weight * density.gradient;
        precision += node.weight * density.precision;
      }
      const double step = (gradient - (mean - cavity.mean) / cavity.variance) / (precision + 1 / cavity.variance);
      const double precision_change = std::fabs(precision - previous_precision) * posterior_std * posterior_std;
      if (std::fabs(step) < kMeanTolerance * posterior_std && precision_change < kPrecisionTolerance) break;
      mean += std::clamp(step, -kMaxStep, kMaxStep);
      precision = (precision + previous_precision) / 2;
    }
    precision = std::max(precision, kMinSitePrecision);
    return {.mean = mean + gradient / precision, .variance = 1 / precision};
  }

 private:
  double shape_ = 1;
  // The terms of each row's value that do not depend on f, and their derivative in the shape.
  std::vector<ValueAndDerivative> log_normalizers_;
};

}  // namespace

std::unique_ptr<Likelihood> create_poisson_likelihood(const LikelihoodData& data) {
  return std::make_unique<PoissonLikelihood>(data);
}

std::unique_ptr<Likelihood> create_negative_binomial_likelihood(const LikelihoodData& data) {
  return std::make_unique<NegativeBinomialLikelihood>(data);
}

}  // namespace hedgerow::gp
