#include "gp/optimization/sampler.hpp"

#include <cmath>
#include <numeric>

#include "gp/matrix.hpp"
#include "support/random.hpp"

namespace hedgerow::gp {
namespace {

using Vector = std::vector<double>;

// The step sizes follow the usual scaling in the dimension d: d^-1/4 for HMC and 2.4 d^-1/2 for Metropolis. The other
// constants of this file are heuristics.
constexpr double kHmcStepFactor = 0.8;
constexpr double kMetropolisStepFactor = 2.4;
constexpr double kHmcTargetAcceptance = 0.8;
constexpr double kMetropolisTargetAcceptance = 0.3;
constexpr double kMinNanosecondsPerDraw = 2e4;

// The chains move in z, the logit of each parameter's quantile under a Cauchy distribution truncated to its bounds. In
// z the default prior is logistic: it is unbounded, and the long plateau of an irrelevant parameter is short.
class UnconstrainingTransform {
 public:
  struct Result {
    double log_parameter;
    double jacobian;               // d log_parameter / d z
    double log_jacobian_gradient;  // d log(jacobian) / d z
  };

  explicit UnconstrainingTransform(const FreeParameter& parameter)
      : median_(parameter.log_prior_median),
        scale_(parameter.prior_scale),
        min_angle_(compute_angle(parameter.domain.log_lower)),
        angle_range_(compute_angle(parameter.domain.log_upper) - min_angle_) {}

  Result constrain(double z) const {
    const double quantile = 1 / (1 + std::exp(-z));
    const double tangent = std::tan(min_angle_ + angle_range_ * quantile);
    const double angle_derivative = angle_range_ * quantile * (1 - quantile);
    return {.log_parameter = median_ + scale_ * tangent,
            .jacobian = scale_ * (1 + tangent * tangent) * angle_derivative,
            .log_jacobian_gradient = 2 * tangent * angle_derivative + 1 - 2 * quantile};
  }

  double unconstrain(double log_parameter) const {
    constexpr double kMinQuantile = 1e-4;  // keeps z finite for a parameter at a bound
    const double quantile =
        std::clamp((compute_angle(log_parameter) - min_angle_) / angle_range_, kMinQuantile, 1 - kMinQuantile);
    return std::log(quantile / (1 - quantile));
  }

 private:
  double compute_angle(double log_parameter) const { return std::atan((log_parameter - median_) / scale_); }

  double median_;
  double scale_;
  double min_angle_;
  double angle_range_;
};

double compute_kinetic_energy(const Vector& momentum) {
  return 0.5 * std::inner_product(momentum.begin(), momentum.end(), momentum.begin(), 0.0);
}

class MarkovChain {
 public:
  MarkovChain(LogPosterior& posterior, std::span<const double> mode, const SamplerOptions& options, size_t chain_index)
      : posterior_(posterior),
        transforms_(posterior.free_parameters().begin(), posterior.free_parameters().end()),
        n_(transforms_.size()),
        use_gradients_(options.use_gradients),
        random_(options.seed, chain_index),
        covariance_factor_(Matrix::zeros(n_, n_)),
        step_size_(use_gradients_ ? kHmcStepFactor / std::pow(n_, 0.25) : kMetropolisStepFactor / std::sqrt(n_)) {
    constexpr double kMaxInitialDrop = 10;  // of the log density, plus this much per parameter:
    constexpr double kMaxInitialDropPerParameter = 2;
    Vector z(n_);
    for (size_t i = 0; i < n_; ++i) z[i] = transforms_[i].unconstrain(mode[i]);
    initialize_covariance(z);
    current_ = evaluate_state(z);
    // Dispersed starts let R-hat detect chains that have not mixed.
    State dispersed = evaluate_state(displace(z, sample_normals(), 1));
    if (dispersed.log_density > current_.log_density - kMaxInitialDrop - kMaxInitialDropPerParameter * n_) {
      current_ = std::move(dispersed);
    }
  }

