// OpenBLAS maps a buffer for each call in flight, and retries forever if the mapping fails.
#pragma once

namespace hedgerow {

// Lives for one BLAS call. Under a limit on address space, it throws std::bad_alloc unless those buffers would fit.
class BlasMemoryGuard {
 public:
  BlasMemoryGuard();
  ~BlasMemoryGuard();
  BlasMemoryGuard(const BlasMemoryGuard&) = delete;
  BlasMemoryGuard& operator=(const BlasMemoryGuard&) = delete;

 private:
  bool is_counted_ = false;
};

}  // namespace hedgerow
