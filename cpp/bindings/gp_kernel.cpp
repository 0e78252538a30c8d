#include "bindings/gp_kernel.hpp"

#include <optional>

#include <pybind11/native_enum.h>

#include "gp/solvers/state_space_form.hpp"

namespace hedgerow::bindings {
namespace {

using namespace gp;
using namespace py::literals;

// Returns an array of shape (n_points, the leaf's inputs).
Array<double> gather_inputs(const simd::KernelTerm& term, simd::PointRange range, size_t n_points) {
  Array<double> points({n_points, size_t{term.inputs.count}});
  const MatrixView view = view_transposed(points);
  for (size_t input = 0; input < term.inputs.count; ++input) {
    for (size_t i = 0; i < n_points; ++i) view(input, i) = range.coordinates[term.columns[input] * range.stride + i];
  }
  return points;
}

void copy_padded_row(const double* source, size_t size, double* destination) {
  std::copy_n(source, size, destination);
  std::fill(destination + size, destination + simd::kPairBatchSize, 0);
}

// function(parameters, left, right, KernelDerivatives) returns a row of values, and then a row for each derivative.
// `left` has one point, or as many as `right`.
ExternalFormula wrap_python_formula(py::object function) {
  return [function = std::move(function)](const simd::KernelTerm& term, const double* parameters,
                                          const simd::PairBatch& pairs, const simd::TermOutput& output) {
    KernelDerivatives derivatives = KernelDerivatives::kNone;
    size_t n_derivatives = 0;
    double* derivative_rows = nullptr;
    if (output.parameter_derivatives) {
      derivatives = KernelDerivatives::kParameters;
      n_derivatives = term.parameters.count;
      derivative_rows = output.parameter_derivatives;
    } else if (output.input_derivatives) {
      derivatives = KernelDerivatives::kInputs;
      n_derivatives = term.inputs.count;
      derivative_rows = output.input_derivatives;
    }

    const py::gil_scoped_acquire acquire_gil;
    const Array<double> left = gather_inputs(term, pairs.left, pairs.is_left_shared ? 1 : pairs.size);
    const Array<double> right = gather_inputs(term, pairs.right, pairs.size);
    const Array<double> rows =
        function(to_array(std::span(parameters, term.parameters.count)), left, right, derivatives);
    check_argument(get_extent(rows, 0) == 1 + n_derivatives && get_extent(rows, 1) == pairs.size,
                   "A kernel's function must return shape (1 + the number of derivatives, the number of pairs).");
    copy_padded_row(rows.data(0, 0), pairs.size, output.values);
    for (size_t k = 0; k < n_derivatives; ++k) {
      copy_padded_row(rows.data(k + 1, 0), pairs.size, derivative_rows + k * simd::kPairBatchSize);
    }
  };
}

// Each item is a hedgerow.kernels._program.Instruction.
std::shared_ptr<Kernel> create_kernel(const py::sequence& python_instructions, size_t n_dimensions) {
  std::vector<Instruction> instructions;
  for (const py::object instruction : python_instructions) {
    const py::object function = instruction.attr("function");
    instructions.push_back({
        .name = instruction.attr("name").cast<std::string>(),
        .n_parameters = instruction.attr("n_parameters").cast<uint32_t>(),
        .columns = instruction.attr("columns").cast<std::vector<uint32_t>>(),
        .settings = instruction.attr("settings").cast<std::vector<double>>(),
        .external_formula = function.is_none() ? nullptr : wrap_python_formula(function),
    });
  }
  return std::make_shared<Kernel>(std::move(instructions), n_dimensions);
}

void check_parameter_count(const Kernel& kernel, const std::vector<double>& parameters) {
  check_argument(parameters.size() == kernel.n_parameters(), "parameters must have one value per kernel parameter.");
}

// Without Y, each row is one observation, so the diagonal includes white noise.
Array<double> compute_matrix(const Kernel& kernel, const std::vector<double>& parameters, const Array<double>& X,
                             const std::optional<Array<double>>& Y, size_t n_threads) {
  check_parameter_count(kernel, parameters);
  const Points left = to_points(kernel, X);
  const std::optional<Points> right = Y ? std::optional(to_points(kernel, *Y)) : std::nullopt;
  Array<double> result({left.n_rows, right ? right->n_rows : left.n_rows});
  const MatrixView transposed = view_transposed(result);
  run_without_gil(n_threads, [&](Runner& runner) {
    if (right) {
      fill_cross_covariance(kernel, parameters.data(), *right, left, transposed, runner);
    } else {
      fill_symmetric_covariance(kernel, parameters.data(), left, transposed, runner);
    }
  });
  return result;
}

Array<double> compute_diagonal(const Kernel& kernel, const std::vector<double>& parameters, const Array<double>& X,
                               bool include_white_noise) {
  check_parameter_count(kernel, parameters);
  Array<double> variances(get_extent(X, 0));
  const WhiteNoise white_noise = include_white_noise ? WhiteNoise::kInclude : WhiteNoise::kExclude;
  fill_variances(kernel, parameters.data(), to_points(kernel, X), white_noise, variances.mutable_data());
  return variances;
}

bool has_state_space_form(const Kernel& kernel) { return StateSpaceForm::from_kernel(kernel).has_value(); }

void apply_cos_2pi(py::array_t<double, py::array::c_style> values) {
  get_covariance_kernels().apply_cos_2pi(values.mutable_data(), static_cast<size_t>(values.size()));
}

}  // namespace

void bind_gp_kernel(py::module_& module) {
  py::native_enum<KernelDerivatives>(module, "KernelDerivatives", "enum.Enum")
      .value("NONE", KernelDerivatives::kNone)
      .value("PARAMETERS", KernelDerivatives::kParameters)
      .value("INPUTS", KernelDerivatives::kInputs)
      .finalize();
  py::native_enum<simd::DifferentialOperator>(module, "DifferentialOperator", "enum.IntEnum")
      .value("GRADIENT", simd::DifferentialOperator::kGradient)
      .value("CURL_FREE", simd::DifferentialOperator::kCurlFree)
      .value("DIVERGENCE_FREE", simd::DifferentialOperator::kDivergenceFree)
      .finalize();
  py::class_<Kernel, std::shared_ptr<Kernel>>(module, "NativeKernel", py::is_final())
      .def(py::init(&create_kernel), "instructions"_a, "n_dimensions"_a)
      .def_property_readonly("has_state_space_form", has_state_space_form)
      .def("compute_matrix", compute_matrix, "parameters"_a, "X"_a, "Y"_a, "n_threads"_a)
      .def("compute_diagonal", compute_diagonal, "parameters"_a, "X"_a, "include_white_noise"_a);
  module.def("apply_cos_2pi", apply_cos_2pi, "values"_a.noconvert());
}

}  // namespace hedgerow::bindings
