// A stable most-significant-digit radix sort whose digits adapt to the range of the keys.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace hedgerow {

template <class Item, class GetKey>
void insertion_sort(Item* items, size_t n, GetKey get_key) {
  for (size_t i = 1; i < n; ++i) {
    const Item item = items[i];
    size_t j = i;
    for (; j > 0 && get_key(item) < get_key(items[j - 1]); --j) items[j] = items[j - 1];
    items[j] = item;
  }
}

// Sorts fewer than 2^32 items by the uint64_t get_key(item). `scratch` has capacity for n items.
template <class Item, class GetKey>
void radix_sort(Item* items, Item* scratch, size_t n, GetKey get_key) {
  constexpr size_t kMaxInsertionSortSize = 20;  // heuristic
  constexpr int kMaxDigitBits = 12;             // the counts take 16 KB, which fits in the L1 cache
  if (n <= kMaxInsertionSortSize) return insertion_sort(items, n, get_key);

  uint64_t min_key = ~uint64_t{0};
  uint64_t max_key = 0;
  for (size_t i = 0; i < n; ++i) {
    min_key = std::min<uint64_t>(min_key, get_key(items[i]));
    max_key = std::max<uint64_t>(max_key, get_key(items[i]));
  }
  if (min_key == max_key) return;
  const int digit_bits = std::min<int>(kMaxDigitBits, std::bit_width(n) + 1);
  const int shift = std::max<int>(0, static_cast<int>(std::bit_width(max_key - min_key)) - digit_bits);
  const auto get_bucket = [&](const Item& item) { return (get_key(item) - min_key) >> shift; };
  const size_t n_buckets = ((max_key - min_key) >> shift) + 1;

  // First each bucket's count, then its start, and after the scatter its end.
  uint32_t offsets[size_t{1} << kMaxDigitBits];
  std::fill_n(offsets, n_buckets, 0);
  for (size_t i = 0; i < n; ++i) {
    scratch[i] = items[i];
    ++offsets[get_bucket(scratch[i])];
  }
  uint32_t total = 0;
  uint32_t max_bucket_size = 0;
  for (size_t bucket = 0; bucket < n_buckets; ++bucket) {
    const uint32_t count = offsets[bucket];
    offsets[bucket] = total;
    total += count;
    max_bucket_size = std::max(max_bucket_size, count);
  }
  for (size_t i = 0; i < n; ++i) items[offsets[get_bucket(scratch[i])]++] = scratch[i];
  if (shift == 0) return;

  // Large buckets are sorted recursively. One insertion sort covers each range of small buckets between them.
  size_t unsorted_begin = 0;
  for (size_t bucket = 0; max_bucket_size > kMaxInsertionSortSize && bucket < n_buckets; ++bucket) {
    const size_t begin = bucket == 0 ? 0 : offsets[bucket - 1];
    const size_t size = offsets[bucket] - begin;
    if (size <= kMaxInsertionSortSize) continue;
    insertion_sort(items + unsorted_begin, begin - unsorted_begin, get_key);
    radix_sort(items + begin, scratch, size, get_key);
    unsorted_begin = offsets[bucket];
  }
  insertion_sort(items + unsorted_begin, n - unsorted_begin, get_key);
}

}  // namespace hedgerow
