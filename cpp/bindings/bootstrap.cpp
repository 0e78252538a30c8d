// Bindings of the built-in statistics and of the regression pivots.
#include "bindings/bootstrap.hpp"

#include <algorithm>
#include <functional>

#include "bootstrap/pivots.hpp"
#include "bootstrap/statistics/compiled.hpp"
#include "bootstrap/statistics/order_statistics.hpp"
#include "bootstrap/statistics/sums.hpp"

namespace hedgerow::bindings {
namespace {

using namespace bootstrap;
using OptionalIndices = std::optional<Array<uint32_t>>;
using FactorTuple = std::tuple<Array<double>, double, double>;
using SortedSampleTuple = std::tuple<const ResampleSource*, Array<double>, OptionalIndices>;

// Without a source, each factor's array is (n_replicates, n_units), and already resampled.
Array<double> wrap_resample_sums(const ResampleSource* source, const std::vector<std::vector<FactorTuple>>& products,
                                 std::vector<Terms::Pair> pairs, size_t n_units, size_t first_replicate,
                                 size_t n_replicates, size_t n_threads) {
  check_row_count(n_units);
  check_argument(!products.empty(), "products must not be empty.");
  check_argument(!source || source->n_units() == n_units, "source must have n_units units.");
  const size_t column_size = source ? n_units : n_units * n_replicates;
  Terms terms{.products = {}, .pairs = std::move(pairs)};
  for (const auto& factors : products) {
    auto& product = terms.products.emplace_back();
    for (const auto& [column, scale, shift] : factors) {
      check_argument(as_span(column).size() == column_size, "products has a column whose size does not match n_units.");
      product.push_back({.column = column.data(), .scale = scale, .shift = shift});
    }
  }
  for (const auto& [left, right] : terms.pairs) {
    check_argument(std::max(left, right) < products.size(), "pairs has a product index that is out of range.");
  }
  const size_t n_outputs = products.size() + terms.pairs.size();
  return compute_array<double>({n_outputs, n_replicates}, n_threads, [&](double* out, Runner& runner) {
    if (source) {
      resample_sums(*source, terms, {first_replicate, n_replicates}, out, runner);
    } else {
      sum_resampled_values(terms, n_replicates, n_units, out, runner);
    }
  });
}

SortedSample convert_sorted_sample(const SortedSampleTuple& tuple, size_t n_replicates) {
  const auto& [source, values, unit_indices] = tuple;
  const size_t size = get_extent(values, values.ndim() - 1);
  check_row_count(size);
  if (!source) {
    check_argument(as_span(values).size() == size * n_replicates, "Without a source, values need a row per replicate.");
  } else if (!unit_indices) {
    check_argument(source->n_units() == size, "Without unit indices, a sample needs one value per unit.");
  } else {
    const auto indices = as_span(*unit_indices);
    check_argument(indices.size() == size && std::ranges::max(indices) < source->n_units(),
                   "A sample's unit indices must give a unit of its source for each value.");
  }
  return {.source = source,
          .values = values.data(),
          .size = size,
          .unit_indices = unit_indices ? unit_indices->data() : nullptr};
}

Array<double> wrap_resample_order_statistic(OrderStatisticKind kind, const Array<double>& parameters,
                                            const std::vector<SortedSampleTuple>& sample_tuples, size_t first_replicate,
                                            size_t n_replicates, size_t n_threads) {
  check_argument(!sample_tuples.empty(), "samples must not be empty.");
  std::vector<SortedSample> samples;
  for (const SortedSampleTuple& tuple : sample_tuples) samples.push_back(convert_sorted_sample(tuple, n_replicates));
  return compute_array<double>({as_span(parameters).size(), n_replicates}, n_threads, [&](double* out, Runner& runner) {
    resample_order_statistic(kind, as_span(parameters), samples, {first_replicate, n_replicates}, out, runner);
  });
}

Array<int64_t> wrap_draw_order_statistics(uint64_t seed, size_t n_rows, const std::vector<uint64_t>& ranks,
                                          size_t first_replicate, size_t n_replicates, size_t n_threads) {
  const bool is_increasing = std::ranges::adjacent_find(ranks, std::greater_equal()) == ranks.end();
  check_argument(!ranks.empty() && is_increasing && ranks.back() < n_rows,
                 "ranks must be non-empty, strictly increasing and less than n_rows.");
  return compute_array<int64_t>({n_replicates, ranks.size()}, n_threads, [&](int64_t* out, Runner& runner) {
    draw_order_statistics(seed, n_rows, ranks, {first_replicate, n_replicates}, out, runner);
  });
}

template <class Count>
Count narrow_count(size_t count) {
  if (!std::in_range<Count>(count)) {
    throw std::length_error("The resample has more values than the compiled statistic's count parameter can hold.");
  }
  return static_cast<Count>(count);
}

// Casts `function` to its real signature. UserData is empty, or the type of its last parameter.
template <class Count, class... UserData>
CompiledStatistic cast_function(void* function, bool is_count_first, UserData... user_data) {
  if (is_count_first) {
    const auto call = reinterpret_cast<double (*)(Count, double*, UserData...)>(function);
    return [=](double* values, size_t count) { return call(narrow_count<Count>(count), values, user_data...); };
  }
  const auto call = reinterpret_cast<double (*)(double*, Count, UserData...)>(function);
  return [=](double* values, size_t count) { return call(values, narrow_count<Count>(count), user_data...); };
}

// The capsule is that of a scipy.LowLevelCallable, whose context is the user data.
template <class Count>
CompiledStatistic convert_capsule(const py::capsule& capsule, bool is_count_first, bool has_user_data) {
  void* function = capsule.get_pointer();
  if (has_user_data) return cast_function<Count>(function, is_count_first, PyCapsule_GetContext(capsule.ptr()));
  return cast_function<Count>(function, is_count_first);
}

// `values` is (n_rows, n_columns) or, without a source, (n_replicates, n_rows, n_columns).
Array<double> wrap_resample_compiled_statistic(const py::capsule& capsule, bool is_count_first, bool is_count_64_bit,
                                               bool has_user_data, const ResampleSource* source,
                                               const Array<double>& values, const OptionalIndices& unit_ends,
                                               size_t first_replicate, size_t n_replicates, size_t n_threads) {
  const CompiledStatistic statistic = is_count_64_bit
                                          ? convert_capsule<int64_t>(capsule, is_count_first, has_user_data)
                                          : convert_capsule<int32_t>(capsule, is_count_first, has_user_data);
  const py::ssize_t row_axis = source ? 0 : 1;
  const UnitRows rows{.source = source,
                      .values = values.data(),
                      .n_rows = get_extent(values, row_axis),
                      .n_columns = get_extent(values, row_axis + 1),
                      .unit_ends = unit_ends ? unit_ends->data() : nullptr};
  if (!source) {
    check_argument(get_extent(values, 0) == n_replicates, "Without a source, values needs a matrix per replicate.");
  } else if (!unit_ends) {
    check_argument(source->n_units() == rows.n_rows, "Without unit_ends, values needs one row per unit.");
  } else {
    const auto ends = as_span(*unit_ends);
    check_argument(ends.size() == source->n_units() && std::ranges::is_sorted(ends) && ends.back() == rows.n_rows,
                   "unit_ends must have one value per unit, and ascend to the number of rows.");
  }
  return compute_array<double>({n_replicates}, n_threads, [&](double* out, Runner& runner) {
    resample_compiled_statistic(statistic, rows, {first_replicate, n_replicates}, out, runner);
  });
}

// Each array is (powers of the offset, replicates), and missing powers are 0. A scheme that does not impose the null
// hypothesis has only the constant term.
PivotCurves make_pivot_curves(double standard_error, const Array<double>& numerator, const Array<double>& variance,
                              bool is_exact) {
  const size_t n_replicates = get_extent(numerator, 1);
  check_argument(numerator.ndim() == 2 && variance.ndim() == 2 && get_extent(variance, 1) == n_replicates,
                 "numerator and variance must be matrices with one column per replicate.");
  const auto copy_row = [&](const Array<double>& matrix, size_t row) {
    if (row >= get_extent(matrix, 0)) return std::vector<double>(n_replicates);
    return std::vector(matrix.data() + row * n_replicates, matrix.data() + (row + 1) * n_replicates);
  };
  return {.standard_error = standard_error,
          .numerator = {copy_row(numerator, 0), copy_row(numerator, 1)},
          .variance = {copy_row(variance, 0), copy_row(variance, 1), copy_row(variance, 2)},
          .is_exact = is_exact};
}

Array<double> compute_pivots(const PivotCurves& curves, double offset) {
  return compute_array<double>({curves.n_replicates()}, /*n_threads=*/1, [&](double* out, Runner&) {
    for (size_t i = 0; i < curves.n_replicates(); ++i) out[i] = curves.compute_pivot(i, offset);
  });
}

void bind_statistics(py::module_& module) {
  py::native_enum<OrderStatisticKind>(module, "OrderStatisticKind", "enum.IntEnum")
      .value("QUANTILES", OrderStatisticKind::kQuantiles)
      .value("TRIMMED_MEAN", OrderStatisticKind::kTrimmedMean)
      .value("ECDF", OrderStatisticKind::kEcdf)
      .value("DISTANCE", OrderStatisticKind::kDistance)
      .value("DISTANCE_DEVIATION", OrderStatisticKind::kDistanceDeviation)
      .value("SHARES", OrderStatisticKind::kEcdf)  // its stored name in pickles that refer to members by name
      .finalize();
  bind_range_function(module, "resample_sums", wrap_resample_sums, "source", "products", "pairs", "n_units");
  bind_range_function(module, "resample_order_statistic", wrap_resample_order_statistic, "kind", "parameters",
                      "samples");
  bind_range_function(module, "draw_order_statistics", wrap_draw_order_statistics, "seed", "n_rows", "ranks");
  bind_range_function(module, "resample_compiled_statistic", wrap_resample_compiled_statistic, "capsule",
                      "is_count_first", "is_count_64_bit", "has_user_data", "source", "values", "unit_ends");
}

void bind_pivots(py::module_& module) {
  py::native_enum<PivotTail>(module, "PivotTail", "enum.Enum")
      .value("LOWER", PivotTail::kLower)
      .value("BOTH", PivotTail::kBoth)
      .value("UPPER", PivotTail::kUpper)
      .finalize();
  py::class_<PivotCurves>(module, "PivotCurves")
      .def(py::init(&make_pivot_curves), py::arg("standard_error"), py::arg("numerator"), py::arg("variance"),
           py::arg("is_exact"))
      .def("compute_t_statistic", &PivotCurves::compute_t_statistic, py::arg("offset"))
      .def("compute_pivots", compute_pivots, py::arg("offset"))
      .def("compute_pvalue", &PivotCurves::compute_pvalue, py::arg("offset"), py::arg("tail"))
      .def("find_bound_offset", &PivotCurves::find_bound_offset, py::arg("side"), py::arg("confidence_level"),
           py::arg("tail"), py::call_guard<py::gil_scoped_release>());
}

}  // namespace

void bind_bootstrap(py::module_& module) {
  module.attr("MAX_SAMPLE_ROWS") = kMaxSampleRows;
  module.attr("REPLICATE_BLOCK_SIZE") = kReplicateBlockSize;
  bind_statistics(module);
  bind_pivots(module);
}

}  // namespace hedgerow::bindings