  // Adapts the step size by stochastic approximation, and the covariance once, after two thirds of the iterations.
  void warm_up(size_t n_iterations) {
    // The acceptance probability is rounded to multiples of 1/8. So rounding errors in the data are not amplified, and
    // a change of units almost always gives the same chain.
    constexpr double kAcceptanceResolution = 8;
    constexpr double kAdaptationRate = 1.5;
    constexpr double kAdaptationDelay = 3;
    const double target_acceptance = use_gradients_ ? kHmcTargetAcceptance : kMetropolisTargetAcceptance;
    const size_t n_discarded = n_iterations / 8;
    std::vector<Vector> history;
    size_t n_adaptations = 0;
    for (size_t iteration = 0; iteration < n_iterations; ++iteration) {
      const double acceptance = std::round(kAcceptanceResolution * run_transition()) / kAcceptanceResolution;
      ++n_adaptations;
      step_size_ *=
          std::exp((acceptance - target_acceptance) * kAdaptationRate / std::sqrt(n_adaptations + kAdaptationDelay));
      if (iteration >= n_discarded) history.push_back(current_.z);
      if (iteration == 2 * n_iterations / 3) {
        update_covariance(history);
        n_adaptations /= 4;  // so that the step size adapts quickly to the new covariance
      }
    }
  }

  const HyperparameterEstimate& draw_sample() {
    run_transition();
    return current_.estimate;
  }

 private:
  struct State {
    Vector z;
    Vector gradient;
    double log_density;
    HyperparameterEstimate estimate;
  };

  State evaluate_state(const Vector& z) {
    State state{.z = z, .gradient = Vector(n_), .log_density = 0, .estimate = {}};
    std::vector<UnconstrainingTransform::Result> constrained;
    Vector log_parameters;
    for (size_t i = 0; i < n_; ++i) {
      constrained.push_back(transforms_[i].constrain(z[i]));
      log_parameters.push_back(constrained[i].log_parameter);
      state.log_density += std::log(constrained[i].jacobian);
    }
    if (std::isfinite(state.log_density)) state.log_density += posterior_.evaluate(log_parameters);
    state.estimate = posterior_.get_estimate();
    if (!std::isfinite(state.log_density)) {
      state.log_density = -INFINITY;
    } else if (use_gradients_) {
      const Vector gradient = posterior_.differentiate(DerivativeOrder::kGradient).gradient;
      for (size_t i = 0; i < n_; ++i) {
        state.gradient[i] = gradient[i] * constrained[i].jacobian + constrained[i].log_jacobian_gradient;
      }
    }
    return state;
  }

  // Each transition returns its mean acceptance probability.
  double run_transition() { return use_gradients_ ? run_hmc_transition() : run_metropolis_transition(); }

  double run_metropolis_transition() {
    const size_t n_proposals = n_ + 1;
    double acceptance_sum = 0;
    for (size_t i = 0; i < n_proposals; ++i) {
      acceptance_sum += accept_or_reject(evaluate_state(displace(current_.z, sample_normals(), step_size_)), 0);
    }
    return acceptance_sum / n_proposals;
  }

  // Leapfrog steps for a random time from 1 to 2. A quarter period, pi / 2, gives independent draws of a Gaussian.
  double run_hmc_transition() {
    constexpr double kMinStepFactor = 0.6;  // the step size is jittered from 1 to 2 times this
    constexpr double kMaxLeapfrogSteps = 24;
    constexpr double kDivergenceThreshold = 30;  // of the error in the total energy
    Vector momentum = sample_normals();
    const double initial_energy = compute_kinetic_energy(momentum);
    const double step_size = step_size_ * (kMinStepFactor + kMinStepFactor * random_.uniform());
    const double n_steps = std::min((1 + random_.uniform()) / step_size, kMaxLeapfrogSteps);
    const double min_log_joint_density = current_.log_density - initial_energy - kDivergenceThreshold;
    State proposal = current_;
    for (double step = 0; step < n_steps; ++step) {
      add_half_momentum_step(proposal.gradient, step_size, momentum);
      proposal = evaluate_state(displace(proposal.z, momentum, step_size));
      add_half_momentum_step(proposal.gradient, step_size, momentum);
      if (!(proposal.log_density - compute_kinetic_energy(momentum) > min_log_joint_density)) {
        proposal.log_density = -INFINITY;
        break;
      }
    }
    return accept_or_reject(std::move(proposal), compute_kinetic_energy(momentum) - initial_energy);
  }

  void add_half_momentum_step(const Vector& gradient, double step_size, Vector& momentum) const {
    for (size_t j = 0; j < n_; ++j) {
      for (size_t i = 0; i < n_; ++i) momentum[j] += 0.5 * step_size * covariance_factor_(i, j) * gradient[i];
    }
  }

