#include "support/runner.hpp"

#include <algorithm>
#include <exception>

#include "support/thread_pool.hpp"

namespace hedgerow {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kPollInterval{50};
// Heuristic minimum work per thread, which must outweigh starting a thread or waking a running one.
constexpr double kMinNanosecondsPerNewThread = 100e3;
constexpr double kMinNanosecondsPerRunningThread = 8e3;

// Unwinds a task after another one has failed.
struct TaskCancelled {};

}  // namespace

Runner::Runner(size_t n_threads, std::function<void(size_t)> poll)
    : n_threads_(std::max<size_t>(n_threads, 1)),
      poll_(std::move(poll)),
      next_poll_time_(Clock::now() + kPollInterval) {
  allocate_exception_state();
}

Runner::~Runner() = default;

size_t Runner::compute_worker_count(size_t n_tasks, double nanoseconds) const {
  const double n_useful = nanoseconds / (pool_ ? kMinNanosecondsPerRunningThread : kMinNanosecondsPerNewThread);
  const auto n_available = static_cast<double>(std::min(n_threads(), n_tasks));
  return static_cast<size_t>(std::max(1.0, std::min(n_available, n_useful)));
}

void Runner::check_cancelled() {
  if (is_cancelled_.load(std::memory_order_relaxed)) throw TaskCancelled{};
  if (std::this_thread::get_id() != main_thread_ || Clock::now() < next_poll_time_) return;
  poll_(n_completed_);
  next_poll_time_ = Clock::now() + kPollInterval;
}

void Runner::run_parallel(size_t n_tasks, size_t n_workers, const std::function<void(size_t, size_t)>& body) {
  std::atomic<size_t> next_task = 0;
  std::exception_ptr first_error;
  const auto capture_error = [&](auto&& action) {
    try {
      action();
    } catch (...) {
      if (!is_cancelled_.exchange(true)) first_error = std::current_exception();
    }
  };
  const ThreadPool::Job run_tasks = [&](size_t worker) {
    capture_error([&] {
      for (size_t task = next_task++; task < n_tasks; task = next_task++) {
        check_cancelled();
        body(task, worker);
      }
    });
  };

  if (!pool_) pool_ = std::make_unique<ThreadPool>();
  is_in_loop_ = true;
  capture_error([&] { pool_->submit(run_tasks, n_workers); });
  run_tasks(0);
  while (!pool_->wait_until_idle(kPollInterval)) capture_error([&] { check_cancelled(); });
  is_in_loop_ = false;
  if (first_error) std::rethrow_exception(first_error);
}

}  // namespace hedgerow
