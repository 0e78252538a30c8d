"""A thread-safe cache of values that are computed on first use."""

import os
import threading
from collections.abc import Callable, Hashable
from typing import Any


class Cache:
    """Computes each key's value once, in the first thread that requests it."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.RLock] = {}  # by process id: a fork may copy a lock that another thread holds
        self._values: dict[Hashable, Any] = {}

    def get_or_compute[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._values:
            with self._locks.setdefault(os.getpid(), threading.RLock()):
                if key not in self._values:
                    self._values[key] = compute()
        value: T = self._values[key]
        return value
