// The worker threads of a Runner.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace hedgerow {

// A thread's first exception allocates thread-local state, and aborts if it cannot. This allocates it in advance.
void allocate_exception_state();

// A worker joins whichever job is current when it wakes, so a thread that starts slowly delays no other.
class ThreadPool {
 public:
  using Job = std::function<void(size_t worker)>;

  ~ThreadPool();

  // Makes `job` available to workers 1 to n_workers - 1. The calling thread is worker 0, and runs the job itself.
  void submit(const Job& job, size_t n_workers);

  // Withdraws the job, and returns whether all workers left it within `timeout`.
  bool wait_until_idle(std::chrono::milliseconds timeout);

 private:
  template <class Update>
  void notify_workers(Update update_state);
  void run_worker(size_t worker);

  std::mutex mutex_;
  std::condition_variable work_available_;
  std::condition_variable all_idle_;
  std::atomic<size_t> generation_ = 0;  // incremented at each notification
  std::atomic<size_t> n_busy_ = 0;
  const Job* job_ = nullptr;
  size_t n_workers_ = 0;
  bool is_shutting_down_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace hedgerow
