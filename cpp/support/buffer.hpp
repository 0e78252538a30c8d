// Aligned, uninitialized storage for arrays that are written before they are read.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

namespace hedgerow {

// Loads a cache line early, for access patterns that the hardware prefetcher misses.
inline void prefetch([[maybe_unused]] const void* address) {
#ifdef __GNUC__
  __builtin_prefetch(address);
#endif
}

// Returns memory aligned to a cache line.
void* allocate(size_t bytes);
void release(void* data, size_t bytes);

template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(size_t size) : data_(static_cast<T*>(allocate(size * sizeof(T))), {size * sizeof(T)}), size_(size) {}

  // Returns storage for `size` items. The contents are lost if the buffer has to grow.
  T* ensure_capacity(size_t size) {
    if (size > size_) {
      *this = Buffer();
      *this = Buffer(size);
    }
    return data();
  }

  T* data() const { return data_.get(); }
  size_t size() const { return size_; }
  std::span<T> span() const { return {data(), size_}; }
  T& operator[](size_t i) const { return data()[i]; }

 private:
  struct Deleter {
    size_t bytes;
    void operator()(T* data) const { release(data, bytes); }
  };
  std::unique_ptr<T, Deleter> data_{nullptr, {0}};
  size_t size_ = 0;
};

}  // namespace hedgerow