  // Returns the acceptance probability.
  double accept_or_reject(State proposal, double kinetic_energy_change) {
    const double ratio = std::exp(proposal.log_density - current_.log_density - kinetic_energy_change);
    if (random_.uniform() < ratio) current_ = std::move(proposal);
    return ratio > 0 ? std::min(ratio, 1.0) : 0;  // 0 for NaN
  }

  // Returns z + step_size * covariance_factor * direction.
  Vector displace(Vector z, const Vector& direction, double step_size) const {
    for (size_t j = 0; j < n_; ++j) {
      for (size_t i = 0; i < n_; ++i) z[i] += step_size * covariance_factor_(i, j) * direction[j];
    }
    return z;
  }

  Vector sample_normals() {
    Vector values(n_);
    for (double& value : values) value = random_.normal();
    return values;
  }

  // Inverts the curvature at the mode, with a ridge so that no direction is wider than the prior.
  void initialize_covariance(const Vector& z) {
    constexpr double kPriorPrecision = 0.3;  // about 3 / pi^2, that of the logistic distribution
    Vector log_parameters;
    Vector jacobians;
    for (size_t i = 0; i < n_; ++i) {
      const UnconstrainingTransform::Result constrained = transforms_[i].constrain(z[i]);
      log_parameters.push_back(constrained.log_parameter);
      jacobians.push_back(constrained.jacobian);
    }
    Vector curvature(n_ * n_);
    if (std::isfinite(posterior_.evaluate(log_parameters))) {
      curvature = posterior_.differentiate(DerivativeOrder::kCurvature).curvature;
    }
    const Matrix precision(n_, n_);
    for (size_t j = 0; j < n_; ++j) {
      for (size_t i = 0; i < n_; ++i) precision(i, j) = jacobians[i] * curvature[i * n_ + j] * jacobians[j];
      precision(j, j) += kPriorPrecision;
      covariance_factor_(j, j) = 1;
    }
    if (lapack::potrf(precision)) lapack::trsm(lapack::kLeft, precision, lapack::kTranspose, covariance_factor_);
  }

  // Uses the sample covariance of `history`, shrunk toward the current covariance.
  void update_covariance(const std::vector<Vector>& history) {
    constexpr double kPriorSampleSize = 10;  // the weight of the current covariance, plus this much per parameter:
    constexpr double kPriorSampleSizePerParameter = 4;
    const auto sample_size = static_cast<double>(history.size());
    const double sample_weight = sample_size / (sample_size + kPriorSampleSize + kPriorSampleSizePerParameter * n_);
    const Matrix deviations(n_, history.size());
    for (size_t i = 0; i < n_; ++i) {
      double mean = 0;
      for (const Vector& z : history) mean += z[i] / sample_size;
      for (size_t t = 0; t < history.size(); ++t) deviations(i, t) = history[t][i] - mean;
    }
    const Matrix covariance = Matrix::zeros(n_, n_);
    lapack::syrk(sample_weight / sample_size, deviations, lapack::kNoTranspose, covariance);
    lapack::syrk(1 - sample_weight, covariance_factor_, lapack::kNoTranspose, covariance);
    if (lapack::potrf(covariance)) copy_matrix(covariance, covariance_factor_);
  }

  LogPosterior& posterior_;
  std::vector<UnconstrainingTransform> transforms_;
  size_t n_;  // the number of free parameters
  bool use_gradients_;
  Random random_;
  Matrix covariance_factor_;  // R, where R R' approximates the posterior covariance of z
  double step_size_;
  State current_;
};

}  // namespace

std::vector<HyperparameterEstimate> sample_hyperparameters(const MarginalLikelihoodFactory& create_likelihood,
                                                           const HyperparameterSpace& space,
                                                           std::span<const double> mode, const SamplerOptions& options,
                                                           Runner& runner) {
  std::vector<HyperparameterEstimate> draws(options.n_chains * options.n_draws);
  runner.for_each(options.n_chains, kMinNanosecondsPerDraw * draws.size(), [&](size_t chain_index, size_t) {
    const auto likelihood = create_likelihood();
    LogPosterior posterior(*likelihood, space, runner);
    MarkovChain chain(posterior, mode, options, chain_index);
    chain.warm_up(options.n_warmup);
    for (size_t i = 0; i < options.n_draws; ++i) draws[chain_index * options.n_draws + i] = chain.draw_sample();
  });
  return draws;
}

}  // namespace hedgerow::gp
