"""Sets process-wide BLAS thread limits to 1 without conflicting with threadpoolctl in other threads.

`threadpool_limits` saves the limit on entry and writes it back on exit. If it overlaps a Gaussian process call, one of
the two would save the other's temporary limit and make it permanent. OpenBLAS on pthreads has no per-thread limit to
use instead: `openblas_set_num_threads_local` sets the global one. So threadpoolctl's accessors are routed through
this module, which defers their changes until the last call ends.
"""

import threading
from functools import partial
from typing import Any


class _TemporaryLimit(int):
    """The limit of 1, as read during a call. Writing it back sets the limit that it replaced."""

    replaced: int


class SharedLimits:
    """The first thread to acquire sets each limit to 1, and the last to release applies the application's limits."""

    def __init__(self, libraries: list[Any]) -> None:
        self._lock = threading.RLock()
        self._active_call_count = 0
        self._getters: list[Any] = []
        self._setters: list[Any] = []
        self._deferred_limits: list[int] = []
        for library in libraries:
            for name in library.check_symbols:
                if "get_num_threads" in name and hasattr(library.dynlib, name):
                    self._intercept_accessors(library.dynlib, name, name.replace("get_", "set_"))

    def _intercept_accessors(self, dynlib: Any, getter_name: str, setter_name: str) -> None:
        """All of threadpoolctl's controllers for one library share `dynlib`."""
        index = len(self._getters)
        self._getters.append(getattr(dynlib, getter_name))
        self._setters.append(getattr(dynlib, setter_name))
        setattr(dynlib, getter_name, partial(self._get_limit, index))
        setattr(dynlib, setter_name, partial(self._set_limit, index))

    def _get_limit(self, index: int) -> int:
        with self._lock:
            if self._active_call_count == 0:
                return int(self._getters[index]())
            limit = _TemporaryLimit(1)
            limit.replaced = self._deferred_limits[index]
            return limit

    def _set_limit(self, index: int, limit: int) -> None:
        if isinstance(limit, _TemporaryLimit):
            limit = limit.replaced
        with self._lock:
            if self._active_call_count == 0:
                self._setters[index](limit)
            else:
                self._deferred_limits[index] = limit

    def acquire(self) -> None:
        with self._lock:
            if self._active_call_count == 0:
                self._deferred_limits = [get_limit() for get_limit in self._getters]
                for set_limit in self._setters:
                    set_limit(1)
            self._active_call_count += 1

    def release(self) -> None:
        with self._lock:
            self._active_call_count -= 1
            if self._active_call_count == 0:
                self._apply_deferred_limits()

    def reset_after_fork(self) -> None:
        """A forked child has none of the threads that held the limits or the lock."""
        self._lock = threading.RLock()
        self._active_call_count = 0
        self._apply_deferred_limits()

    def _apply_deferred_limits(self) -> None:
        for set_limit, limit in zip(self._setters, self._deferred_limits, strict=False):
            set_limit(limit)
        self._deferred_limits = []
