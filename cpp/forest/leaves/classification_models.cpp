// Leaf models for one output of classes. A model stores the number of classes present, those classes and, if there are
// several, the coefficients of each one's score. The probabilities are the softmax of the scores.
#include "forest/leaves/ridge.hpp"

namespace hedgerow::forest {
namespace {

// Heuristics for logistic leaves: the ridge penalty on standardized features, and the stopping rule.
constexpr double kLogisticPenaltyStrength = 1;
constexpr double kLogisticTolerance = 1e-4;
constexpr int kMaxLogisticIterations = 300;
// Heuristics for naive Bayes: a class's variance is shrunk toward the leaf's with this many pseudo-samples, and
// floored.
constexpr double kPriorSampleCount = 5;
constexpr double kVarianceFloor = 1e-3;
constexpr double kMinClassWeight = 1e-300;  // avoids a division by zero

// The classes present in a leaf. A label is an index among them.
struct LeafClasses {
  std::vector<double> classes;  // ascending
  std::vector<size_t> sample_labels;
  std::vector<double> weights;

  explicit LeafClasses(const LeafData& leaf) {
    for (const double* y : leaf.y) classes.push_back(*y);
    std::ranges::sort(classes);
    classes.erase(std::ranges::unique(classes).begin(), classes.end());
    weights.resize(classes.size());
    for (size_t i = 0; i < leaf.n_samples; ++i) {
      const size_t label = std::ranges::lower_bound(classes, *leaf.y[i]) - classes.begin();
      sample_labels.push_back(label);
      weights[label] += leaf.weights[i];
    }
  }

  size_t size() const { return classes.size(); }

  void write_header(std::vector<double>& coefficients) const {
    coefficients.push_back(classes.size());
    coefficients.insert(coefficients.end(), classes.begin(), classes.end());
  }
};

// get_score(label) returns a reference to a score, which is replaced by its probability.
template <class GetScore>
void apply_softmax(size_t n_classes, GetScore&& get_score) {
  double max_score = -INFINITY;
  for (size_t label = 0; label < n_classes; ++label) max_score = std::max(max_score, get_score(label));
  double total = 0;
  for (size_t label = 0; label < n_classes; ++label) {
    double& score = get_score(label);
    score = score == max_score ? 1 : std::exp(score - max_score);
    total += score;
  }
  for (size_t label = 0; label < n_classes; ++label) get_score(label) /= total;
}

// Multinomial logistic regression. Each class has an intercept, and then a slope for each feature.
struct LogisticModel {
  static size_t count_class_coefficients(size_t n_features) { return 1 + n_features; }

  static double compute_score(const double* coefficients, const double* x, size_t n_features) {
    return coefficients[0] + compute_dot(coefficients + 1, x, n_features);
  }

  // Of the penalized log likelihood. `probabilities` is scratch space.
  static void compute_gradient(const LeafData& leaf, const LeafClasses& classes, const RidgeSolver& solver,
                               const std::vector<double>& point, std::vector<double>& probabilities,
                               std::vector<double>& gradient) {
    const size_t n_features = leaf.n_features;
    const size_t stride = count_class_coefficients(n_features);
    std::ranges::fill(gradient, 0);
    for (size_t i = 0; i < leaf.n_samples; ++i) {
      for (size_t label = 0; label < classes.size(); ++label) {
        probabilities[label] = compute_score(point.data() + label * stride, leaf.get_row(i), n_features);
      }
      apply_softmax(classes.size(), [&](size_t label) -> double& { return probabilities[label]; });
      for (size_t label = 0; label < classes.size(); ++label) {
        const double residual = leaf.weights[i] * ((label == classes.sample_labels[i]) - probabilities[label]);
        gradient[label * stride] += residual;
        add_scaled(residual, leaf.get_row(i), gradient.data() + label * stride + 1, n_features);
      }
    }
    for (size_t label = 0; label < classes.size(); ++label) {
      for (size_t j = 0; j < n_features; ++j) {
        const size_t index = label * stride + 1 + j;
        gradient[index] -= kLogisticPenaltyStrength * solver.get_penalty(j) * point[index];
      }
    }
  }

