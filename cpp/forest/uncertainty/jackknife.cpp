#include "forest/uncertainty/jackknife.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "simd/dispatch.hpp"
#include "simd/ensemble.hpp"
#include "support/buffer.hpp"

namespace hedgerow::forest {
namespace {

using simd::kTileColumns;
using simd::kTileRows;

// The number of queries or units that are processed together.
constexpr size_t kChunkSize = 4 * kTileColumns;
// Predictions with a smaller range count as equal, because its reciprocal could overflow.
constexpr double kMinRange = 1e-300;

// Returns `value`, or 0 if the prediction is NaN. A branch would be mispredicted: a random third of the out-of-bag
// predictions are present.
double mask_missing(double prediction, double value) {
  const uint64_t mask = 0 - static_cast<uint64_t>(prediction == prediction);
  return std::bit_cast<double>(std::bit_cast<uint64_t>(value) & mask);
}

// Writes a chunk's standard scores (n_members, kChunkSize), with 0 where a prediction is excluded or all are equal.
void standardize_chunk(const MemberPredictions& predictions, size_t first_query, double* scores, double* stds) {
  const size_t n_queries = std::min(kChunkSize, predictions.n_queries - first_query);
  // Calls visit(prediction, query in the chunk, its score).
  const auto for_each_prediction = [&](auto visit) {
    for (size_t member = 0; member < predictions.n_members; ++member) {
      const double* values = predictions.values + member * predictions.n_queries + first_query;
      for (size_t i = 0; i < n_queries; ++i) visit(values[i], i, scores[member * kChunkSize + i]);
    }
  };
  std::fill_n(scores, predictions.n_members * kChunkSize, 0);

  double minima[kChunkSize];
  double maxima[kChunkSize];
  std::fill_n(minima, kChunkSize, INFINITY);
  std::fill_n(maxima, kChunkSize, -INFINITY);
  for_each_prediction([&](double prediction, size_t i, double&) {
    minima[i] = std::min(minima[i], prediction);
    maxima[i] = std::max(maxima[i], prediction);
  });
  // Mapping the range to [0, 1] keeps the squares finite, and equal predictions exactly equal.
  double factors[kChunkSize];
  for (size_t i = 0; i < n_queries; ++i) {
    const double range = maxima[i] - minima[i];
    factors[i] = range > kMinRange ? 1 / range : 0;
  }

  double counts[kChunkSize] = {};
  double means[kChunkSize] = {};
  for_each_prediction([&](double prediction, size_t i, double& score) {
    score = mask_missing(prediction, (prediction - minima[i]) * factors[i]);
    counts[i] += mask_missing(prediction, 1);
    means[i] += score;
  });
  for (size_t i = 0; i < n_queries; ++i) means[i] /= counts[i];

  double squares[kChunkSize] = {};
  for_each_prediction([&](double prediction, size_t i, double& score) {
    score = mask_missing(prediction, score - means[i]);
    squares[i] += score * score;
  });
  for (size_t i = 0; i < n_queries; ++i) {
    const double score_std = squares[i] > 0 ? std::sqrt(squares[i] / (counts[i] - 1)) : 0;
    stds[i] = score_std > 0 ? score_std / factors[i] : 0;
    factors[i] = score_std > 0 ? 1 / score_std : 0;
  }
  for_each_prediction([&](double, size_t i, double& score) { score *= factors[i]; });
}

// fill_scores(first_item, scores) writes (n_members, kChunkSize) scores. Each entry of `gram` is summed in the order of
// the items, on one thread.
template <class FillScores>
void compute_gram(size_t n_members, size_t n_items, double* gram, Runner& runner, FillScores fill_scores) {
  constexpr size_t kChunksPerBatch = 16;  // heuristic: a pair of panels stays in the L2 cache
  // A panel holds a batch's scores for kTileColumns members: (items, kTileColumns).
  constexpr size_t kPanelSize = kChunksPerBatch * kChunkSize * kTileColumns;
  const size_t n_panels = ceil_div(n_members, kTileColumns);
  const size_t padded_size = n_panels * kTileColumns;
  const auto multiply_add = simd::get_instruction_set().ensemble.multiply_add;
  std::vector<double> sums(padded_size * padded_size);
  std::vector<double> panels(n_panels * kPanelSize);
  const auto get_member_scores = [&](size_t member) {
    return &panels[member / kTileColumns * kPanelSize + member % kTileColumns];
  };
  std::vector<Buffer<double>> score_buffers(runner.n_threads());
  for (size_t first_item = 0; first_item < n_items; first_item += kChunksPerBatch * kChunkSize) {
    const size_t n_chunks = std::min(kChunksPerBatch, ceil_div(n_items - first_item, kChunkSize));
    const size_t depth = n_chunks * kChunkSize;
    runner.for_each(n_chunks, 3.0 * depth * n_members, [&](size_t chunk, size_t worker) {
      double* scores = score_buffers[worker].ensure_capacity(n_members * kChunkSize);
      fill_scores(first_item + chunk * kChunkSize, scores);
      for (size_t member = 0; member < n_members; ++member) {
        double* destination = get_member_scores(member) + chunk * kChunkSize * kTileColumns;
        for (size_t i = 0; i < kChunkSize; ++i) destination[i * kTileColumns] = scores[member * kChunkSize + i];
      }
    });
    runner.for_each(n_panels, 0.05 * depth * padded_size * padded_size, [&](size_t panel, size_t) {
      const size_t column = panel * kTileColumns;
      for (size_t row = column; row < n_members; row += kTileRows) {
        multiply_add(get_member_scores(row), kTileColumns, get_member_scores(column), kTileColumns, depth,
                     &sums[row * padded_size + column], padded_size);
      }
    });
  }
  for (size_t row = 0; row < n_members; ++row) {
    for (size_t column = 0; column <= row; ++column) {
      gram[row * n_members + column] = sums[row * padded_size + column];
      gram[column * n_members + row] = sums[row * padded_size + column];
    }
  }
}

}  // namespace

void compute_count_gram(const Table& counts, double in_bag_bonus, double mean_score, double* gram, Runner& runner) {
  compute_gram(counts.n_columns, counts.n_rows, gram, runner, [&](size_t first_unit, double* scores) {
    const size_t n_units = std::min(kChunkSize, counts.n_rows - first_unit);
    std::fill_n(scores, counts.n_columns * kChunkSize, 0);
    for (size_t member = 0; member < counts.n_columns; ++member) {
      counts.columns[member].visit([&](auto values) {
        for (size_t i = 0; i < n_units; ++i) {
          const auto count = static_cast<double>(values[first_unit + i]);
          scores[member * kChunkSize + i] = count + in_bag_bonus * std::min(count, 1.0) - mean_score;
        }
      });
    }
  });
}

void compute_prediction_gram(const MemberPredictions& predictions, double* gram, Runner& runner) {
  compute_gram(predictions.n_members, predictions.n_queries, gram, runner, [&](size_t first_query, double* scores) {
    double stds[kChunkSize];
    standardize_chunk(predictions, first_query, scores, stds);
  });
}

void compute_quadratic_forms(const MemberPredictions& predictions, const double* gram, double* stds, double* forms,
                             Runner& runner) {
  const size_t n_members = predictions.n_members;
  const auto multiply_add = simd::get_instruction_set().ensemble.multiply_add;
  std::vector<Buffer<double>> score_buffers(runner.n_threads());
  const auto process_chunk = [&](size_t first_query, size_t n_queries, size_t worker) {
    double* scores = score_buffers[worker].ensure_capacity(n_members * kChunkSize);
    standardize_chunk(predictions, first_query, scores, stds + first_query);
    // By symmetry, the form is twice the sum over the blocks below the diagonal and half of the diagonal blocks.
    double sums[kChunkSize] = {};
    for (size_t begin = 0; begin < n_members; begin += kTileRows) {
      const size_t end = std::min(n_members, begin + kTileRows);
      double products[kTileRows][kChunkSize] = {};
      for (size_t i = 0; i < n_queries; i += kTileColumns) {
        multiply_add(gram + begin, n_members, scores + i, kChunkSize, begin, products[0] + i, kChunkSize);
      }
      for (size_t row = begin; row < end; ++row) {
        double* row_products = products[row - begin];
        for (size_t column = begin; column < end; ++column) {
          const double half_entry = gram[row * n_members + column] / 2;
          for (size_t i = 0; i < n_queries; ++i) row_products[i] += half_entry * scores[column * kChunkSize + i];
        }
        for (size_t i = 0; i < n_queries; ++i) sums[i] += 2 * row_products[i] * scores[row * kChunkSize + i];
      }
    }
    std::copy_n(sums, n_queries, forms + first_query);
  };
  runner.for_each_chunk(predictions.n_queries, kChunkSize, (5 + 0.05 * n_members) * n_members, process_chunk);
}

}  // namespace hedgerow::forest
