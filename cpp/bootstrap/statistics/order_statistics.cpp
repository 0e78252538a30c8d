#include "bootstrap/statistics/order_statistics.hpp"

#include <cmath>
#include <stdexcept>

#include "bootstrap/random/distributions.hpp"
#include "bootstrap/summation.hpp"
#include "support/buffer.hpp"

namespace hedgerow::bootstrap {
namespace {

// One resample of a sorted sample, with the cumulative weight at the start of each segment of values.
class SortedResample {
 public:
  SortedResample(const SortedSample& sample, Runner& runner)
      : size(sample.size),
        has_integer_weights(!sample.source || sample.source->has_integer_weights()),
        sample_(sample),
        workspace_{runner},
        weights_(sample.size),
        segment_prefix_sums_(ceil_div(size, kSegmentSize) + 1) {}

  // `offset` is the replicate's index in its range.
  void draw(size_t replicate, size_t offset) {
    values = sample_.values + (sample_.source ? 0 : offset * size);
    if (!sample_.source) {
      std::fill_n(weights_.data(), size, 1);
    } else if (!sample_.unit_indices) {
      sample_.source->draw_weights(replicate, weights_.data(), workspace_);
    } else {
      sample_.source->draw_weights(replicate, unit_weights_.ensure_capacity(sample_.source->n_units()), workspace_);
      for (size_t i = 0; i < size; ++i) weights_[i] = unit_weights_[sample_.unit_indices[i]];
    }
    for (size_t segment = 0; segment + 1 < segment_prefix_sums_.size(); ++segment) {
      const double segment_weight = sum_weights(segment * kSegmentSize, std::min(size, (segment + 1) * kSegmentSize));
      segment_prefix_sums_[segment + 1] = segment_prefix_sums_[segment] + segment_weight;
    }
  }

  double total_weight() const { return segment_prefix_sums_.back(); }
  double get_weight(size_t i) const { return weights_[i]; }

  double sum_weights_before(size_t i) const {
    const size_t segment = i / kSegmentSize;
    return segment_prefix_sums_[segment] + sum_weights(segment * kSegmentSize, i);
  }

  // Returns the first index at which the cumulative weight exceeds `threshold`, or else the last with a positive
  // weight.
  size_t find_index_exceeding(double threshold) const {
    constexpr double kRoundingMargin = 1e-12;  // heuristic: exceeds the relative rounding error of the total
    threshold = std::min(threshold, total_weight() * (1 - kRoundingMargin));
    const size_t segment = std::ranges::upper_bound(segment_prefix_sums_, threshold) - segment_prefix_sums_.begin() - 1;
    double cumulative_weight = segment_prefix_sums_[segment];
    size_t i = segment * kSegmentSize;
    for (; i + 1 < size; ++i) {
      cumulative_weight += get_weight(i);
      if (!(cumulative_weight <= threshold)) break;
    }
    return i;
  }

  const double* values = nullptr;
  const size_t size;
  const bool has_integer_weights;

 private:
  static constexpr size_t kSegmentSize = 64;  // heuristic: a segment is summed in vectors, and searched linearly

  double sum_weights(size_t begin, size_t end) const {
    return sum_terms(begin, end, [weights = weights_.data()](size_t i) { return weights[i]; });
  }

