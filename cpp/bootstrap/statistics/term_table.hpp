// The units' terms, in the row-major form that the SIMD kernels add.
#pragma once

#include <iterator>

#include "bootstrap/random/case_sampler.hpp"
#include "bootstrap/statistics/sums.hpp"
#include "support/buffer.hpp"

namespace hedgerow::bootstrap {

// Returns raw_sum - correction, or exactly 0 for a sum of squares that is only rounding error.
inline double center_comoment(Terms::Pair pair, double raw_sum, double correction) {
  constexpr double kCancellationTolerance = 1e-13;  // heuristic: about 500 times the machine epsilon
  const bool is_square = pair.first == pair.second;
  return is_square && raw_sum - correction <= kCancellationTolerance * raw_sum ? 0 : raw_sum - correction;
}

// A row holds one unit's products, then the pairs' products that duplicate no earlier column, then zero padding.
class TermTable {
 public:
  static constexpr size_t kChunkSize = CaseSampler::kMaxChunkSize;

  TermTable(const Terms& terms, std::span<const Terms::Pair> pairs)
      : terms_(terms), n_products_(terms.products.size()) {
    auto column_factors = terms.products;
    for (auto& factors : column_factors) std::ranges::sort(factors);
    for (const Terms::Pair& pair : pairs) {
      std::vector<Terms::Factor> factors;
      std::ranges::merge(column_factors[pair.first], column_factors[pair.second], std::back_inserter(factors));
      const size_t column = std::ranges::find(column_factors, factors) - column_factors.begin();
      pair_columns_.push_back(column);
      if (column == column_factors.size()) {
        column_factors.push_back(factors);
        distinct_pairs_.push_back(pair);
      }
    }
    width_ = pad_width(column_factors.size());
  }

  size_t width() const { return width_; }

  void precompute_if_small(size_t n_units) {
    constexpr size_t kMaxPrecomputedValues = size_t{1} << 22;  // heuristic: 32 MB
    if (n_units * width_ <= kMaxPrecomputedValues) {
      compute_rows(0, n_units, precomputed_rows_.ensure_capacity(n_units * width_));
    }
  }

  // Returns the rows of n_units <= kChunkSize units. They are computed into `buffer` unless they are precomputed.
  const double* get_rows(size_t first_unit, size_t n_units, Buffer<double>& buffer) const {
    if (precomputed_rows_.size() > 0) return &precomputed_rows_[first_unit * width_];
    compute_rows(first_unit, n_units, buffer.ensure_capacity(kChunkSize * width_));
    return buffer.data();
  }

  // Adds one stratum's column sums, (n_replicates, width), to out (products + pairs, stride). The first overwrites.
  void accumulate_stratum(const double* sums, size_t n_replicates, double total_weight, bool is_first_stratum,
                          double* out, size_t stride) const {
    const auto accumulate = [&](size_t output, auto compute_value) {
      double* totals = out + output * stride;
      for (size_t replicate = 0; replicate < n_replicates; ++replicate) {
        totals[replicate] = (is_first_stratum ? 0 : totals[replicate]) + compute_value(sums + replicate * width_);
      }
    };
    for (size_t i = 0; i < n_products_; ++i) accumulate(i, [&](const double* row) { return row[i]; });
    for (size_t i = 0; i < pair_columns_.size(); ++i) {
      const Terms::Pair pair = terms_.pairs[i];
      const size_t column = pair_columns_[i];
      accumulate(n_products_ + i, [=](const double* row) {
        return total_weight > 0 ? center_comoment(pair, row[column], row[pair.first] * row[pair.second] / total_weight)
                                : 0;
      });
    }
  }

 private:
  // The kernels take a width of 1, 2, 4 or a multiple of 8.
  static size_t pad_width(size_t n_columns) {
    return n_columns <= 4 ? std::bit_ceil(n_columns) : ceil_div(n_columns, 8) * 8;
  }

  void compute_rows(size_t first_unit, size_t n_units, double* rows) const {
    const bool is_mean_with_error = width_ == 2 && n_products_ == 1 && terms_.products[0].size() == 1;
    if (is_mean_with_error) {  // the most common case, in one pass
      const auto [column, scale, shift] = terms_.products[0][0];
      for (size_t i = 0; i < n_units; ++i) {
        const double value = column[first_unit + i] * scale - shift;
        rows[2 * i] = value;
        rows[2 * i + 1] = value * value;
      }
      return;
    }
    for (size_t offset = 0; offset < n_units; offset += kTileSize) {
      compute_tile(first_unit + offset, std::min(kTileSize, n_units - offset), rows + offset * width_);
    }
  }

  void compute_tile(size_t first_unit, size_t n_units, double* rows) const {
    if (width_ > n_products_ + distinct_pairs_.size()) std::fill_n(rows, n_units * width_, 0);
    for (size_t k = 0; k < n_products_; ++k) {
      double product[kTileSize];
      std::fill_n(product, n_units, 1);
      for (const auto [column, scale, shift] : terms_.products[k]) {
        for (size_t i = 0; i < n_units; ++i) product[i] *= column[first_unit + i] * scale - shift;
      }
      for (size_t i = 0; i < n_units; ++i) rows[i * width_ + k] = product[i];
    }
    for (size_t k = 0; k < distinct_pairs_.size(); ++k) {
      const auto [left, right] = distinct_pairs_[k];
      for (double* row = rows; row < rows + n_units * width_; row += width_) {
        row[n_products_ + k] = row[left] * row[right];
      }
    }
  }

  static constexpr size_t kTileSize = 256;  // heuristic: a tile stays in the cache while its columns are written

  const Terms& terms_;
  size_t n_products_;
  size_t width_;
  std::vector<size_t> pair_columns_;  // the column of each pair's product
  std::vector<Terms::Pair> distinct_pairs_;
  Buffer<double> precomputed_rows_;
};

}  // namespace hedgerow::bootstrap
