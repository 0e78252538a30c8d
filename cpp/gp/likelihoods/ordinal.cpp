// Ordered classes, of which binary classes are a special case. The class is the interval between thresholds that
// contains f plus an error. Classes count from 0. The first threshold is 0, and the parameters are the spacings.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>

#include "gp/likelihoods/likelihood.hpp"

namespace hedgerow::gp {
namespace {

using ThreeDerivatives = std::array<double, 3>;

struct NormalComponent {
  double log_weight;
  double variance;
};

// The distributions of the error are symmetric. `compute_derivative_ratios` returns the first three derivatives of the
// distribution function, divided by the first. `create_normal_mixture` returns the distribution as a scale mixture.

struct Logistic {
  // Half of the standard deviation has Kolmogorov's distribution (Stefanski, 1991). The weights are not normalized.
  static std::vector<NormalComponent> create_normal_mixture() {
    // A heuristic grid for the logarithm of that half.
    constexpr double kMinLogScale = -0.9;
    constexpr double kMaxLogScale = 1.3;
    constexpr double kLogScaleStep = 0.3;
    constexpr int kNumSeriesTerms = 20;
    std::vector<NormalComponent> components;
    for (double log_scale = kMinLogScale; log_scale < kMaxLogScale; log_scale += kLogScaleStep) {
      const double squared_scale = std::exp(2 * log_scale);
      double weight = 0;
      for (int k = kNumSeriesTerms; k > 0; --k) {
        weight = squared_scale * k * k * std::exp(-2 * k * k * squared_scale) - weight;
      }
      components.push_back({.log_weight = std::log(weight), .variance = 4 * squared_scale});
    }
    return components;
  }
  static double log_cdf(double x) { return std::min(x, 0.0) - std::log1p(std::exp(-std::fabs(x))); }
  static double log_pdf(double x) { return 2 * log_cdf(x) - x; }
  static ThreeDerivatives compute_derivative_ratios(double x) {
    const double t = std::tanh(x / 2);
    return {1, -t, 1.5 * t * t - 0.5};
  }
};

struct Normal {
  static std::vector<NormalComponent> create_normal_mixture() { return {{.log_weight = 0, .variance = 1}}; }
  static double log_cdf(double x) {
    constexpr double kMinErfcArgument = -35;  // erfc underflows soon below it
    if (x > kMinErfcArgument) return std::log(std::erfc(-x / std::numbers::sqrt2) / 2);
    const double r = 1 / (x * x);
    const double mills_ratio = (1 - r * (1 - 3 * r * (1 - 5 * r * (1 - 7 * r)))) / -x;  // its asymptotic series
    return log_pdf(x) + std::log(mills_ratio);
  }
  static double log_pdf(double x) { return -(x * x + std::log(2 * std::numbers::pi)) / 2; }
  static ThreeDerivatives compute_derivative_ratios(double x) { return {1, -x, x * x - 1}; }
};

// The probability of an interval, and its derivatives in each endpoint divided by the probability.
struct IntervalProbability {
  double log_probability;
  ThreeDerivatives upper;
  ThreeDerivatives lower;

  // The same for a shift of both endpoints.
  ThreeDerivatives compute_shift_derivatives() const {
    return {upper[0] + lower[0], upper[1] + lower[1], upper[2] + lower[2]};
  }
};

template <class Distribution>
IntervalProbability compute_interval_probability(double lower, double upper) {
  // The interval is reflected into the lower tail, where the distribution function has full relative precision.
  const double log_inner_cdf = Distribution::log_cdf(std::min(upper, -lower));
  const double log_outer_cdf = Distribution::log_cdf(std::min(lower, -upper));
  const double log_probability = log_inner_cdf + std::log(-std::expm1(log_outer_cdf - log_inner_cdf));
  const auto differentiate_endpoint = [&](double x, double sign) {
    if (std::isinf(x)) return ThreeDerivatives{};
    const double first_derivative = sign * std::exp(Distribution::log_pdf(x) - log_probability);
    ThreeDerivatives derivatives = Distribution::compute_derivative_ratios(x);
    for (double& derivative : derivatives) derivative *= first_derivative;
    return derivatives;
  };
  return {log_probability, differentiate_endpoint(upper, 1), differentiate_endpoint(lower, -1)};
}

template <class ErrorDistribution>
class OrdinalLikelihood final : public Likelihood {
 public:
  explicit OrdinalLikelihood(const LikelihoodData& data) : y_(data.y), thresholds_(data.n_parameters + 3) {
    const size_t n_classes = data.n_parameters + 2;
    if (!std::ranges::all_of(y_, [&](double label) { return label >= 0 && label < n_classes; })) {
      throw std::invalid_argument("y must contain class indices from 0 to n_parameters + 1.");
    }
    thresholds_.front() = -INFINITY;
    thresholds_.back() = INFINITY;
  }

  size_t n_parameters() const override { return thresholds_.size() - 3; }

  void set_parameters(std::span<const double> spacings) override {
    spacings_.assign(spacings.begin(), spacings.end());
    std::partial_sum(spacings.begin(), spacings.end(), thresholds_.begin() + 2);
  }

