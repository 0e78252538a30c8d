"""A benchmark is one operation, implemented by hedgerow and by one or more baseline libraries."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

HEDGEROW = "hedgerow"

# The measurements of one implementation: "seconds", "quality" and any extra values. Empty if it was skipped.
type Measurements = dict[str, Any]
# Benchmark id -> library -> measurements
type Results = dict[str, dict[str, Measurements]]


@dataclass
class Implementation:
    """`run` is timed, and the other two functions receive its result."""

    run: Callable[[], Any]
    compute_quality: Callable[[Any], float]
    compute_extra_values: Callable[[Any], dict[str, float]] = lambda result: {}


@dataclass(kw_only=True)
class Benchmark:
    group: str
    name: str
    target_speedup: float  # the fastest baseline's time over hedgerow's
    # By library. Each factory imports its library and prepares its data.
    factories: dict[str, Callable[[], Implementation]]
    quality_name: str
    # Receives hedgerow's quality, and the baselines' qualities from the fastest to the slowest.
    is_quality_acceptable: Callable[[float, dict[str, float]], bool]
    is_quick: bool = False
    has_slow_baselines: bool = False  # they take seconds, so they run once
    # Receives the peak bytes of hedgerow and `memory_baselines`, and returns the most bytes that hedgerow may use.
    compute_memory_budget: Callable[[dict[str, float]], float] | None = None
    memory_baselines: list[str] = field(default_factory=list)

    @property
    def id(self) -> str:
        return f"{self.group}: {self.name}"


def get_fastest_quality(baselines: dict[str, float]) -> float:
    return next(iter(baselines.values()))
