"""Peak memory above that of the input and the imports, on Linux. As a script: BENCHMARK_ID SEED LIBRARY."""

import ctypes
import re
import sys
from collections.abc import Callable
from pathlib import Path

lazy from bench.speed.registry import list_benchmarks


def read_status_bytes(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def measure_peak_bytes(function: Callable[[], object]) -> int:
    ctypes.CDLL(None).malloc_trim(0)  # otherwise the function could reuse memory that was freed earlier, unmeasured
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    initial_bytes = read_status_bytes("VmRSS")
    function()
    return read_status_bytes("VmHWM") - initial_bytes


if __name__ == "__main__":
    benchmark_id, seed, library = sys.argv[1:]
    benchmark = next(case for case in list_benchmarks(int(seed)) if case.id == benchmark_id)
    print(measure_peak_bytes(benchmark.factories[library]().run))
