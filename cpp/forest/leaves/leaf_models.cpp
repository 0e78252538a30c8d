#include "forest/leaves/leaf_models.hpp"

#include <stdexcept>
#include <string>

#include "forest/prediction/leaf_lists.hpp"

namespace hedgerow::forest {
namespace {

const LeafModelDefinition& get_model_definition(LeafModelKind kind) {
  switch (kind) {
    case LeafModelKind::kLinear:
      return kLinearModel;
    case LeafModelKind::kPooled:
      return kPooledModel;
    case LeafModelKind::kLogistic:
      return kLogisticModel;
    case LeafModelKind::kNaiveBayes:
      return kNaiveBayesModel;
  }
  throw std::invalid_argument("Unknown leaf model kind " + std::to_string(static_cast<int>(kind)) + ".");
}

const LeafModelDefinition& get_compatible_definition(LeafModelKind kind, const Outputs& outputs) {
  const LeafModelDefinition& definition = get_model_definition(kind);
  if (definition.is_classification != outputs.is_classification()) {
    throw std::invalid_argument("The leaf model kind does not support the forest's type of targets.");
  }
  return definition;
}

void load_leaf_data(Samples samples, const TreeSamples& tree_samples, const Targets& targets, DesignMatrix design,
                    LeafData& leaf) {
  const size_t n_samples = samples.size();
  const size_t n_features = design.n_features;
  leaf.n_samples = n_samples;
  leaf.n_features = n_features;
  leaf.x.resize(n_samples * n_features);
  leaf.means.assign(n_features, 0);
  leaf.variances.assign(n_features, 0);
  leaf.weights.clear();
  leaf.y.clear();
  for (const Sample& sample : samples) {
    leaf.weights.push_back(tree_samples.get_weight(sample));
    leaf.y.push_back(targets.get_row(sample.row).data());
  }
  leaf.total_weight = std::accumulate(leaf.weights.begin(), leaf.weights.end(), 0.0);
  for (size_t i = 0; i < n_samples; ++i) {
    const double fraction = leaf.weights[i] / leaf.total_weight;
    leaf.weights[i] = fraction * n_samples;
    for (size_t j = 0; j < n_features; ++j) leaf.means[j] += fraction * design.get_row(samples[i].row)[j];
  }
  for (size_t i = 0; i < n_samples; ++i) {
    for (size_t j = 0; j < n_features; ++j) {
      const double deviation = design.get_row(samples[i].row)[j] - leaf.means[j];
      leaf.x[i * n_features + j] = deviation;
      leaf.variances[j] += leaf.weights[i] / n_samples * deviation * deviation;
    }
  }
}

std::vector<double> compute_relevances(const Tree& tree, std::span<const uint32_t> columns) {
  constexpr double kMinRelevance = 0.05;  // heuristic: keeps the penalty finite for a column that no split reads
  std::vector<double> relevances;
  for (const uint32_t column : columns) {
    const auto position = std::ranges::lower_bound(tree.columns, column);
    const bool is_used = position != tree.columns.end() && *position == column;
    const double importance = is_used ? tree.importances[position - tree.columns.begin()] : 0;
    relevances.push_back(kMinRelevance + std::sqrt(importance * columns.size()));
  }
  return relevances;
}

void check_stored_models(bool condition) {
  if (!condition) throw_damaged_forest("its leaf models do not match its trees");
}

}  // namespace

LeafModels::LeafModels(const TrainingSet& training_set, DesignMatrix design, std::span<const uint32_t> columns,
                       LeafModelKind kind, Runner& runner)
    : forest_(training_set.forest()),
      n_features_(design.n_features),
      definition_(get_compatible_definition(kind, forest_.outputs)),
      trees_(forest_.trees.size()) {
  training_set.for_each_tree(runner, [&](const TreeSamples& tree_samples, size_t) {
    const size_t n_nodes = tree_samples.tree.nodes.size();
    LeafLists<Sample> leaf_samples;
    const auto get_leaf = [&](const Sample& sample) { return tree_samples.get_leaf(sample); };
    leaf_samples.assign(n_nodes, tree_samples.samples, get_leaf, std::identity());

    LeafData leaf;
    leaf.relevances.assign(n_features_, 1);
    if (definition_.shrinks_to_root) {
      std::vector<double> root_coefficients;
      load_leaf_data(tree_samples.samples, tree_samples, training_set.targets, design, leaf);
      definition_.fit(leaf, forest_.outputs, root_coefficients);
      leaf.root_coefficients = std::move(root_coefficients);
      leaf.relevances = compute_relevances(tree_samples.tree, columns);
    }

    TreeModels& models = trees_[tree_samples.tree_index];
    models.offsets.assign(n_nodes, kNoModel);
    for (size_t node = 0; node < n_nodes; ++node) {
      if (leaf_samples[node].empty()) continue;
      if (n_features_ > 0) runner.check_cancelled();
      load_leaf_data(leaf_samples[node], tree_samples, training_set.targets, design, leaf);
      models.offsets[node] = models.coefficients.size();
      definition_.fit(leaf, forest_.outputs, models.coefficients);
    }
    models.coefficients.shrink_to_fit();
  });
}

LeafModels::LeafModels(const Forest& forest, size_t n_features, LeafModelKind kind, std::span<const uint8_t> has_model,
                       std::span<const double> coefficients)
    : forest_(forest),
      n_features_(n_features),
      definition_(get_compatible_definition(kind, forest.outputs)),
      trees_(forest.trees.size()) {
  for (size_t tree = 0; tree < trees_.size(); ++tree) {
    const size_t n_nodes = forest.trees[tree].nodes.size();
    check_stored_models(has_model.size() >= n_nodes);
    TreeModels& models = trees_[tree];
    models.offsets.assign(n_nodes, kNoModel);
    size_t end = 0;
    for (size_t node = 0; node < n_nodes; ++node) {
      if (!has_model[node]) continue;
      const size_t count = definition_.count_coefficients(coefficients.subspan(end), n_features, forest.outputs);
      check_stored_models(count <= coefficients.size() - end);
      models.offsets[node] = end;
      end += count;
    }
    models.coefficients.assign(coefficients.begin(), coefficients.begin() + end);
    has_model = has_model.subspan(n_nodes);
    coefficients = coefficients.subspan(end);
  }
  check_stored_models(coefficients.empty());
}

LeafModels::State LeafModels::get_state() const {
  State state;
  for (const TreeModels& models : trees_) {
    for (const size_t offset : models.offsets) state.has_model.push_back(offset != kNoModel);
    state.coefficients.insert(state.coefficients.end(), models.coefficients.begin(), models.coefficients.end());
  }
  return state;
}

void LeafModels::predict(const uint32_t* leaves, DesignMatrix design, double* result, Runner& runner) const {
  const size_t n_rows = design.n_rows;
  const size_t row_size = n_values();
  runner.for_each(trees_.size(), (5.0 + n_features_ * row_size) * n_rows * trees_.size(), [&](size_t tree, size_t) {
    const TreeModels& models = trees_[tree];
    double* values = result + tree * n_rows * row_size;
    std::fill_n(values, n_rows * row_size, 0);
    for (size_t row = 0; row < n_rows; ++row) {
      const size_t offset = models.offsets.at(leaves[tree * n_rows + row]);
      if (offset == kNoModel) continue;
      definition_.predict(&models.coefficients[offset], design.get_row(row), n_features_, forest_.outputs,
                          values + row * row_size);
    }
  });
}

}  // namespace hedgerow::forest
