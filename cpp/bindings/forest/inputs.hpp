// The forest engine's inputs as Python objects. Each keeps alive the Python objects that its engine type views.
#pragma once

#include <optional>

#include "bindings/table.hpp"
#include "forest/prediction/training_set.hpp"

namespace hedgerow::bindings {

template <class T>
std::span<const T> as_span(const std::optional<Array<T>>& array) {
  return array ? as_span(*array) : std::span<const T>();
}

struct BoundTargets {
  Array<double> y;
  std::optional<Array<double>> weights;
  forest::Targets targets;
};

struct BoundSampler {
  size_t n_rows;
  std::optional<Array<uint32_t>> unit_of_row;
  std::optional<Array<float>> retention;
  forest::RowSampler sampler;
};

struct BoundTrainingSet {
  py::object forest_owner;
  py::tuple other_owners;
  forest::TrainingSet training_set;
};

// An engine type that refers to a Forest. Construct it without the GIL, and set forest_owner with it.
template <class Base>
struct WithForestOwner : Base {
  using Base::Base;
  py::object forest_owner;
};

// Returns the Python object that wraps `value`, which is an argument of a bound function.
template <class T>
py::object get_owner(const T& value) {
  return py::cast(&value, py::return_value_policy::reference);
}

// Calls Base(arguments..., runner) without the GIL.
template <class Base, class... Arguments>
std::unique_ptr<WithForestOwner<Base>> construct_without_gil(py::object forest_owner, size_t n_threads,
                                                             const Arguments&... arguments) {
  auto result = run_without_gil(
      n_threads, [&](Runner& runner) { return std::make_unique<WithForestOwner<Base>>(arguments..., runner); });
  result->forest_owner = std::move(forest_owner);
  return result;
}

inline Table view_queries(const forest::Forest& forest, const py::handle& X) {
  Table table = view_table(X);
  check_argument(table.n_columns == forest.n_columns(), "X and the forest have different numbers of columns.");
  return table;
}

inline bool are_all_below(std::span<const uint32_t> indices, size_t bound) {
  return std::ranges::all_of(indices, [bound](uint32_t index) { return index < bound; });
}

// bind_forest calls these.
void bind_forest_inputs(py::module_& module);
void bind_forest_fit(py::module_& module);

// A forest as a dict of flat arrays. Its keys, and the field names of its dtypes, are part of the file format.
void register_state_dtypes();
py::dict get_forest_state(const forest::Forest& forest);
forest::Forest restore_forest(const py::dict& state);

}  // namespace hedgerow::bindings
