// Parallel loops and cancellation. Threads last for one call from Python, so a forked child inherits no thread pool.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

namespace hedgerow {

constexpr size_t ceil_div(size_t dividend, size_t divisor) { return (dividend + divisor - 1) / divisor; }

class ThreadPool;

class Runner {
 public:
  // `poll` is called on the constructing thread about every 50 ms with the progress count. It cancels by throwing.
  Runner(size_t n_threads, std::function<void(size_t)> poll);
  ~Runner();

  // The threads available to a loop that starts now. A nested loop has one.
  size_t n_threads() const { return is_in_loop_ ? 1 : n_threads_; }

  // The number of threads to use for `n_tasks` whose total cost is about `nanoseconds`.
  size_t compute_worker_count(size_t n_tasks, double nanoseconds) const;

  // Calls body(task, worker) for each task, with worker < n_threads(), and rethrows the first exception.
  template <class Body>
  void for_each(size_t n_tasks, double nanoseconds, Body&& body) {
    if (const size_t n_workers = compute_worker_count(n_tasks, nanoseconds); n_workers > 1) {
      return run_parallel(n_tasks, n_workers, std::ref(body));
    }
    for (size_t task = 0; task < n_tasks; ++task) {
      check_cancelled();
      body(task, size_t{0});
    }
  }

  // Calls body(first, count, worker) for consecutive chunks of at most `chunk_size` items.
  template <class Body>
  void for_each_chunk(size_t n_items, size_t chunk_size, double nanoseconds_per_item, Body&& body) {
    for_each(ceil_div(n_items, chunk_size), nanoseconds_per_item * n_items, [&](size_t task, size_t worker) {
      body(task * chunk_size, std::min(chunk_size, n_items - task * chunk_size), worker);
    });
  }

  // Throws if the computation is cancelled or another task has failed. Long tasks call it periodically.
  void check_cancelled();
  void increment_progress() { ++n_completed_; }

 private:
  void run_parallel(size_t n_tasks, size_t n_workers, const std::function<void(size_t, size_t)>& body);

  size_t n_threads_;
  std::function<void(size_t)> poll_;
  std::thread::id main_thread_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point next_poll_time_;
  std::atomic<bool> is_cancelled_ = false;
  std::atomic<size_t> n_completed_ = 0;
  bool is_in_loop_ = false;
  std::unique_ptr<ThreadPool> pool_;
};

// One workspace for each worker of a loop, constructed on first use.
template <class Workspace>
class PerWorker {
 public:
  explicit PerWorker(const Runner& runner) : workspaces_(runner.n_threads()) {}

  template <class... Arguments>
  Workspace& get(size_t worker, Arguments&&... arguments) {
    if (!workspaces_[worker]) workspaces_[worker] = std::make_unique<Workspace>(std::forward<Arguments>(arguments)...);
    return *workspaces_[worker];
  }

 private:
  std::vector<std::unique_ptr<Workspace>> workspaces_;
};

}  // namespace hedgerow
