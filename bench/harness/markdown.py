"""Formatting of results, and their pages in the manual."""

from collections.abc import Sequence
from pathlib import Path

PAGE_DIRECTORY = Path(__file__).parents[2] / "docs/benchmarks"
RESULTS_HEADING = "## Results\n"


def format_duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.3g} s"
    if seconds >= 1e-3:
        return f"{seconds / 1e-3:.3g} ms"
    return f"{seconds / 1e-6:.3g} µs"


def format_ratio(ratio: float) -> str:
    if ratio >= 10:
        return f"{ratio:,.0f}x"
    return f"{ratio:.1f}x" if ratio >= 1.5 else f"{ratio:.2f}x"


def format_megabytes(n_bytes: float) -> str:
    return f"{n_bytes / 1e6:,.1f} MB"


def format_percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}"


def mark_missed(text: str, is_missed: bool) -> str:
    return f"{text} missed" if is_missed else text


def format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, ["---"] * len(header), *rows])


def join_sections(sections: dict[str, str]) -> str:
    return "".join(f"\n### {title}\n\n{body}" for title, body in sections.items())


def write_results(page_name: str, text: str) -> Path:
    """Replace everything after the page's Results heading."""
    page = PAGE_DIRECTORY / page_name
    introduction = page.read_text().partition(RESULTS_HEADING)[0]
    page.write_text(introduction + RESULTS_HEADING + text)
    return page
