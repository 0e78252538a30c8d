// Helpers for all bindings. Python validates the user's input, so the checks here only ensure memory safety.
#pragma once

#include <span>

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "support/runner.hpp"

namespace hedgerow::bindings {

namespace py = pybind11;

inline constexpr int kAligned = 0x0100;  // NumPy's flag, which pybind11 passes on but does not name

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast | kAligned>;

template <class T>
std::span<const T> as_span(const Array<T>& array) {
  return {array.data(), static_cast<size_t>(array.size())};
}

template <class T>
Array<T> to_array(std::span<const T> values) {
  return Array<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

template <class T>
std::vector<T> to_vector(const Array<T>& array) {
  return {array.data(), array.data() + array.size()};
}

inline size_t get_extent(const py::array& array, py::ssize_t axis) { return static_cast<size_t>(array.shape(axis)); }

inline void check_argument(bool condition, const char* message) {
  if (!condition) throw py::value_error(message);
}

// Calls work(runner) without the GIL. A signal handler that raises, as Ctrl-C's does, stops it.
template <class Work>
auto run_without_gil(size_t n_threads, Work&& work, py::handle report_progress = Py_None) {
  Runner runner(n_threads, [report_progress](size_t n_completed) {
    const py::gil_scoped_acquire acquire_gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!report_progress.is_none()) report_progress(n_completed);
  });
  const py::gil_scoped_release release_gil;
  return work(runner);
}

// Returns a new array that fill(data, runner) writes without the GIL.
template <class T, class Fill>
Array<T> compute_array(std::vector<size_t> shape, size_t n_threads, Fill&& fill) {
  Array<T> result(std::move(shape));
  run_without_gil(n_threads, [&, data = result.mutable_data()](Runner& runner) { fill(data, runner); });
  return result;
}

void bind_forest(py::module_& module);
void bind_forest_uncertainty(py::module_& module);
void bind_forest_explanation(py::module_& module);
void bind_forest_leaves(py::module_& module);
void bind_gp_kernel(py::module_& module);
void bind_gp(py::module_& module);
void bind_bootstrap_sources(py::module_& module);
void bind_bootstrap_scores(py::module_& module);
void bind_bootstrap(py::module_& module);

}  // namespace hedgerow::bindings
