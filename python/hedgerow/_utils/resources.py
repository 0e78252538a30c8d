"""Limits on the threads and memory that a call may use."""

import functools
import os

lazy import joblib
lazy import psutil

from hedgerow._utils.cgroups import read_cpu_limit, read_memory_limit
from hedgerow._utils.validation import is_integer

_MAX_THREADS = 1024
_MIN_CHECKED_BYTES = 1e8  # smaller allocations skip the check, which imports psutil
_MAX_MEMORY_FRACTION = 0.9  # the rest is left to the interpreter and the input


class TooLargeError(MemoryError, ValueError):
    """A computation that cannot fit in memory. It can be caught as a lack of memory or as invalid input."""


@functools.cache
def _count_usable_cores() -> int:
    return int(min(joblib.cpu_count(), read_cpu_limit()))  # joblib reads the affinity, but only the root cgroup


def resolve_thread_count(n_jobs: object) -> int:
    """Return the thread count for `n_jobs`: every usable core for None, and otherwise as in scikit-learn."""
    if n_jobs is None:
        # joblib sets this in its workers, so that together they use each core once.
        limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        if limit.isdecimal():
            return min(_count_usable_cores(), max(int(limit), 1))
        return _count_usable_cores()
    if not is_integer(n_jobs) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer; got {n_jobs!r}.")
    if n_jobs > 0:
        return min(int(n_jobs), _MAX_THREADS)
    return max(_count_usable_cores() + 1 + int(n_jobs), 1)


@functools.cache
def get_memory_limit() -> int:
    """Return the bytes of physical memory, or the cgroup limit if that is lower."""
    return int(min(psutil.virtual_memory().total, read_memory_limit()))


def check_memory(n_bytes: float, description: str, hint: str) -> None:
    """Raise before an allocation of `n_bytes` for which the system would kill the process."""
    if n_bytes > _MIN_CHECKED_BYTES and n_bytes > _MAX_MEMORY_FRACTION * get_memory_limit():
        raise TooLargeError(
            f"{description} needs {n_bytes / 1e9:,.1f} GB of memory, and there is "
            f"{get_memory_limit() / 1e9:,.1f} GB. {hint}"
        )
