"""Converts benchmark results to the tables of docs/benchmarks/speed.md."""

import contextlib
import io
import platform
import re
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from statistics import geometric_mean

import hedgerow as hr
from bench.harness.benchmark import HEDGEROW, Benchmark, Measurements, Results
from bench.harness.markdown import (
    PAGE_DIRECTORY,
    format_duration,
    format_megabytes,
    format_ratio,
    format_table,
    join_sections,
    mark_missed,
    write_results,
)
from bench.harness.speed_chart import draw_chart

REQUIREMENTS_PATH = Path(__file__).parents[1] / "baselines/requirements.txt"
MEMORY_TITLE = "Peak memory"
SIZE_TITLE = "Forest size"


@dataclass
class Comparison:
    benchmark: Benchmark
    hedgerow: Measurements
    baselines: dict[str, Measurements]  # from the fastest to the slowest
    skipped: list[str]

    @property
    def speedup(self) -> float:
        return next(iter(self.baselines.values()))["seconds"] / self.hedgerow["seconds"]


def collect_comparisons(benchmarks: list[Benchmark], results: Results) -> list[Comparison]:
    comparisons = []
    for benchmark in benchmarks:
        by_library = dict(results.get(benchmark.id, {}))
        hedgerow_measurements = by_library.pop(HEDGEROW, None)
        completed = [(library, measurements) for library, measurements in by_library.items() if measurements]
        baselines = dict(sorted(completed, key=lambda item: item[1]["seconds"]))
        skipped = [library for library in by_library if library not in baselines]
        if hedgerow_measurements and baselines:
            comparisons.append(Comparison(benchmark, hedgerow_measurements, baselines, skipped))
    return comparisons


def format_speed_table(comparisons: list[Comparison]) -> str:
    quality_name = comparisons[0].benchmark.quality_name
    compares_with_best = quality_name == "log likelihood"
    rows = []
    for comparison in comparisons:
        baselines = comparison.baselines
        fastest, *others = (f"{name} {format_duration(values['seconds'])}" for name, values in baselines.items())
        qualities = [values["quality"] for values in baselines.values()]
        baseline_quality = max(qualities) if compares_with_best else qualities[0]
        target = comparison.benchmark.target_speedup
        rows.append(
            [
                comparison.benchmark.name,
                format_duration(comparison.hedgerow["seconds"]),
                fastest,
                f"**{format_ratio(comparison.speedup)}**",
                mark_missed(format_ratio(target).replace(".0x", "x"), comparison.speedup < target),
                f"{comparison.hedgerow['quality']:.4g} / {baseline_quality:.4g}",
                ", ".join(others + [f"{name} skipped" for name in comparison.skipped]),
            ]
        )
    quality_header = f"hedgerow's {quality_name} / {'best' if compares_with_best else 'fastest'} baseline's"
    header = ["Input", HEDGEROW, "Fastest baseline", "Ratio", "Target", quality_header, "Other baselines"]
    return format_table(header, rows)


def format_memory_table(comparisons: list[Comparison]) -> str:
    rows = []
    for comparison in comparisons:
        if "peak" in comparison.hedgerow:
            peak = comparison.hedgerow["peak"]
            budget = comparison.hedgerow["budget"]
            target = mark_missed(format_megabytes(budget), peak > budget)
            rows.append([comparison.benchmark.id, format_megabytes(peak), target])
    return format_table(["Benchmark", HEDGEROW, "Target"], rows) if rows else ""


def format_size_table(comparisons: list[Comparison]) -> str:
    rows = []
    for comparison in comparisons:
        baseline = comparison.baselines.get("scikit-learn", {})
        if "nodes" in baseline:
            node_counts = [f"{values['nodes']:,}" for values in (comparison.hedgerow, baseline)]
            sizes = [f"{comparison.hedgerow[key] / baseline['bytes']:.0%}" for key in ("tree_bytes", "bytes")]
            rows.append([comparison.benchmark.name, *node_counts, *sizes])
    header = ["Input", "Nodes", "scikit-learn's nodes", "Trees, as a fraction of its pickle", "With training state"]
    return format_table(header, rows) if rows else ""


def create_sections(comparisons: list[Comparison], seed: int) -> dict[str, str]:
    sections = {}
    for group in dict.fromkeys(comparison.benchmark.group for comparison in comparisons):
        members = [comparison for comparison in comparisons if comparison.benchmark.group == group]
        footer = f"Seed {seed}."
        if group.startswith(("Forest", "GP fit")):
            footer += f" Geometric mean: {format_ratio(geometric_mean(member.speedup for member in members))}."
        sections[group] = f"{format_speed_table(members)}\n{footer}\n"
    sections[MEMORY_TITLE] = format_memory_table(comparisons)
    sections[SIZE_TITLE] = format_size_table(comparisons)
    return {title: body for title, body in sections.items() if body}


def format_sections(comparisons: list[Comparison], seed: int) -> str:
    return join_sections(create_sections(comparisons, seed))


def parse_sections(text: str) -> dict[str, str]:
    return dict(re.findall(r"^### (.*?)\n(.*?)(?=^### |\Z)", text, re.MULTILINE | re.DOTALL))


def describe_machine() -> str:
    with contextlib.redirect_stdout(io.StringIO()) as config:
        hr.show_config()
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    processor = model[1] if model else platform.processor()
    versions = []
    for requirement in re.sub("#.*", "", REQUIREMENTS_PATH.read_text()).split():
        package = requirement.partition("=")[0]
        with contextlib.suppress(PackageNotFoundError):
            versions.append(f"{package} {version(package)}")
    return f"processor        {processor}\n{config.getvalue()}baselines        {', '.join(versions)}"


def write_page(comparisons: list[Comparison], benchmarks: list[Benchmark], seed: int) -> Path:
    """Update each table whose benchmarks were all run, and keep the others."""
    completed_ids = {comparison.benchmark.id for comparison in comparisons}
    incomplete_titles = {benchmark.group for benchmark in benchmarks if benchmark.id not in completed_ids}
    if incomplete_titles:
        incomplete_titles |= {MEMORY_TITLE, SIZE_TITLE}
    bodies = parse_sections((PAGE_DIRECTORY / "speed.md").read_text())
    for title, body in create_sections(comparisons, seed).items():
        if title not in incomplete_titles:
            bodies[title] = body
    titles = [*(benchmark.group for benchmark in benchmarks), MEMORY_TITLE, SIZE_TITLE]
    sections = {title: bodies[title].strip() + "\n" for title in titles if title in bodies}
    draw_chart(sections, PAGE_DIRECTORY / "speed.svg")
    preamble = f"\n```text\n{describe_machine()}\n```\n\n![Speedup over the fastest baseline](speed.svg)\n"
    return write_results("speed.md", preamble + join_sections(sections))
