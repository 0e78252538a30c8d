#include "bootstrap/generators.hpp"

#include <bit>

#include "bootstrap/random/case_sampler.hpp"
#include "support/buffer.hpp"

namespace hedgerow::bootstrap {

void draw_smoothed(uint64_t seed, const KernelDensity& density, ReplicateRange range, double* out, Runner& runner) {
  const double* columns = density.columns.data();
  const double* noise_matrix = density.noise_matrix.data();
  const size_t n_columns = density.n_columns;
  const size_t n_rows = density.columns.size() / n_columns;
  const size_t column_stride = range.count * n_rows;
  const Ziggurat& normal = Ziggurat::get_half_normal();
  const double nanoseconds_per_replicate = 3.0 * n_rows * n_columns;
  for_each_replicate(range.count, nanoseconds_per_replicate, runner, [&](size_t offset, size_t) {
    Random random(seed, range.first + offset);
    double* resample = out + offset * n_rows;
    if (n_columns == 1) {
      for (size_t i = 0; i < n_rows; ++i) {
        const double value = columns[random.uniform_integer(static_cast<uint32_t>(n_rows))];
        resample[i] = value + noise_matrix[0] * normal.draw_signed(random);
      }
      return;
    }
    for (size_t i = 0; i < n_rows; ++i) {
      const size_t row = random.uniform_integer(static_cast<uint32_t>(n_rows));
      for (size_t j = 0; j < n_columns; ++j) resample[j * column_stride + i] = columns[j * n_rows + row];
      for (size_t k = 0; k < n_columns; ++k) {
        const double noise = normal.draw_signed(random);
        for (size_t j = 0; j < n_columns; ++j) {
          resample[j * column_stride + i] += noise_matrix[j * n_columns + k] * noise;
        }
      }
    }
  });
}

// A task simulates kInterleavedSeries replicates, which share one random stream.
void draw_autoregression(uint64_t seed, const Autoregression& model, ReplicateRange range, double* out,
                         Runner& runner) {
  constexpr size_t kLaneCount = simd::kInterleavedSeries;
  constexpr size_t kStepsPerWindow = 128;  // 16 KB of values, which fit in the L1 cache
  const simd::ResampleKernels& kernels = simd::get_instruction_set().resample;
  const size_t order = model.coefficients.size();
  const size_t n_steps = model.n_burn_in + model.n_rows;
  const double nanoseconds_per_task = (8.0 + order) * n_steps;
  for_each_replicate(ceil_div(range.count, kLaneCount), nanoseconds_per_task, runner, [&](size_t task, size_t) {
    const size_t offset = task * kLaneCount;
    const size_t n_series = std::min(kLaneCount, range.count - offset);
    Random random(seed, range.first + offset);
    CaseSampler sampler(random, runner);
    // (order + kStepsPerWindow, kLaneCount): the previous `order` steps, and then the new ones.
    const Buffer<double> window((order + kStepsPerWindow) * kLaneCount);
    std::fill_n(window.data(), order * kLaneCount, 0);
    double* new_steps = &window[order * kLaneCount];
    for (size_t window_start = 0; window_start < n_steps; window_start += kStepsPerWindow) {
      const size_t window_size = std::min(kStepsPerWindow, n_steps - window_start);
      sampler.draw_values(model.residuals, {new_steps, window_size * kLaneCount});
      kernels.filter_autoregression(model.coefficients.data(), order, new_steps, window_size);
      const size_t output_start = std::max(window_start, model.n_burn_in);
      const size_t window_end = window_start + window_size;
      if (output_start < window_end) {
        const double* first_step = new_steps + (output_start - window_start) * kLaneCount;
        double* destination = out + offset * model.n_rows + (output_start - model.n_burn_in);
        kernels.deinterleave_series(first_step, window_end - output_start, n_series, model.mean, destination,
                                    model.n_rows);
      }
      std::copy_n(&window[window_size * kLaneCount], order * kLaneCount, window.data());
    }
  });
}

// Sorted uniforms are the partial sums of n + 1 exponentials divided by their total, so no sort is needed.
void draw_maximum_entropy(uint64_t seed, const MaximumEntropyDensity& density, ReplicateRange range, double* out,
                          Runner& runner) {
  const size_t n_rows = density.order.size();
  const Ziggurat& exponential = Ziggurat::get_exponential();
  const double nanoseconds_per_replicate = 4.0 * n_rows;
  for_each_replicate(range.count, nanoseconds_per_replicate, runner, [&](size_t offset, size_t) {
    Random random(seed, range.first + offset);
    double* resample = out + offset * n_rows;
    double partial_sum = 0;
    for (const uint32_t row : density.order) {
      partial_sum += exponential.draw(random);
      resample[row] = partial_sum;
    }
    const double scale = static_cast<double>(n_rows) / (partial_sum + exponential.draw(random));
    for (double& value : std::span(resample, n_rows)) {
      const double position = value * scale;  // in [0, n_rows]
      const int64_t interval = std::min(static_cast<int64_t>(position), static_cast<int64_t>(n_rows) - 1);
      value = density.lower_edges[interval] + density.widths[interval] * (position - static_cast<double>(interval));
    }
  });
}

// For shape < 1, Gamma(shape) is Gamma(shape + 1) * U^(1 / shape) with U uniform.
void draw_gamma(uint64_t seed, GammaDistribution distribution, size_t n_rows, ReplicateRange range, double* out,
                Runner& runner) {
  const Ziggurat& exponential = Ziggurat::get_exponential();
  const GammaSampler sampler(distribution.shape < 1 ? distribution.shape + 1 : distribution.shape);
  const double nanoseconds_per_replicate = 20 + 4.0 * n_rows;
  for_each_replicate(range.count, nanoseconds_per_replicate, runner, [&](size_t offset, size_t) {
    Random random(seed, range.first + offset);
    for (double& value : std::span(out + offset * n_rows, n_rows)) {
      double variate = distribution.shape == 1 ? exponential.draw(random) : sampler.draw(random);
      if (distribution.shape < 1) variate *= std::exp(-exponential.draw(random) / distribution.shape);
      value = distribution.location + distribution.scale * variate;
    }
  });
}

void draw_multipliers(uint64_t seed, std::span<const double> table, size_t n_rows, ReplicateRange range, double* out,
                      Runner& runner) {
  constexpr int kWordBits = 64;
  constexpr size_t kNibbleBits = 4;
  constexpr size_t kNibbleValues = size_t{1} << kNibbleBits;
  const int bits_per_draw = std::countr_zero(table.size());
  const bool is_binary = bits_per_draw == 1;
  const Ziggurat& normal = Ziggurat::get_half_normal();

  // For a table of two values, the four draws that each nibble encodes.
  double draws_by_nibble[kNibbleValues][kNibbleBits];
  for (size_t nibble = 0; is_binary && nibble < kNibbleValues; ++nibble) {
    for (size_t bit = 0; bit < kNibbleBits; ++bit) draws_by_nibble[nibble][bit] = table[(nibble >> bit) & 1];
  }

  const double nanoseconds_per_replicate = 20.0 + (is_binary ? 0.2 : 1) * n_rows;
  for_each_replicate(range.count, nanoseconds_per_replicate, runner, [&](size_t offset, size_t) {
    Random random(seed, range.first + offset);
    double* next = out + offset * n_rows;
    double* const end = next + n_rows;
    if (table.empty()) {
      std::generate(next, end, [&] { return normal.draw_signed(random); });
      return;
    }
    for (; is_binary && end - next >= kWordBits; next += kWordBits) {
      const uint64_t bits = random.next_bits();
      for (size_t i = 0; i < kWordBits / kNibbleBits; ++i) {
        const size_t nibble = (bits >> (kNibbleBits * i)) & (kNibbleValues - 1);
        std::copy_n(draws_by_nibble[nibble], kNibbleBits, next + kNibbleBits * i);
      }
    }
    while (next < end) {
      uint64_t bits = random.next_bits();
      for (int remaining_draws = kWordBits / bits_per_draw; remaining_draws > 0 && next < end; --remaining_draws) {
        const double value = table[bits & (table.size() - 1)];
        *next = value;
        next += !std::isnan(value);
        bits >>= bits_per_draw;
      }
    }
  });
}

}  // namespace hedgerow::bootstrap
