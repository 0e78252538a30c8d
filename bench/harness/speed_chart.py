"""The chart of speedups, drawn from the tables of the speed page."""

import math
import re
from pathlib import Path
from statistics import geometric_mean

from matplotlib import rc_context
from matplotlib.figure import Figure

from bench.harness.markdown import format_ratio


def parse_speedups(sections: dict[str, str]) -> dict[str, list[float]]:
    speedups: dict[str, list[float]] = {}
    for group, text in sections.items():
        if group == "GP steps":  # these are compared with LAPACK, and not with a library
            continue
        for name, ratio in re.findall(r"^\| (.*?) \|.*\*\*([\d,.]+)x", text, re.MULTILINE):
            title = f"Bootstrap, {name.partition(',')[0]}" if group == "Bootstrap" else group
            speedups.setdefault(title, []).append(float(ratio.replace(",", "")))
    return speedups


def draw_chart(sections: dict[str, str], path: Path) -> None:
    """Draw a dot for each input, and a bar to the geometric mean."""
    speedups = parse_speedups(sections)
    figure = Figure(figsize=(8, 1 + 0.36 * len(speedups)), layout="constrained")
    axes = figure.subplots()
    for index, (title, ratios) in enumerate(speedups.items()):
        reported_mean = re.search(r"Geometric mean: ([\d,.]+)x", sections.get(title, ""))  # of unrounded ratios
        mean = float(reported_mean[1].replace(",", "")) if reported_mean else geometric_mean(ratios)
        axes.barh(index, mean - 1, left=1, height=0.62, color="#9cc5a1")
        axes.plot(ratios, [index] * len(ratios), "o", color="#1f4d2b", markersize=3.5)
        axes.annotate(format_ratio(mean), (max(ratios), index), xytext=(7, 0), textcoords="offset points", va="center")
    max_ratio = max(map(max, speedups.values()))
    ticks = [10**power for power in range(1 + math.ceil(math.log10(max_ratio)))]
    axes.set(xscale="log", xlabel="Speedup over the fastest other library (a dot per input; bars are geometric means)")
    axes.set_xticks(ticks, [f"{tick:,}x" for tick in ticks])
    axes.set_yticks(range(len(speedups)), list(speedups))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.hashsalt": "hedgerow"}):
        figure.savefig(path, metadata={"Date": None})
