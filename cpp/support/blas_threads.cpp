#include "support/blas_threads.hpp"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>
#include <utility>

namespace hedgerow {
namespace {

constexpr std::chrono::microseconds kRetryInterval{100};

std::atomic<size_t> free_slot_count = SIZE_MAX;
std::vector<ThreadLocalLimit> thread_local_limits;

// Polls, because a forked child can reset a counter but not a mutex or a semaphore that has waiters.
void acquire_slot() {
  size_t count = free_slot_count.load();
  while (count == 0 || !free_slot_count.compare_exchange_weak(count, count - 1)) {
    if (count > 0) continue;
    std::this_thread::sleep_for(kRetryInterval);
    count = free_slot_count.load();
  }
}

}  // namespace

void configure_blas_threads(size_t max_concurrent_calls, std::vector<ThreadLocalLimit> limits) {
  free_slot_count = max_concurrent_calls;
  thread_local_limits = std::move(limits);
}

BlasThreadGuard::BlasThreadGuard() : previous_limits_(thread_local_limits.size()) {
  acquire_slot();
  for (size_t i = 0; i < previous_limits_.size(); ++i) {
    previous_limits_[i] = thread_local_limits[i].get();
    if (previous_limits_[i] != 1) thread_local_limits[i].set(1);
  }
}

BlasThreadGuard::~BlasThreadGuard() {
  for (size_t i = 0; i < previous_limits_.size(); ++i) {
    if (previous_limits_[i] != 1) thread_local_limits[i].set(previous_limits_[i]);
  }
  ++free_slot_count;
}

}  // namespace hedgerow