  // X'WX / 2 bounds the curvature (Bohning, 1992), so one factorization serves every iteration. Nesterov momentum
  // accelerates the iterations, and restarts whenever it opposes the gradient.
  static void fit_classes(const LeafData& leaf, const LeafClasses& classes, std::vector<double>& coefficients) {
    const size_t stride = count_class_coefficients(leaf.n_features);
    const size_t size = classes.size() * stride;
    RidgeSolver solver(leaf);
    solver.factorize(2 * kLogisticPenaltyStrength);
    std::vector<double> current(size);
    for (size_t label = 0; label < classes.size(); ++label) current[label * stride] = std::log(classes.weights[label]);
    std::vector<double> extrapolated = current;
    std::vector<double> gradient(size);
    std::vector<double> probabilities(classes.size());
    std::vector<double> step;
    int n_momentum_steps = 0;
    for (int iteration = 0; iteration < kMaxLogisticIterations; ++iteration) {
      compute_gradient(leaf, classes, solver, extrapolated, probabilities, gradient);
      step = gradient;
      for (size_t first = 0; first < size; first += stride) {
        step[first] /= leaf.n_samples;
        solver.solve(step.data() + first + 1);
      }
      add_scaled(2, step.data(), extrapolated.data(), size);
      std::swap(current, extrapolated);
      if (compute_dot(step.data(), gradient.data(), size) < kLogisticTolerance) break;

      const std::vector<double>& previous = extrapolated;
      if (compute_dot(gradient.data(), current.data(), size) < compute_dot(gradient.data(), previous.data(), size)) {
        n_momentum_steps = 0;
      }
      const double momentum = n_momentum_steps / (n_momentum_steps + 3.0);
      for (size_t i = 0; i < size; ++i) extrapolated[i] = current[i] + momentum * (current[i] - previous[i]);
      ++n_momentum_steps;
    }
    for (size_t first = 0; first < size; first += stride) {  // undoes the centering
      current[first] -= compute_dot(current.data() + first + 1, leaf.means.data(), leaf.n_features);
    }
    coefficients.insert(coefficients.end(), current.begin(), current.end());
  }
};

// Gaussian naive Bayes. Each class has a log weight, then each feature's mean, then half of each feature's precision.
struct NaiveBayesModel {
  static size_t count_class_coefficients(size_t n_features) { return 1 + 2 * n_features; }

  static double compute_score(const double* coefficients, const double* x, size_t n_features) {
    const double* means = coefficients + 1;
    const double* half_precisions = means + n_features;
    double score = coefficients[0];
    for (size_t j = 0; j < n_features; ++j) score -= (x[j] - means[j]) * (x[j] - means[j]) * half_precisions[j];
    return score;
  }

  static void fit_classes(const LeafData& leaf, const LeafClasses& classes, std::vector<double>& coefficients) {
    const size_t n_features = leaf.n_features;
    const size_t stride = count_class_coefficients(n_features);
    const size_t first = coefficients.size();
    coefficients.resize(first + classes.size() * stride);
    // The weighted sums of x and x^2 are accumulated where the means and precisions will be.
    for (size_t i = 0; i < leaf.n_samples; ++i) {
      const double* x = leaf.get_row(i);
      double* sums = coefficients.data() + first + classes.sample_labels[i] * stride + 1;
      for (size_t j = 0; j < n_features; ++j) {
        sums[j] += leaf.weights[i] * x[j];
        sums[n_features + j] += leaf.weights[i] * x[j] * x[j];
      }
    }
    for (size_t label = 0; label < classes.size(); ++label) {
      double* model = &coefficients[first + label * stride];
      const double weight = classes.weights[label];
      model[0] = std::log(weight);
      for (size_t j = 0; j < n_features; ++j) {
        const double sum = model[1 + j];
        const double mean = sum / (weight + kMinClassWeight);
        const double scatter = std::max(model[1 + n_features + j] - mean * sum, 0.0);
        const double variance =
            (scatter + kPriorSampleCount * leaf.variances[j]) / (weight + kPriorSampleCount) + kVarianceFloor;
        model[0] -= std::log(variance) / 2;
        model[1 + j] = mean + leaf.means[j];
        model[1 + n_features + j] = 0.5 / variance;
      }
    }
  }
};

template <class Model>
void fit_model(const LeafData& leaf, const Outputs&, std::vector<double>& coefficients) {
  const LeafClasses classes(leaf);
  classes.write_header(coefficients);
  if (classes.size() > 1) Model::fit_classes(leaf, classes, coefficients);
}

template <class Model>
void predict_probabilities(const double* coefficients, const double* x, size_t n_features, const Outputs&,
                           double* values) {
  const auto n_classes = static_cast<size_t>(coefficients[0]);
  const double* classes = coefficients + 1;
  const auto get_value = [&](size_t label) -> double& { return values[static_cast<size_t>(classes[label])]; };
  if (n_classes > 1) {
    const size_t stride = Model::count_class_coefficients(n_features);
    for (size_t label = 0; label < n_classes; ++label) {
      get_value(label) = Model::compute_score(classes + n_classes + label * stride, x, n_features);
    }
  }
  apply_softmax(n_classes, get_value);
}

template <class Model>
size_t count_coefficients(std::span<const double> coefficients, size_t n_features, const Outputs& outputs) {
  if (coefficients.empty()) return SIZE_MAX;
  if (!(coefficients[0] >= 1 && coefficients[0] < static_cast<double>(coefficients.size()))) return SIZE_MAX;
  const auto n_classes = static_cast<size_t>(coefficients[0]);
  const auto is_class = [&](double value) { return value >= 0 && value < static_cast<double>(outputs.n_channels()); };
  if (!std::ranges::all_of(coefficients.subspan(1, n_classes), is_class)) return SIZE_MAX;
  const size_t n_score_coefficients = n_classes > 1 ? n_classes * Model::count_class_coefficients(n_features) : 0;
  return 1 + n_classes + n_score_coefficients;
}

template <class Model>
constexpr LeafModelDefinition define_model() {
  return {.fit = fit_model<Model>,
          .predict = predict_probabilities<Model>,
          .count_coefficients = count_coefficients<Model>,
          .is_classification = true};
}

}  // namespace

const LeafModelDefinition kLogisticModel = define_model<LogisticModel>();
const LeafModelDefinition kNaiveBayesModel = define_model<NaiveBayesModel>();

}  // namespace hedgerow::forest
