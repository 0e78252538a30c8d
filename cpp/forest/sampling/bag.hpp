// One tree's in-bag rows and their weights, both for building the tree and for every later computation on it.
#pragma once

#include <vector>

#include "forest/data/targets.hpp"
#include "forest/sampling/row_sampler.hpp"
#include "forest/sampling/sample.hpp"
#include "support/buffer.hpp"

namespace hedgerow::forest {

class Bag {
 public:
  // An honest tree assigns half of its units to each role. In any other tree, every unit has both roles.
  enum Role : uint8_t { kOutOfBag, kSplitting, kEstimation };

  Bag(const RowSampler& sampler, const Targets& targets);

  void draw_rows(size_t tree);
  bool contains(size_t row) const { return counts_[row] > 0; }

  // Writes the rows that have `role` to `samples`, in ascending order. `samples` needs n_rows + 1 elements.
  Samples collect_samples(Role role, Sample* samples);
  // The weights of the samples last collected, indexed by row, or null if they are equal.
  const double* row_weights() const { return row_weights_; }

 private:
  void assign_roles(size_t tree);
  size_t remove_thinned_samples(std::span<Sample> samples) const;
  void balance_classes(Samples samples);

  const RowSampler& sampler_;
  const Targets& targets_;
  Buffer<uint32_t> counts_;
  std::vector<uint8_t> is_retained_;
  std::vector<double> thinned_weights_;  // weight / retention probability, if rows are thinned
  std::vector<Role> unit_roles_;
  std::vector<double> balanced_weights_;
  const double* row_weights_ = nullptr;
};

}  // namespace hedgerow::forest