  const SortedSample& sample_;
  SourceWorkspace workspace_;
  Buffer<float> weights_;  // by value
  Buffer<float> unit_weights_;
  std::vector<double> segment_prefix_sums_;
};

double compute_quantile(const SortedResample& resample, double level) {
  const double total_weight = resample.total_weight();
  if (!resample.has_integer_weights) return resample.values[resample.find_index_exceeding(level * total_weight)];
  const double position = level * (total_weight - 1);
  const double fraction = position - std::floor(position);
  const double lower = resample.values[resample.find_index_exceeding(std::floor(position))];
  const double upper = resample.values[resample.find_index_exceeding(std::ceil(position))];
  if (fraction == 0.5 && lower != upper) return lower / 2 + upper / 2;  // rounds as np.median does
  return lower + (upper * fraction - lower * fraction);                 // exact at ties, and cannot overflow
}

double compute_trimmed_mean(const SortedResample& resample, double fraction) {
  const double total_weight = resample.total_weight();
  const bool is_integer = resample.has_integer_weights;
  const double tail_weight = is_integer ? std::floor(fraction * total_weight) : fraction * total_weight;
  const size_t first = resample.find_index_exceeding(tail_weight);
  const size_t last = resample.find_index_exceeding(total_weight - tail_weight - (is_integer ? 0.5 : 0));
  if (first >= last) return resample.values[first];

  // The values are halved, so that their differences from the first cannot overflow.
  const double origin = resample.values[first] / 2;
  const double inverse_weight = 1 / (total_weight - 2 * tail_weight);
  const auto get_offset = [&](size_t i) { return (resample.values[i] / 2 - origin) * inverse_weight; };
  const double interior = sum_terms(first + 1, last, [&](size_t i) { return resample.get_weight(i) * get_offset(i); });
  const double last_weight = total_weight - tail_weight - resample.sum_weights_before(last);
  return 2 * (origin + (interior + last_weight * get_offset(last)));
}

double compute_ecdf(const SortedResample& resample, double point) {
  const size_t end = std::upper_bound(resample.values, resample.values + resample.size, point) - resample.values;
  return resample.sum_weights_before(end) / resample.total_weight();
}

// Both distribution functions are multiplied by both total weights, so that integer weights give exact ties.
double compute_distance(const SortedResample& left, const SortedResample& right, bool subtracts_data_ecdfs) {
  const double scale = left.total_weight() * right.total_weight();
  const double left_data_step = subtracts_data_ecdfs ? scale / left.size : 0;
  const double right_data_step = subtracts_data_ecdfs ? scale / right.size : 0;
  double difference = 0;
  double max_difference = 0;
  size_t i = 0;
  size_t j = 0;
  while (i < left.size || j < right.size) {
    const double left_value = i < left.size ? left.values[i] : INFINITY;
    const double right_value = j < right.size ? right.values[j] : INFINITY;
    const double value = std::min(left_value, right_value);
    const size_t n_merged = i + j;
    for (; i < left.size && left.values[i] <= value; ++i) {
      difference += left.get_weight(i) * right.total_weight() - left_data_step;
    }
    for (; j < right.size && right.values[j] <= value; ++j) {
      difference -= right.get_weight(j) * left.total_weight() - right_data_step;
    }
    if (i + j == n_merged) return NAN;  // only a NaN value stops the merge
    max_difference = std::max(max_difference, std::fabs(difference));
  }
  return max_difference / scale;
}

double compute_statistic(OrderStatisticKind kind, std::span<const SortedResample> resamples, double parameter) {
  const SortedResample& first = resamples.front();
  const SortedResample& last = resamples.back();
  if (!(first.total_weight() > 0 && last.total_weight() > 0)) return NAN;
  switch (kind) {
    case OrderStatisticKind::kQuantiles:
      return compute_quantile(first, parameter);
    case OrderStatisticKind::kTrimmedMean:
      return compute_trimmed_mean(first, parameter);
    case OrderStatisticKind::kEcdf:
      return compute_ecdf(first, parameter);
    case OrderStatisticKind::kDistance:
      return compute_distance(first, last, /*subtracts_data_ecdfs=*/false);
    case OrderStatisticKind::kDistanceDeviation:
      return compute_distance(first, last, /*subtracts_data_ecdfs=*/true);
  }
  throw std::invalid_argument("kind is not an OrderStatisticKind.");
}

}  // namespace

void resample_order_statistic(OrderStatisticKind kind, std::span<const double> parameters,
                              std::span<const SortedSample> samples, ReplicateRange range, double* out,
                              Runner& runner) {
  std::vector<std::vector<SortedResample>> resamples_by_worker(runner.n_threads());
  const double nanoseconds_per_replicate = 50.0 * (parameters.size() + 1) + 2.0 * samples[0].size;
  for_each_replicate(range.count, nanoseconds_per_replicate, runner, [&](size_t offset, size_t worker) {
    std::vector<SortedResample>& resamples = resamples_by_worker[worker];
    while (resamples.size() < samples.size()) resamples.emplace_back(samples[resamples.size()], runner);
    for (SortedResample& resample : resamples) resample.draw(range.first + offset, offset);
    for (size_t i = 0; i < parameters.size(); ++i) {
      out[i * range.count + offset] = compute_statistic(kind, resamples, parameters[i]);
    }
  });
}

// A draw is sorted[floor(n U)], which increases with U, and the order statistics of n uniforms are the partial sums of
// n + 1 exponentials divided by their total. The sum of the exponentials between two ranks is one gamma variate.
void draw_order_statistics(uint64_t seed, size_t n_rows, std::span<const uint64_t> ranks, ReplicateRange range,
                           int64_t* out, Runner& runner) {
  const auto draw_block = [&](Random& random, size_t offset, size_t n_replicates, size_t) {
    std::vector<double> partial_sums(ranks.size());
    int64_t* next = out + offset * ranks.size();
    for (size_t replicate = 0; replicate < n_replicates; ++replicate) {
      double total = 0;
      uint64_t n_summed = 0;
      for (size_t k = 0; k < ranks.size(); ++k) {
        total += draw_standard_gamma(random, static_cast<double>(ranks[k] + 1 - n_summed));
        partial_sums[k] = total;
        n_summed = ranks[k] + 1;
      }
      total += draw_standard_gamma(random, static_cast<double>(n_rows + 1 - n_summed));
      for (const double partial_sum : partial_sums) {
        *next++ = std::min(static_cast<int64_t>(n_rows * (partial_sum / total)), static_cast<int64_t>(n_rows) - 1);
      }
    }
  };
  const double nanoseconds_per_replicate = 25.0 * (ranks.size() + 1);
  for_each_replicate_block(seed, range, nanoseconds_per_replicate, runner, draw_block);
}

}  // namespace hedgerow::bootstrap
