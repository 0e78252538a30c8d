// Draws each tree's rows. The counts are never stored: they are drawn again from the seed and the tree's index.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "support/random.hpp"

namespace hedgerow::forest {

// The sampling units are rows, or groups of rows.
struct RowSampler {
  uint64_t seed = 0;
  uint64_t n_draws = 0;  // with replacement; 0 selects every unit once
  uint32_t n_units = 0;
  // Each row's unit, or n_units for a row that is never drawn. Empty if each row is a unit.
  std::span<const uint32_t> unit_of_row;
  bool is_honest = false;  // half of a tree's units choose its splits, and the others estimate its leaves
  // Each row's probability of being retained in a tree that drew its unit. Empty if every row is retained. This is how
  // weights affect pure leaves, whose values they cannot change. Python derives the probabilities from the weights.
  std::span<const float> retention;

  // A tree's independent random streams.
  Random create_bootstrap_stream(size_t tree) const { return {seed, 2 * tree}; }
  Random create_split_stream(size_t tree) const { return {seed, 2 * tree + 1}; }
  Random create_honesty_stream(size_t tree) const { return {seed, ~uint64_t{tree}}; }
  Random create_retention_stream(size_t tree) const { return {seed, (uint64_t{1} << 62) + tree}; }

  size_t get_unit(size_t row) const { return unit_of_row.empty() ? row : unit_of_row[row]; }
  bool can_draw(size_t row) const { return get_unit(row) < n_units; }

  // Writes how often a tree drew each row's unit. A unit none of whose rows is retained is out of bag, with count 0.
  // If `retention` is not empty, is_retained gets a flag for each row.
  void draw_counts(size_t tree, std::span<uint32_t> counts, std::vector<uint8_t>& is_retained) const;
  void draw_counts(size_t tree, std::span<uint32_t> counts) const;

 private:
  void draw_units(size_t tree, std::span<uint32_t> counts) const;
  void thin_rows(size_t tree, std::span<uint32_t> counts, std::vector<uint8_t>& is_retained) const;
};

}  // namespace hedgerow::forest
