// A column's values in bins that no split of a forest can distinguish.
#pragma once

#include <vector>

#include "forest/tree.hpp"
#include "support/runner.hpp"

namespace hedgerow::forest {

// A numeric column has a bin between each two thresholds. A categorical column has one for each set of categories that
// every split sends the same way. The last bin holds missing values.
class SplitBins {
 public:
  // Returns the bins of each column that a split reads, in column order.
  static std::vector<SplitBins> from_forest(const Forest& forest, Runner& runner);

  uint32_t column() const { return column_; }
  size_t size() const { return keys_.size() + 2; }
  uint32_t find_bin(Key key) const;
  // Returns a key in the bin that depends on the splits alone.
  Key get_representative(uint32_t bin) const;

 private:
  void sort_thresholds();
  void merge_categories(const std::vector<std::pair<uint32_t, uint64_t>>& signatures);

  uint32_t column_ = 0;
  bool is_categorical_ = false;
  std::vector<Key> keys_;                  // ascending: the thresholds, or the categories that some split sends right
  std::vector<uint32_t> bin_of_category_;  // for each of those categories
};

}  // namespace hedgerow::forest
