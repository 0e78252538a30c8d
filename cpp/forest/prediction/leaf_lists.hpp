// A list of entries for each node of a tree, stored contiguously. Forest weights, proximities and quantiles read the
// rows of a leaf from it.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "support/buffer.hpp"

namespace hedgerow::forest {

template <class Entry>
class LeafLists {
 public:
  // A stable counting sort: appends make_entry(item) to list get_list(item).
  template <class Items, class GetList, class MakeEntry>
  void assign(size_t n_lists, const Items& items, GetList get_list, MakeEntry make_entry) {
    starts_.assign(n_lists + 2, 0);
    for (const auto& item : items) ++starts_[get_list(item) + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    Entry* entries = entries_.ensure_capacity(starts_.back());
    for (const auto& item : items) entries[starts_[get_list(item) + 1]++] = make_entry(item);
  }

  // Calls compress(list, output) for each nonempty list of `source`. It writes at most as many entries as the list has,
  // and returns their end.
  template <class SourceEntry, class Compress>
  void assign_compressed(const LeafLists<SourceEntry>& source, Buffer<Entry>& scratch, Compress compress) {
    Entry* const begin = scratch.ensure_capacity(source.n_entries() + 1);
    Entry* end = begin;
    starts_.assign(source.n_lists() + 2, 0);
    for (size_t list = 0; list < source.n_lists(); ++list) {
      if (!source[list].empty()) end = compress(source[list], end);
      starts_[list + 1] = static_cast<uint32_t>(end - begin);
    }
    starts_.back() = static_cast<uint32_t>(end - begin);
    std::copy(begin, end, entries_.ensure_capacity(end - begin));
  }

  size_t n_lists() const { return starts_.size() - 2; }
  size_t n_entries() const { return starts_.back(); }
  std::span<Entry> operator[](size_t list) const {
    return {entries_.data() + starts_[list], entries_.data() + starts_[list + 1]};
  }

 private:
  std::vector<uint32_t> starts_;
  Buffer<Entry> entries_;
};

}  // namespace hedgerow::forest
