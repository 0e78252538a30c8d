// Limits on the threads that call BLAS, and on the threads that each call may start.
#pragma once

#include <cstddef>
#include <vector>

namespace hedgerow {

// Accessors of a thread limit that applies only to the calling thread, as in MKL and OpenMP.
struct ThreadLocalLimit {
  int (*get)();
  void (*set)(int);
};

// Must be called while no BLAS call is running: before the first one, and again in a forked child.
void configure_blas_threads(size_t max_concurrent_calls, std::vector<ThreadLocalLimit> limits);

// Lives for one BLAS call. Waits until fewer than `max_concurrent_calls` are running in the process, and sets each
// thread-local limit to 1.
class BlasThreadGuard {
 public:
  BlasThreadGuard();
  ~BlasThreadGuard();
  BlasThreadGuard(const BlasThreadGuard&) = delete;
  BlasThreadGuard& operator=(const BlasThreadGuard&) = delete;

 private:
  std::vector<int> previous_limits_;
};

}  // namespace hedgerow
