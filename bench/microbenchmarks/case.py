"""The definition of a microbenchmark."""

from collections.abc import Callable
from typing import Any, NamedTuple


class LowerBound(str):
    """Names a step that hedgerow cannot speed up, such as a LAPACK call. It is timed, but is not a baseline."""


class Case(NamedTuple):
    name: str
    hedgerow: Callable[[], Any]
    baselines: dict[str, Callable[[], Any]]
    tolerance: float | None = None  # relative, where the results should agree


class Input(NamedTuple):
    description: str
    n_threads: int
