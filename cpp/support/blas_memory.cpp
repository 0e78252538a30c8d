#include "support/blas_memory.hpp"

#include <atomic>
#include <chrono>

#include "support/buffer.hpp"

#ifdef __linux__
#include <sys/resource.h>
#endif

namespace hedgerow {
namespace {

constexpr size_t kBufferBytes = size_t{40} << 20;  // 32 MB in SciPy's wheels, and a margin
std::atomic<size_t> n_running_calls = 0;

// A system call takes as long as a small matrix product, so the limits are read at most once a millisecond.
bool has_memory_limit() {
#ifdef __linux__
  static std::atomic<std::chrono::steady_clock::time_point> next_read_time;
  static std::atomic<bool> is_limited = false;
  if (const auto now = std::chrono::steady_clock::now(); now >= next_read_time.load()) {
    rlimit address_space{};
    rlimit data{};
    getrlimit(RLIMIT_AS, &address_space);
    getrlimit(RLIMIT_DATA, &data);
    is_limited = address_space.rlim_cur != RLIM_INFINITY || data.rlim_cur != RLIM_INFINITY;
    next_read_time = now + std::chrono::milliseconds(1);
  }
  return is_limited;
#else
  return false;
#endif
}

}  // namespace

BlasMemoryGuard::BlasMemoryGuard() {
  if (!has_memory_limit()) return;
  const size_t bytes = kBufferBytes * (n_running_calls + 1);
  release(allocate(bytes), bytes);
  is_counted_ = true;
  ++n_running_calls;
}

BlasMemoryGuard::~BlasMemoryGuard() {
  if (is_counted_) --n_running_calls;
}

}  // namespace hedgerow
