#include "support/thread_pool.hpp"

#include <exception>
#include <system_error>

namespace hedgerow {
namespace {

// Waking a sleeping core takes longer than the pause between two loops of a factorization, so threads spin first.
constexpr std::chrono::milliseconds kSpinTimeout{1};

template <class Condition>
void spin_until(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTimeout;
  while (!condition() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

}  // namespace

void allocate_exception_state() { [[maybe_unused]] const volatile int count = std::uncaught_exceptions(); }

template <class Update>
void ThreadPool::notify_workers(Update update_state) {
  {
    const std::lock_guard lock(mutex_);
    update_state();
    ++generation_;
  }
  work_available_.notify_all();
}

ThreadPool::~ThreadPool() {
  notify_workers([&] { is_shutting_down_ = true; });
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::submit(const Job& job, size_t n_workers) {
  notify_workers([&] {
    job_ = &job;
    n_workers_ = n_workers;
  });
  try {
    while (threads_.size() + 1 < n_workers) threads_.emplace_back(&ThreadPool::run_worker, this, threads_.size() + 1);
  } catch (const std::system_error&) {
    // Under a limit on memory or threads, the threads that did start run all tasks.
  }
}

bool ThreadPool::wait_until_idle(std::chrono::milliseconds timeout) {
  const auto is_idle = [&] { return n_busy_ == 0; };
  std::unique_lock lock(mutex_);
  job_ = nullptr;
  lock.unlock();
  spin_until(is_idle);
  lock.lock();
  return all_idle_.wait_for(lock, timeout, is_idle);
}

void ThreadPool::run_worker(size_t worker) {
  allocate_exception_state();
  size_t last_generation = 0;
  const auto is_notified = [&] { return generation_ != last_generation; };
  for (;;) {
    spin_until(is_notified);
    std::unique_lock lock(mutex_);
    work_available_.wait(lock, is_notified);
    last_generation = generation_;
    if (is_shutting_down_) return;
    const Job* job = job_;
    if (!job || worker >= n_workers_) continue;
    ++n_busy_;
    lock.unlock();
    (*job)(worker);
    lock.lock();
    if (--n_busy_ == 0) all_idle_.notify_one();
  }
}

}  // namespace hedgerow