  double estimate_constant_latent() const override { return get_last_finite_threshold() / 2; }

  // The middle of the class's interval. An unbounded interval is given a width of 1.
  double estimate_latent(size_t row) const override {
    const size_t label = get_label(row);
    const double lower = std::max(thresholds_[label], -1.0);
    const double upper = std::min(thresholds_[label + 1], get_last_finite_threshold() + 1);
    return (lower + upper) / 2;
  }

  LogDensity evaluate(size_t row, double f) const override {
    const IntervalProbability probability = compute_class_probability<ErrorDistribution>(row, f, 1);
    const auto [m1, m2, m3] = probability.compute_shift_derivatives();
    return {.value = probability.log_probability,
            .gradient = -m1,
            .precision = m1 * m1 - m2,
            .precision_gradient = m3 - 3 * m1 * m2 + 2 * m1 * m1 * m1};
  }

  void differentiate_parameters(size_t row, double f, std::span<ParameterSensitivity> results) const override {
    const LogDensity density = evaluate(row, f);
    const size_t label = get_label(row);
    // The spacing of a lower class shifts both thresholds of this class, which is equivalent to a change in f.
    for (size_t j = 0; j < results.size(); ++j) {
      const double shift = j + 1 < label ? spacings_[j] : 0;
      results[j] = {.value = -shift * density.gradient,
                    .gradient = shift * density.precision,
                    .precision = -shift * density.precision_gradient};
    }
    // The spacing of this class, if it is bounded, shifts only its upper threshold.
    if (label == 0 || label > results.size()) return;
    const IntervalProbability probability = compute_class_probability<ErrorDistribution>(row, f, 1);
    const auto [u1, u2, u3] = probability.upper;
    const auto [m1, m2, m3] = probability.compute_shift_derivatives();
    const double spacing = spacings_[label - 1];
    const double mixed_partial = u1 * m1 - u2;  // in f and the upper threshold
    const double curvature = u1 * u1 - u2 - mixed_partial * mixed_partial / std::max(density.precision, kMinPrecision);
    results[label - 1] = {.value = spacing * u1,
                          .gradient = spacing * mixed_partial,
                          .precision = spacing * (u1 * m2 - u3 - 2 * m1 * mixed_partial),
                          .curvature = spacing * spacing * std::max(0.0, curvature)};
  }

  // Matches the mean and the variance, as in expectation propagation.
  Gaussian fit_site(size_t row, Gaussian cavity) const override {
    constexpr double kMinMarginalPrecision = 1e-100;
    constexpr double kMinSiteVariance = 0.5;  // heuristic; guards against cancellation
    // The row's marginal probability and its derivatives in the cavity's mean, divided by exp(max_log_term).
    double max_log_term = -INFINITY;
    double probability = 0;
    double first_derivative = 0;
    double second_derivative = 0;
    for (const NormalComponent& component : normal_mixture_) {
      const double scale = std::sqrt(component.variance + cavity.variance);
      const IntervalProbability term = compute_class_probability<Normal>(row, cavity.mean, scale);
      const ThreeDerivatives shift_derivatives = term.compute_shift_derivatives();
      const double log_term = component.log_weight + term.log_probability;
      const double rescaling = std::exp(std::min(max_log_term - log_term, 0.0));
      max_log_term = std::max(max_log_term, log_term);
      const double weight = std::exp(log_term - max_log_term);
      probability = rescaling * probability + weight;
      first_derivative = rescaling * first_derivative - weight * shift_derivatives[0] / scale;
      second_derivative = rescaling * second_derivative + weight * shift_derivatives[1] / (scale * scale);
    }
    const double gradient = first_derivative / probability;
    const double total_variance =
        1 / std::max(gradient * gradient - second_derivative / probability, kMinMarginalPrecision);
    return {.mean = cavity.mean + gradient * total_variance,
            .variance = std::max(total_variance - cavity.variance, kMinSiteVariance)};
  }

 private:
  size_t get_label(size_t row) const { return static_cast<size_t>(y_[row]); }
  double get_last_finite_threshold() const { return thresholds_[thresholds_.size() - 2]; }

  template <class Distribution>
  IntervalProbability compute_class_probability(size_t row, double f, double scale) const {
    const size_t label = get_label(row);
    return compute_interval_probability<Distribution>((thresholds_[label] - f) / scale,
                                                      (thresholds_[label + 1] - f) / scale);
  }

  std::span<const double> y_;
  std::vector<double> thresholds_;  // from minus infinity to infinity
  std::vector<double> spacings_;
  std::vector<NormalComponent> normal_mixture_ = ErrorDistribution::create_normal_mixture();
};

}  // namespace

std::unique_ptr<Likelihood> create_logit_likelihood(const LikelihoodData& data) {
  return std::make_unique<OrdinalLikelihood<Logistic>>(data);
}

std::unique_ptr<Likelihood> create_probit_likelihood(const LikelihoodData& data) {
  return std::make_unique<OrdinalLikelihood<Normal>>(data);
}

}  // namespace hedgerow::gp
