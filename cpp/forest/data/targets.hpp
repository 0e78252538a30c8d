// The targets and weights that a forest is fitted to.
#pragma once

#include <algorithm>
#include <span>

#include "forest/sampling/sample.hpp"
#include "forest/tree.hpp"

namespace hedgerow::forest {

struct Targets {
  Outputs outputs;
  // (n_rows, n_outputs): real values, or channels. So a second output's classes are numbered after the first's.
  std::span<const double> y;
  std::span<const double> weights;  // in [0, 1]; empty if all are equal
  bool balance_each_tree = false;   // also divide weights by the class frequencies in each tree's sample
  double scale = 1;                 // impurities are those of y / scale, which keeps them finite

  size_t n_rows() const { return y.size() / outputs.n_outputs; }
  double get_weight(size_t row) const { return weights.empty() ? 1 : weights[row]; }
  std::span<const double> get_row(size_t row) const { return {&y[row * outputs.n_outputs], outputs.n_outputs}; }

  bool are_all_equal(Samples samples) const {
    const std::span first_y = get_row(samples[0].row);
    const auto equals_first = [&](const Sample& sample) {
      return std::equal(first_y.begin(), first_y.end(), get_row(sample.row).begin());
    };
    return std::ranges::all_of(samples, equals_first);
  }
};

}  // namespace hedgerow::forest
