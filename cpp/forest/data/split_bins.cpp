#include "forest/data/split_bins.hpp"

#include <unordered_map>

#include "support/buffer.hpp"
#include "support/radix_sort.hpp"
#include "support/random.hpp"

namespace hedgerow::forest {
namespace {

// A category's signature is the sum of a hash of each split that sends it right.
using CategorySignatures = std::unordered_map<uint32_t, uint64_t>;

}  // namespace

std::vector<SplitBins> SplitBins::from_forest(const Forest& forest, Runner& runner) {
  // Wide sparse tables use few of their columns, so only those get an entry.
  constexpr uint32_t kUnused = UINT32_MAX;
  std::vector<uint32_t> entry_of_column(forest.n_columns(), kUnused);
  std::vector<SplitBins> columns;
  std::vector<CategorySignatures> signatures;
  uint64_t n_splits = 0;
  for (const Tree& tree : forest.trees) {
    runner.check_cancelled();
    for (const Node& node : tree.nodes) {
      if (node.is_leaf()) continue;
      ++n_splits;
      uint32_t& entry = entry_of_column[node.column];
      if (entry == kUnused) {
        entry = static_cast<uint32_t>(columns.size());
        columns.emplace_back().column_ = node.column;
        signatures.emplace_back();
      }
      if (node.is_categorical()) {
        const uint64_t hash = mix_bits(n_splits);
        for_each_right_category(tree, node, [&](uint32_t category) { signatures[entry][category] += hash; });
      } else if (node.threshold < kMaxPresentKey) {  // otherwise it only separates missing values
        // No value has the key of -0, so the key before it is the same threshold, and a valid representative.
        const bool is_negative_zero =
            forest.encodings[node.column].is_real() && node.threshold == encode_double_key(0) - 1;
        columns[entry].keys_.push_back(node.threshold - is_negative_zero);
      }
    }
  }
  runner.for_each(columns.size(), 20.0 * n_splits, [&](size_t entry, size_t) {
    if (!forest.encodings[columns[entry].column_].is_categorical()) return columns[entry].sort_thresholds();
    std::vector<std::pair<uint32_t, uint64_t>> sorted(signatures[entry].begin(), signatures[entry].end());
    std::ranges::sort(sorted);
    columns[entry].merge_categories(sorted);
  });
  std::ranges::sort(columns, {}, &SplitBins::column_);
  return columns;
}

void SplitBins::sort_thresholds() {
  const Buffer<Key> scratch(keys_.size());
  radix_sort(keys_.data(), scratch.data(), keys_.size(), std::identity());
  keys_.erase(std::ranges::unique(keys_).begin(), keys_.end());
}

// Categories with equal signatures take the bin of the first of them.
void SplitBins::merge_categories(const std::vector<std::pair<uint32_t, uint64_t>>& signatures) {
  is_categorical_ = true;
  keys_.clear();
  std::unordered_map<uint64_t, uint32_t> bin_of_signature;
  for (const auto& [category, signature] : signatures) {
    const auto entry = bin_of_signature.try_emplace(signature, static_cast<uint32_t>(keys_.size())).first;
    bin_of_category_.push_back(entry->second);
    keys_.push_back(category);
  }
}

uint32_t SplitBins::find_bin(Key key) const {
  const auto n_keys = static_cast<uint32_t>(keys_.size());
  if (key == kMissingKey) return n_keys + 1;
  // The number of keys below `key`, by a binary search without branches.
  uint32_t position = 0;
  for (uint32_t length = n_keys; length > 0;) {
    const uint32_t half = length / 2;
    position += (keys_[position + half] < key) * (length - half);
    length = half;
  }
  if (!is_categorical_) return position;
  return position < n_keys && keys_[position] == key ? bin_of_category_[position] : n_keys;
}

Key SplitBins::get_representative(uint32_t bin) const {
  if (bin > keys_.size()) return kMissingKey;
  if (bin < keys_.size()) return keys_[bin];
  if (keys_.empty()) return is_categorical_ ? 0 : encode_double_key(0);
  return keys_.back() + 1;
}

}  // namespace hedgerow::forest
