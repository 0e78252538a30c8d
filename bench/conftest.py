"""Command-line options, the parametrization by benchmark, and the final report."""

from collections import defaultdict
from typing import Any

import pytest

from bench.harness import speed_report
from bench.harness.benchmark import Benchmark, Results
from bench.speed.registry import list_benchmarks

BENCHMARKS = pytest.StashKey[list[Benchmark]]()
RESULTS: Results = defaultdict(dict)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--quick", action="store_true", help="run only the smaller benchmarks")
    parser.addoption("--write", action="store_true", help="update the tables that a partial run completes")
    parser.addoption("--seed", type=int, default=1, help="the seed of the generated data")


def pytest_configure(config: pytest.Config) -> None:
    benchmarks = list_benchmarks(config.option.seed)
    config.stash[BENCHMARKS] = [case for case in benchmarks if case.is_quick or not config.option.quick]
    config.option.benchmark_quiet = True


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    cases = metafunc.config.stash[BENCHMARKS]
    if "library" in metafunc.fixturenames:
        pairs = [pytest.param(case, name, id=f"{case.id}: {name}") for case in cases for name in case.factories]
        metafunc.parametrize(("case", "library"), pairs)
    elif "case" in metafunc.fixturenames:
        metafunc.parametrize("case", cases, ids=lambda case: case.id)


@pytest.fixture
def results() -> Results:
    return RESULTS


def pytest_terminal_summary(terminalreporter: Any, exitstatus: int, config: pytest.Config) -> None:
    seed = config.option.seed
    comparisons = speed_report.collect_comparisons(config.stash[BENCHMARKS], RESULTS)
    terminalreporter.write(speed_report.format_sections(comparisons, seed))
    should_write = config.option.write or not config.option.keyword
    if comparisons and should_write and exitstatus != pytest.ExitCode.INTERRUPTED:
        page = speed_report.write_page(comparisons, list_benchmarks(seed), seed)
        terminalreporter.write_line(f"Wrote {page}")
