#include "support/buffer.hpp"

#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace hedgerow {
namespace {

constexpr std::align_val_t kAlignment{64};
// Large arrays are mapped directly. malloc would retain them after they are freed, which raises peak memory, and huge
// pages avoid most of their page faults and TLB misses.
[[maybe_unused]] constexpr size_t kMinMappedBytes = 4 << 20;

}  // namespace

void* allocate(size_t bytes) {
#ifdef __linux__
  if (bytes >= kMinMappedBytes) {
    void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) throw std::bad_alloc();
    madvise(data, bytes, MADV_HUGEPAGE);
    return data;
  }
#endif
  return ::operator new(bytes, kAlignment);
}

void release(void* data, [[maybe_unused]] size_t bytes) {
#ifdef __linux__
  if (bytes >= kMinMappedBytes) return static_cast<void>(munmap(data, bytes));
#endif
  ::operator delete(data, kAlignment);
}

}  // namespace hedgerow
