"""Times the public calls beside the fastest baseline or NumPy, for docs/benchmarks/microbenchmarks.md.

The optional arguments are a seed and "module:name", two patterns that select cases. With patterns it only prints.
"""

import importlib
import os
import re
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits

from bench.harness.markdown import format_duration, format_ratio, format_table, write_results
from bench.microbenchmarks.case import Case, Input, LowerBound

MODULES = ("forests", "tables", "gaussian_processes", "resampling", "evaluation")
SECONDS_PER_CALL = 0.08
TARGET_SPEEDUP = 2
MIN_BOUNDED_FRACTION = 0.7  # of hedgerow's time in a lower bound, for a call to count as bounded by it


class Timing(NamedTuple):
    speedup: float
    seconds: float
    baseline: str
    input_description: str
    lower_bound: str
    lower_bound_fraction: float

    def __str__(self) -> str:
        comparison = f"{format_ratio(self.speedup)} {self.baseline}"
        text = f"{self.input_description}: {comparison}, in {format_duration(self.seconds)}"
        return f"{text} ({self.lower_bound} alone: {self.lower_bound_fraction:.0%})" if self.lower_bound else text


def time_call(call: Callable[[], Any]) -> tuple[float, Any]:
    """Return the minimum time and the result. A fast call is repeated, so that it is timed warm."""
    times: list[float] = []
    while not times or (times[0] < 5 * SECONDS_PER_CALL and sum(times[1:]) < SECONDS_PER_CALL):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def measure_case(case: Case, case_input: Input) -> Timing:
    # The environment variable limits hedgerow's calls that take no n_jobs.
    n_threads = case_input.n_threads
    with threadpool_limits(n_threads), mock.patch.dict(os.environ, OMP_NUM_THREADS=str(n_threads)):
        seconds, actual = time_call(case.hedgerow)
        baselines = {name: time_call(call) for name, call in case.baselines.items()}
    lower_bound = next((name for name in baselines if isinstance(name, LowerBound)), "")
    lower_bound_fraction = baselines.pop(lower_bound)[0] / seconds if lower_bound else 0
    fastest = min(baselines, key=lambda name: baselines[name][0])
    baseline_seconds, expected = baselines[fastest]
    if case.tolerance is not None:
        error = np.abs(np.ravel(actual) - np.ravel(expected)).max() / (np.abs(np.ravel(expected)).max() or 1)
        if not error <= case.tolerance:
            print(f"{case.name}, {case_input.description}: differs from {fastest} by {error:.2g}", file=sys.stderr)
    return Timing(
        baseline_seconds / seconds, seconds, fastest, case_input.description, lower_bound, lower_bound_fraction
    )


def format_timings(timings_by_name: dict[str, list[Timing]]) -> str:
    rows = []
    for name, timings in sorted(timings_by_name.items(), key=lambda item: min(item[1])):
        baselines = ", ".join(sorted({timing.baseline for timing in timings}))
        speedups = f"{format_ratio(min(timings).speedup)} to {format_ratio(max(timings).speedup)}"
        missed = "; ".join(str(timing) for timing in sorted(timings) if timing.speedup < TARGET_SPEEDUP)
        rows.append([name, str(len(timings)), baselines, speedups, missed])
    return format_table(["Call", "Inputs", "Fastest baselines", "Ratio", "Under 2x, with hedgerow's time"], rows)


def summarize_timings(timings: list[Timing], seed: str) -> str:
    missed = [timing for timing in timings if timing.speedup < TARGET_SPEEDUP]
    unbounded = [timing for timing in missed if timing.lower_bound_fraction < MIN_BOUNDED_FRACTION]
    n_short = sum(timing.seconds < 1e-3 for timing in unbounded)
    return (
        f"Seed {seed}. Of {len(timings)} timings, {len(missed)} are under 2x. In {len(missed) - len(unbounded)} of "
        f"those, a step outside hedgerow takes {MIN_BOUNDED_FRACTION:.0%} of the time or more. Of the rest, {n_short} "
        f"take under a millisecond, and {len(unbounded) - n_short} take longer."
    )


def main(seed: str = "1", pattern: str = "") -> None:
    warnings.simplefilter("ignore")
    module_pattern, _, case_pattern = pattern.partition(":")
    timings_by_name = defaultdict(list)
    for module_name in MODULES:
        if not re.search(module_pattern, module_name):
            continue
        module = importlib.import_module(f"bench.microbenchmarks.{module_name}")
        for case_input, cases in module.generate_inputs(np.random.default_rng(int(seed))):
            for case in cases:
                if re.search(case_pattern, f"{case.name}, {case_input.description}"):
                    timings_by_name[case.name].append(measure_case(case, case_input))
    all_timings = [timing for timings in timings_by_name.values() for timing in timings]
    text = f"\n{summarize_timings(all_timings, seed)}\n\n{format_timings(timings_by_name)}"
    print(text)
    if not pattern:
        write_results("microbenchmarks.md", text)


main(*sys.argv[1:])
