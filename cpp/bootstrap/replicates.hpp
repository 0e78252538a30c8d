// Parallel loops over replicates. A replicate's random numbers depend on its index, never on the thread.
#pragma once

#include <algorithm>

#include "support/random.hpp"
#include "support/runner.hpp"

namespace hedgerow::bootstrap {

struct ReplicateRange {
  size_t first;
  size_t count;
};

// The fastest paths share one random stream and one pass over the data among a block of replicates, so changing this
// size changes their results.
inline constexpr size_t kReplicateBlockSize = 16;

// If replicates are many, a task has a multiple of this many consecutive ones, which a source may draw together.
inline constexpr size_t kReplicateGroupSize = 4;

// Calls body(i, worker) for each i < count. The cost of one call, an estimate, affects only the scheduling.
template <class Body>
void for_each_replicate(size_t count, double nanoseconds_per_call, Runner& runner, Body&& body) {
  // Heuristics: a task amortizes its dispatch, and grouping neither unbalances the threads nor delays cancellation.
  constexpr double kTaskNanoseconds = 10e3;
  constexpr size_t kMinCallsPerThreadToGroup = 64;
  constexpr double kMaxNanosecondsToGroup = 1e7;

  const bool is_grouped =
      count >= kMinCallsPerThreadToGroup * runner.n_threads() && nanoseconds_per_call < kMaxNanosecondsToGroup;
  const size_t group_size = is_grouped ? kReplicateGroupSize : 1;
  const auto groups_per_task =
      static_cast<size_t>(1 + kTaskNanoseconds / nanoseconds_per_call / static_cast<double>(group_size));
  const size_t task_size = group_size * groups_per_task;
  runner.for_each(ceil_div(count, task_size), nanoseconds_per_call * count, [&](size_t task, size_t worker) {
    for (size_t i = task * task_size; i < std::min(count, (task + 1) * task_size); ++i) body(i, worker);
  });
}

// Calls body(random, offset, count, worker) for each block: its random stream, its offset in `range`, and its number of
// replicates. range.first must be a multiple of kReplicateBlockSize.
template <class Body>
void for_each_replicate_block(uint64_t seed, ReplicateRange range, double nanoseconds_per_replicate, Runner& runner,
                              Body&& body) {
  const size_t n_blocks = ceil_div(range.count, kReplicateBlockSize);
  const double nanoseconds_per_block = kReplicateBlockSize * nanoseconds_per_replicate;
  for_each_replicate(n_blocks, nanoseconds_per_block, runner, [&](size_t block, size_t worker) {
    Random random(seed, range.first / kReplicateBlockSize + block);
    const size_t offset = block * kReplicateBlockSize;
    body(random, offset, std::min(kReplicateBlockSize, range.count - offset), worker);
  });
}

}  // namespace hedgerow::bootstrap
