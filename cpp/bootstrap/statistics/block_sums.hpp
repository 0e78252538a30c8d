// Sums over block resamples, at a cost per block that does not depend on its length.
#pragma once

#include "bootstrap/sources/blocks.hpp"
#include "bootstrap/statistics/term_table.hpp"

namespace hedgerow::bootstrap {

// A block's sum is a difference of two prefix sums. The terms are centered first, so the prefix sums stay small.
class BlockSums {
 public:
  BlockSums(const Terms& terms, size_t n_rows)
      : terms_(terms),
        n_rows_(n_rows),
        n_products_(terms.products.size()),
        means_(n_products_),
        prefix_sums_((n_rows + 1) * n_products_) {
    const TermTable table(terms, /*pairs=*/{});
    Buffer<double> buffer;
    std::fill_n(prefix_sums_.data(), n_products_, 0);
    for (size_t chunk_start = 0; chunk_start < n_rows; chunk_start += TermTable::kChunkSize) {
      const size_t chunk_size = std::min(TermTable::kChunkSize, n_rows - chunk_start);
      const double* rows = table.get_rows(chunk_start, chunk_size, buffer);
      for (size_t i = 0; i < chunk_size; ++i) {
        for (size_t j = 0; j < n_products_; ++j) {
          const double value = rows[i * table.width() + j];
          prefix_sums_[(chunk_start + i + 1) * n_products_ + j] = value;
          means_[j] += value;
        }
      }
    }
    for (double& mean : means_) mean /= static_cast<double>(n_rows);
    for (size_t i = 0; i < n_rows; ++i) {
      for (size_t j = 0; j < n_products_; ++j) {
        prefix_sums_[(i + 1) * n_products_ + j] += prefix_sums_[i * n_products_ + j] - means_[j];
      }
    }
  }

  size_t get_buffer_size() const {
    constexpr size_t kPadding = 16;  // two cache lines between the buffers of different threads
    return 3 * n_products_ + terms_.pairs.size() + kPadding;
  }

  // Writes one replicate's column of the result of resample_sums. With IsSingleProduct, the only pair is (0, 0), the
  // accumulators stay in registers, and `buffer` is unused.
  template <bool IsSingleProduct>
  void sum_replicate(const BlockSource& source, uint64_t replicate, double* buffer, double* out, size_t stride) const {
    const size_t n_rows = n_rows_;
    const size_t n_products = IsSingleProduct ? 1 : n_products_;
    const size_t n_pairs = IsSingleProduct ? 1 : terms_.pairs.size();
    const auto get_pair = [this](size_t i) { return IsSingleProduct ? Terms::Pair{0, 0} : terms_.pairs[i]; };

    double local_buffer[4];
    double* block_sums = IsSingleProduct ? local_buffer : buffer;
    double* sums = block_sums + n_products;
    double* length_weighted_sums = sums + n_products;
    double* cross_products = length_weighted_sums + n_products;
    std::fill_n(sums, 2 * n_products + n_pairs, 0);
    double sum_of_squared_lengths = 0;
    source.for_each_block(replicate, [&, prefix_sums = prefix_sums_.data()](size_t start, uint32_t length) {
      // The centered series sums to 0, so wrapping around needs no correction.
      const size_t end = start + length - (start + length > n_rows ? n_rows : 0);
      for (size_t j = 0; j < n_products; ++j) {
        block_sums[j] = prefix_sums[end * n_products + j] - prefix_sums[start * n_products + j];
        sums[j] += block_sums[j];
        length_weighted_sums[j] += block_sums[j] * length;
      }
      for (size_t i = 0; i < n_pairs; ++i) {
        const auto [left, right] = get_pair(i);
        cross_products[i] += block_sums[left] * block_sums[right];
      }
      sum_of_squared_lengths += static_cast<double>(length) * length;
    });

    for (size_t j = 0; j < n_products; ++j) out[j * stride] = sums[j] + means_[j] * static_cast<double>(n_rows);
    for (size_t i = 0; i < terms_.pairs.size(); ++i) {
      const auto [left, right] = get_pair(i);
      const double left_mean = sums[left] / static_cast<double>(n_rows);
      const double right_mean = sums[right] / static_cast<double>(n_rows);
      const double correction = left_mean * length_weighted_sums[right] + right_mean * length_weighted_sums[left] -
                                left_mean * right_mean * sum_of_squared_lengths;
      out[(n_products + i) * stride] =
          center_comoment({left, right}, cross_products[IsSingleProduct ? 0 : i], correction);
    }
  }

 private:
  const Terms& terms_;
  size_t n_rows_;
  size_t n_products_;
  std::vector<double> means_;
  Buffer<double> prefix_sums_;  // (n_rows + 1, n_products)
};

}  // namespace hedgerow::bootstrap
