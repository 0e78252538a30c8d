// Leaf models for real outputs.
#include "forest/leaves/ridge.hpp"

namespace hedgerow::forest {
namespace {

// A linear model stores these coefficients for each output. The slopes are last.
enum LinearCoefficient : size_t { kIntercept, kLowerLimit, kUpperLimit, kFirstSlope };

// Heuristic: predictions may exceed the leaf's fitted values by this fraction of their range. Without a limit, a skewed
// feature would give extreme predictions.
constexpr double kExtrapolationFraction = 0.5;
// Heuristic: the candidates range from almost the root's slopes to almost least squares.
constexpr double kPenaltyStrengths[] = {100.0, 10.0, 1.0, 0.1, 0.001};
constexpr double kMinResidualSquares = 1e-300;  // keeps the logarithm finite

double compute_output_mean(const LeafData& leaf, size_t output) {
  double mean = 0;
  for (size_t i = 0; i < leaf.n_samples; ++i) mean += leaf.weights[i] / leaf.n_samples * leaf.y[i][output];
  return mean;
}

// Shrinks the slopes toward the root's, with the penalty strength that maximizes the marginal likelihood of y.
std::vector<double> fit_slopes(const LeafData& leaf, RidgeSolver& solver, size_t output, double mean) {
  const size_t n_features = leaf.n_features;
  std::vector<double> prior_slopes(n_features);
  if (!leaf.root_coefficients.empty()) {
    const double* root = leaf.root_coefficients.data() + output * (kFirstSlope + n_features);
    std::copy_n(root + kFirstSlope, n_features, prior_slopes.begin());
  }
  std::vector<double> residuals(leaf.n_samples);
  double scale = 0;
  for (size_t i = 0; i < leaf.n_samples; ++i) {
    residuals[i] = leaf.y[i][output] - mean - compute_dot(prior_slopes.data(), leaf.get_row(i), n_features);
    scale = std::max(scale, std::fabs(residuals[i]));
  }
  std::vector<double> moments(n_features);
  double total_squares = 0;
  if (scale > 0) {
    for (size_t i = 0; i < leaf.n_samples; ++i) {
      const double residual = residuals[i] / scale;
      total_squares += leaf.weights[i] * residual * residual;
      add_scaled(leaf.weights[i] * residual, leaf.get_row(i), moments.data(), n_features);
    }
  }

  std::vector<double> best_slopes(n_features);
  std::vector<double> slopes;
  double min_deviance = INFINITY;
  for (const double strength : kPenaltyStrengths) {
    const double log_determinant = solver.factorize(strength);
    slopes = moments;
    solver.solve(slopes.data());
    const double explained_squares = compute_dot(slopes.data(), moments.data(), n_features);
    const double residual_squares = std::max(total_squares - explained_squares, kMinResidualSquares);
    const double deviance = log_determinant + (leaf.n_samples - 1.0) * std::log(residual_squares);
    if (deviance < min_deviance) {
      min_deviance = deviance;
      best_slopes = slopes;
    }
  }
  for (size_t j = 0; j < n_features; ++j) best_slopes[j] = prior_slopes[j] + scale * best_slopes[j];
  return best_slopes;
}

void fit_linear(const LeafData& leaf, const Outputs& outputs, std::vector<double>& coefficients) {
  RidgeSolver solver(leaf);
  for (size_t output = 0; output < outputs.n_outputs; ++output) {
    const double mean = compute_output_mean(leaf, output);
    const std::vector<double> slopes = fit_slopes(leaf, solver, output, mean);
    double min_offset = 0;
    double max_offset = 0;
    for (size_t i = 0; i < leaf.n_samples; ++i) {
      const double offset = compute_dot(slopes.data(), leaf.get_row(i), leaf.n_features);
      min_offset = std::min(min_offset, offset);
      max_offset = std::max(max_offset, offset);
    }
    const double margin = kExtrapolationFraction * (max_offset - min_offset);
    const double intercept = mean - compute_dot(slopes.data(), leaf.means.data(), leaf.n_features);
    coefficients.insert(coefficients.end(), {intercept, mean + min_offset - margin, mean + max_offset + margin});
    coefficients.insert(coefficients.end(), slopes.begin(), slopes.end());
  }
}

void predict_linear(const double* coefficients, const double* x, size_t n_features, const Outputs& outputs,
                    double* values) {
  for (size_t output = 0; output < outputs.n_outputs; ++output) {
    const double* model = coefficients + output * (kFirstSlope + n_features);
    const double value = model[kIntercept] + compute_dot(model + kFirstSlope, x, n_features);
    values[output] = std::clamp(value, model[kLowerLimit], model[kUpperLimit]);
  }
}

size_t count_linear_coefficients(std::span<const double>, size_t n_features, const Outputs& outputs) {
  return outputs.n_outputs * (kFirstSlope + n_features);
}

// A pooled model stores each output's mean, and then the leaf's weight, by which a kernel forest averages the means.
void fit_pooled(const LeafData& leaf, const Outputs& outputs, std::vector<double>& coefficients) {
  for (size_t output = 0; output < outputs.n_outputs; ++output) {
    coefficients.push_back(compute_output_mean(leaf, output));
  }
  coefficients.push_back(leaf.total_weight);
}

void predict_pooled(const double* coefficients, const double*, size_t, const Outputs& outputs, double* values) {
  std::copy_n(coefficients, outputs.n_outputs + 1, values);
}

size_t count_pooled_coefficients(std::span<const double>, size_t, const Outputs& outputs) {
  return outputs.n_outputs + 1;
}

}  // namespace

const LeafModelDefinition kLinearModel{
    .fit = fit_linear,
    .predict = predict_linear,
    .count_coefficients = count_linear_coefficients,
    .is_classification = false,
    .shrinks_to_root = true,
};

const LeafModelDefinition kPooledModel{
    .fit = fit_pooled,
    .predict = predict_pooled,
    .count_coefficients = count_pooled_coefficients,
    .is_classification = false,
    .n_extra_values = 1,
};

}  // namespace hedgerow::forest
