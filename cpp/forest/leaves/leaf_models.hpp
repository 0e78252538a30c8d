// Leaves that hold a model instead of a constant. The models are fitted after the trees, to each leaf's samples.
#pragma once

#include "forest/data/design_matrix.hpp"
#include "forest/prediction/training_set.hpp"

namespace hedgerow::forest {

// One leaf's samples.
struct LeafData {
  size_t n_samples;
  size_t n_features;
  std::vector<double> x;          // (n_samples, n_features), centered
  std::vector<double> means;      // each feature's weighted mean
  std::vector<double> variances;  // each feature's weighted variance
  std::vector<double> weights;    // scaled to a mean of 1
  double total_weight;            // before that scaling
  std::vector<const double*> y;
  // If the model shrinks to the root: the root's coefficients, and each feature's importance in the tree's splits.
  std::vector<double> root_coefficients;
  std::vector<double> relevances;

  const double* get_row(size_t i) const { return x.data() + i * n_features; }
};

// The layout of a model's coefficients is part of the file format.
struct LeafModelDefinition {
  // Appends the leaf's coefficients.
  void (*fit)(const LeafData& leaf, const Outputs& outputs, std::vector<double>& coefficients);
  // `values` is initially zero.
  void (*predict)(const double* coefficients, const double* x, size_t n_features, const Outputs& outputs,
                  double* values);
  // Returns how many coefficients `predict` reads, or SIZE_MAX if they are invalid. It validates stored models.
  size_t (*count_coefficients)(std::span<const double> coefficients, size_t n_features, const Outputs& outputs);
  bool is_classification;
  size_t n_extra_values = 0;  // which `predict` writes after the channels
  bool shrinks_to_root = false;
};

enum class LeafModelKind { kLinear, kPooled, kLogistic, kNaiveBayes };

extern const LeafModelDefinition kLinearModel;
extern const LeafModelDefinition kPooledModel;
extern const LeafModelDefinition kLogisticModel;
extern const LeafModelDefinition kNaiveBayesModel;

class LeafModels {
 public:
  // A flag for each node of the forest, and the flagged nodes' coefficients in the same order.
  struct State {
    std::vector<uint8_t> has_model;
    std::vector<double> coefficients;
  };

  // Fits the models. `columns` are the indices in the training table of the design's features.
  LeafModels(const TrainingSet& training_set, DesignMatrix design, std::span<const uint32_t> columns,
             LeafModelKind kind, Runner& runner);
  // Restores a State. Throws std::invalid_argument unless it matches the forest.
  LeafModels(const Forest& forest, size_t n_features, LeafModelKind kind, std::span<const uint8_t> has_model,
             std::span<const double> coefficients);

  State get_state() const;
  const Forest& forest() const { return forest_; }
  size_t n_features() const { return n_features_; }
  size_t n_values() const { return forest_.outputs.n_channels() + definition_.n_extra_values; }
  // `leaves` is (n_trees, n_rows), and `result` is (n_trees, n_rows, n_values). An empty leaf predicts 0.
  void predict(const uint32_t* leaves, DesignMatrix design, double* result, Runner& runner) const;

 private:
  static constexpr size_t kNoModel = SIZE_MAX;
  struct TreeModels {
    std::vector<size_t> offsets;  // for each node, the index of its first coefficient
    std::vector<double> coefficients;
  };

  const Forest& forest_;
  size_t n_features_;
  const LeafModelDefinition& definition_;
  std::vector<TreeModels> trees_;
};

}  // namespace hedgerow::forest
