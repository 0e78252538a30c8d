// Hoare's selection algorithm. std::nth_element leaves each side in an order that differs between standard libraries.
//
// That order breaks the ties of the neighbor graph, which is rebuilt when a model is loaded. So the predictions of
// stored models depend on every step here, and none may change.
#pragma once

#include <bit>
#include <utility>

#include "support/radix_sort.hpp"

namespace hedgerow::gp {

// Inserts `item` into the subtree at `root` of a max-heap, where `root` is a hole. The hole moves down to a leaf, and
// the item moves up from there.
template <class Item>
void insert_into_heap(Item* heap, size_t size, size_t root, const Item item) {
  size_t hole = root;
  while (2 * hole + 1 < size) {
    size_t child = 2 * hole + 1;
    if (child + 1 < size && !(heap[child + 1].key < heap[child].key)) ++child;
    heap[hole] = heap[child];
    hole = child;
  }
  while (hole > root && heap[(hole - 1) / 2].key < item.key) {
    heap[hole] = heap[(hole - 1) / 2];
    hole = (hole - 1) / 2;
  }
  heap[hole] = item;
}

// As select_nth, in O(n log n) time for any keys. A max-heap contains the smallest items so far.
template <class Item>
void select_nth_by_heap(Item* begin, Item* nth, Item* end) {
  const auto heap_size = static_cast<size_t>(nth - begin) + 1;
  for (size_t root = heap_size / 2; root-- > 0;) insert_into_heap(begin, heap_size, root, begin[root]);
  for (Item* item = nth + 1; item < end; ++item) {
    if (item->key < begin->key) insert_into_heap(begin, heap_size, 0, std::exchange(*item, *begin));
  }
  std::swap(*begin, *nth);
}

template <class Item>
Item* find_median_of_three(Item* a, Item* b, Item* c) {
  if (!(a->key < b->key)) std::swap(a, b);
  if (b->key < c->key) return b;
  return a->key < c->key ? c : a;
}

// Partitions around the key of *begin, and returns the start of the upper side.
template <class Item>
Item* partition_around_first(Item* begin, Item* end) {
  const auto pivot = begin->key;
  Item* low = begin;
  Item* high = end;
  while (true) {
    ++low;
    while (low->key < pivot) ++low;
    --high;
    while (pivot < high->key) --high;
    if (low >= high) return low;
    std::swap(*low, *high);
  }
}

// Moves to `nth` the item that sorting by `key` would put there, with no larger key before it and no smaller one after.
template <class Item>
void select_nth(Item* begin, Item* nth, Item* end) {
  constexpr ptrdiff_t kMaxInsertionSortSize = 3;
  auto depth_limit = 2 * (std::bit_width(static_cast<size_t>(end - begin)) - 1);
  for (; end - begin > kMaxInsertionSortSize; --depth_limit) {
    if (depth_limit == 0) return select_nth_by_heap(begin, nth, end);
    std::swap(*begin, *find_median_of_three(begin + 1, begin + (end - begin) / 2, end - 1));
    Item* boundary = partition_around_first(begin, end);
    if (boundary <= nth) {
      begin = boundary;
    } else {
      end = boundary;
    }
  }
  insertion_sort(begin, end - begin, [](const Item& item) { return item.key; });
}

}  // namespace hedgerow::gp
