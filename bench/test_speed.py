"""Times every implementation, checks the quality of hedgerow's results, and measures its memory.

Timings are noisy, so a missed speed target is marked in the report and is not a failure.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import pytest

from bench.harness.benchmark import HEDGEROW, Benchmark, Implementation, Measurements, Results

pytestmark = pytest.mark.filterwarnings("ignore")
SECONDS_PER_IMPLEMENTATION = 0.6
MAX_ROUNDS = 1000
# Several benchmarks may use one baseline factory, which is timed once.
_measurement_cache: dict[Callable[[], Implementation], Measurements] = {}


def test_time(benchmark: Any, case: Benchmark, library: str, results: Results) -> None:
    factory = case.factories[library]
    if factory in _measurement_cache:
        results[case.id][library] = _measurement_cache[factory]
        pytest.skip("timed in an earlier benchmark")
    try:
        implementation = factory()
    except ImportError as error:
        results[case.id][library] = {}
        pytest.skip(f"{library} is not installed: {error}")
    time.sleep(0.1)  # the previous library's threads may still be spinning
    n_rounds = 1
    if library == HEDGEROW or not case.has_slow_baselines:
        start = time.perf_counter()
        implementation.run()  # a warm-up, which also determines the number of rounds
        n_rounds = min(MAX_ROUNDS, 1 + int(SECONDS_PER_IMPLEMENTATION / (time.perf_counter() - start)))

    benchmark.group = case.id
    result = benchmark.pedantic(implementation.run, rounds=n_rounds)
    measurements = {
        "seconds": benchmark.stats["min"],
        "quality": implementation.compute_quality(result),
        **implementation.compute_extra_values(result),
    }
    benchmark.extra_info.update(measurements)
    _measurement_cache[factory] = measurements
    results[case.id][library] = measurements


def test_quality_matches_the_baselines(case: Benchmark, results: Results) -> None:
    completed = {library: measurements for library, measurements in results[case.id].items() if measurements}
    if HEDGEROW not in completed or len(completed) < 2:
        pytest.skip("needs hedgerow and a baseline")
    libraries = sorted(completed, key=lambda library: completed[library]["seconds"])
    qualities = {library: completed[library]["quality"] for library in libraries}
    actual = qualities.pop(HEDGEROW)
    assert case.is_quality_acceptable(actual, qualities), f"{case.quality_name}: {actual} against {qualities}"


def test_memory(case: Benchmark, results: Results, pytestconfig: pytest.Config) -> None:
    if not case.compute_memory_budget or HEDGEROW not in results[case.id] or sys.platform != "linux":
        pytest.skip("no memory target")
    command = [sys.executable, "-m", "bench.harness.memory", case.id, str(pytestconfig.option.seed)]
    peaks = {name: int(subprocess.check_output([*command, name])) for name in (HEDGEROW, *case.memory_baselines)}
    results[case.id][HEDGEROW].update(peak=peaks[HEDGEROW], budget=case.compute_memory_budget(peaks))
