// Models in the leaves of a fitted forest.
#include "forest/leaves/leaf_models.hpp"

#include <pybind11/native_enum.h>

#include "bindings/forest/inputs.hpp"

namespace hedgerow::bindings {
namespace {

using namespace forest;
using namespace py::literals;
using BoundLeafModels = WithForestOwner<LeafModels>;

DesignMatrix view_design(const Array<double>& design, size_t n_rows, size_t n_features) {
  check_argument(design.ndim() == 2 && get_extent(design, 0) == n_rows && get_extent(design, 1) == n_features,
                 "design must have the shape (n_rows, n_features).");
  return {.data = design.data(), .n_rows = n_rows, .n_features = n_features};
}

std::unique_ptr<BoundLeafModels> fit_models(const BoundTrainingSet& bound, const Array<double>& design,
                                            const std::vector<uint32_t>& columns, LeafModelKind kind,
                                            size_t n_threads) {
  const DesignMatrix matrix = view_design(design, bound.training_set.n_rows(), columns.size());
  return construct_without_gil<LeafModels>(bound.forest_owner, n_threads, bound.training_set, matrix, columns, kind);
}

std::unique_ptr<BoundLeafModels> restore_models(const Forest& forest, uint32_t n_features, LeafModelKind kind,
                                                const Array<uint8_t>& has_model, const Array<double>& coefficients) {
  auto models = std::make_unique<BoundLeafModels>(forest, n_features, kind, as_span(has_model), as_span(coefficients));
  models->forest_owner = get_owner(forest);
  return models;
}

py::tuple get_model_state(const BoundLeafModels& self) {
  const LeafModels::State state = self.get_state();
  return py::make_tuple(to_array<uint8_t>(state.has_model), to_array<double>(state.coefficients));
}

Array<double> predict_values(const BoundLeafModels& self, const Array<uint32_t>& leaf_indices,
                             const Array<double>& design, size_t n_threads) {
  const size_t n_trees = self.forest().trees.size();
  check_argument(leaf_indices.ndim() == 2 && get_extent(leaf_indices, 0) == n_trees,
                 "leaf_indices must have the shape (n_trees, n_rows).");
  const DesignMatrix matrix = view_design(design, get_extent(leaf_indices, 1), self.n_features());
  const auto fill = [&](double* result, Runner& runner) { self.predict(leaf_indices.data(), matrix, result, runner); };
  return compute_array<double>({n_trees, matrix.n_rows, self.n_values()}, n_threads, fill);
}

}  // namespace

void bind_forest_leaves(py::module_& module) {
  py::native_enum<LeafModelKind>(module, "LeafModelKind", "enum.Enum")
      .value("LINEAR", LeafModelKind::kLinear)
      .value("POOLED", LeafModelKind::kPooled)
      .value("LOGISTIC", LeafModelKind::kLogistic)
      .value("NAIVE_BAYES", LeafModelKind::kNaiveBayes)
      .finalize();
  py::class_<BoundLeafModels>(module, "LeafModels")
      .def(py::init(&fit_models), "training_set"_a, "design"_a, "columns"_a, "kind"_a, "n_threads"_a)
      .def_static("from_state", restore_models, "forest"_a, "n_features"_a, "kind"_a, "has_model"_a, "coefficients"_a)
      .def("get_state", get_model_state)
      .def("predict", predict_values, "leaf_indices"_a, "design"_a, "n_threads"_a);
}

}  // namespace hedgerow::bindings
