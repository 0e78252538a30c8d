// Bindings of the resample sources and of the generators of synthetic values.
#include "bindings/bootstrap.hpp"
#include "bootstrap/generators.hpp"
#include "bootstrap/sources/factories.hpp"

namespace hedgerow::bindings {
namespace {

using namespace bootstrap;

// Converts what Python passes into a source factory's parameter of type T.
template <class T>
struct FactoryArgument {
  using PythonType = T;
  static T convert(T value) { return value; }
};

template <class T>
struct FactoryArgument<std::vector<T>> {
  using PythonType = const Array<T>&;
  static std::vector<T> convert(PythonType array) { return to_vector(array); }
};

template <>
struct FactoryArgument<WeightMatrix> {
  using PythonType = const Array<float>&;
  static WeightMatrix convert(PythonType weights) {
    check_argument(weights.ndim() == 2 && weights.size() > 0, "weights must be a non-empty matrix.");
    check_row_count(get_extent(weights, 1));
    return {.values = to_vector(weights), .n_units = static_cast<uint32_t>(get_extent(weights, 1))};
  }
};

template <>
struct FactoryArgument<SourcePointer> {
  using PythonType = SourcePointer;
  static SourcePointer convert(SourcePointer source) {
    check_argument(source != nullptr, "source must not be None.");
    return source;
  }
};

template <class... Parameters, class... Names>
void bind_source_factory(py::module_& module, const char* name, SourcePointer (*factory)(Parameters...),
                         Names... names) {
  const auto call_factory = [factory](typename FactoryArgument<Parameters>::PythonType... arguments) {
    return factory(FactoryArgument<Parameters>::convert(arguments)...);
  };
  module.def(name, call_factory, py::arg(names)...);
}

// Returns the concatenated units of all replicates, and the number of units in each replicate.
py::tuple draw_units(const ResampleSource& source, size_t first_replicate, size_t n_replicates, size_t n_threads) {
  constexpr size_t kMinUnitsPerChunk = 2048;  // heuristic: amortizes the allocation of a chunk's vector
  const size_t chunk_size = ceil_div(kMinUnitsPerChunk, source.n_units());
  std::vector<IndexVector> chunks(ceil_div(n_replicates, chunk_size));

  const auto lengths = compute_array<int64_t>({n_replicates}, n_threads, [&](int64_t* out, Runner& runner) {
    std::vector<SourceWorkspace> workspaces(runner.n_threads(), {runner});
    const auto draw_chunk = [&](size_t begin, size_t count, size_t worker) {
      IndexVector& chunk = chunks[begin / chunk_size];
      source.draw_units(first_replicate + begin, chunk, workspaces[worker]);
      out[begin] = std::ssize(chunk);
      IndexVector units;
      for (size_t offset = begin + 1; offset < begin + count; ++offset) {
        source.draw_units(first_replicate + offset, units, workspaces[worker]);
        chunk.insert(chunk.end(), units.begin(), units.end());
        out[offset] = std::ssize(units);
      }
    };
    const double nanoseconds_per_replicate = 30.0 + source.n_units();
    runner.for_each_chunk(n_replicates, chunk_size, nanoseconds_per_replicate, draw_chunk);
  });

  std::vector<size_t> chunk_starts{0};
  for (const IndexVector& chunk : chunks) chunk_starts.push_back(chunk_starts.back() + chunk.size());
  const auto units = compute_array<int64_t>({chunk_starts.back()}, n_threads, [&](int64_t* out, Runner& runner) {
    const double nanoseconds = 0.5 * chunk_starts.back();
    runner.for_each(chunks.size(), nanoseconds,
                    [&](size_t i, size_t) { std::ranges::copy(chunks[i], out + chunk_starts[i]); });
  });
  return py::make_tuple(units, lengths);
}

Array<float> draw_weights(const ResampleSource& source, size_t first_replicate, size_t n_replicates, size_t n_threads) {
  const size_t n_units = source.n_units();
  return compute_array<float>({n_replicates, n_units}, n_threads, [&](float* out, Runner& runner) {
    std::vector<SourceWorkspace> workspaces(runner.n_threads(), {runner});
    const double nanoseconds_per_replicate = 30.0 + n_units;
    for_each_replicate(n_replicates, nanoseconds_per_replicate, runner, [&](size_t offset, size_t worker) {
      source.draw_weights(first_replicate + offset, out + offset * n_units, workspaces[worker]);
    });
  });
}

Array<double> wrap_draw_smoothed(uint64_t seed, const Array<double>& columns, const Array<double>& noise_matrix,
                                 size_t first_replicate, size_t n_replicates, size_t n_threads) {
  const size_t n_columns = get_extent(columns, 0);
  const size_t n_rows = get_extent(columns, 1);
  check_row_count(n_rows);
  check_argument(n_columns > 0 && as_span(noise_matrix).size() == n_columns * n_columns,
                 "noise_matrix must have shape (n_columns, n_columns).");
  const KernelDensity density{
      .columns = as_span(columns), .noise_matrix = as_span(noise_matrix), .n_columns = n_columns};
  return compute_array<double>({n_columns, n_replicates, n_rows}, n_threads, [&](double* out, Runner& runner) {
    draw_smoothed(seed, density, {first_replicate, n_replicates}, out, runner);
  });
}

Array<double> wrap_draw_autoregression(uint64_t seed, const Array<double>& coefficients, const Array<double>& residuals,
                                       double mean, size_t n_burn_in, size_t n_rows, size_t first_replicate,
                                       size_t n_replicates, size_t n_threads) {
  check_row_count(as_span(residuals).size());
  const Autoregression model{.coefficients = as_span(coefficients),
                             .residuals = as_span(residuals),
                             .mean = mean,
                             .n_burn_in = n_burn_in,
                             .n_rows = n_rows};
  return compute_array<double>({n_replicates, n_rows}, n_threads, [&](double* out, Runner& runner) {
    draw_autoregression(seed, model, {first_replicate, n_replicates}, out, runner);
  });
}

Array<double> wrap_draw_maximum_entropy(uint64_t seed, const Array<double>& lower_edges, const Array<double>& widths,
                                        const Array<uint32_t>& order, size_t first_replicate, size_t n_replicates,
                                        size_t n_threads) {
  const MaximumEntropyDensity density{
      .lower_edges = as_span(lower_edges), .widths = as_span(widths), .order = as_span(order)};
  const size_t n_rows = density.order.size();
  check_argument(n_rows > 0 && density.lower_edges.size() == n_rows && density.widths.size() == n_rows,
                 "lower_edges, widths and order must have one positive length.");
  check_argument(std::ranges::max(density.order) < n_rows, "order has a row index that is out of range.");
  return compute_array<double>({n_replicates, n_rows}, n_threads, [&](double* out, Runner& runner) {
    draw_maximum_entropy(seed, density, {first_replicate, n_replicates}, out, runner);
  });
}

Array<double> wrap_draw_gamma(uint64_t seed, double shape, double location, double scale, size_t n_rows,
                              size_t first_replicate, size_t n_replicates, size_t n_threads) {
  check_argument(shape > 0 && std::isfinite(shape), "shape must be positive and finite.");
  const GammaDistribution distribution{.shape = shape, .location = location, .scale = scale};
  return compute_array<double>({1, n_replicates, n_rows}, n_threads, [&](double* out, Runner& runner) {
    draw_gamma(seed, distribution, n_rows, {first_replicate, n_replicates}, out, runner);
  });
}

Array<double> wrap_draw_multipliers(uint64_t seed, const Array<double>& table, size_t n_rows, size_t first_replicate,
                                    size_t n_replicates, size_t n_threads) {
  const auto values = as_span(table);
  check_argument(values.empty() || (values.size() > 1 && std::has_single_bit(values.size()) && !std::isnan(values[0])),
                 "table must be empty, or have 2, 4, 8, ... values of which the first is not NaN.");
  return compute_array<double>({n_replicates, n_rows}, n_threads, [&](double* out, Runner& runner) {
    draw_multipliers(seed, values, n_rows, {first_replicate, n_replicates}, out, runner);
  });
}

}  // namespace

void bind_bootstrap_sources(py::module_& module) {
  py::class_<ResampleSource, SourcePointer> source(module, "ResampleSource");
  source.def_readonly("seed", &ResampleSource::seed);
  source.def_property_readonly("has_integer_weights", &ResampleSource::has_integer_weights);
  bind_range_function(source, "draw_units", draw_units);
  bind_range_function(source, "draw_weights", draw_weights);

  py::native_enum<BlockKind>(module, "BlockKind", "enum.Enum")
      .value("MOVING", BlockKind::kMoving)
      .value("CIRCULAR", BlockKind::kCircular)
      .value("STATIONARY", BlockKind::kStationary)
      .finalize();

#define HEDGEROW_SOURCE(name, parameter_types, ...) bind_source_factory(module, #name, name, __VA_ARGS__);
#include "bootstrap/sources/registry.inc"
#undef HEDGEROW_SOURCE

  bind_range_function(module, "draw_smoothed", wrap_draw_smoothed, "seed", "columns", "noise_matrix");
  bind_range_function(module, "draw_autoregression", wrap_draw_autoregression, "seed", "coefficients", "residuals",
                      "mean", "n_burn_in", "n_rows");
  bind_range_function(module, "draw_maximum_entropy", wrap_draw_maximum_entropy, "seed", "lower_edges", "widths",
                      "order");
  bind_range_function(module, "draw_gamma", wrap_draw_gamma, "seed", "shape", "location", "scale", "n_rows");
  bind_range_function(module, "draw_multipliers", wrap_draw_multipliers, "seed", "table", "n_rows");
}

}  // namespace hedgerow::bindings
