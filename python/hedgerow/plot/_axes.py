"""Axes, labels and styles that all plots use. This is the only module that imports matplotlib."""

from collections.abc import Mapping
from typing import Any, Literal

from numpy.typing import ArrayLike

from hedgerow._utils.types import Array

try:
    from matplotlib.axes import Axes as Axes
    from matplotlib.dates import ConciseDateFormatter
    from matplotlib.lines import Line2D
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("hr.plot needs matplotlib. Install hedgerow's 'plot' extra.", name=error.name) from None

lazy from matplotlib import pyplot

REFERENCE_LINE_STYLE: Mapping[str, Any] = frozendict(color="0.55", linewidth=0.8, linestyle="--", zorder=1)
UNIT_LIMITS = (-0.01, 1.01)  # [0, 1], with a margin for the line width
ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"


def resolve_axes(ax: Axes | None, figure_size: tuple[float, float] = (6.4, 4.2)) -> Axes:
    """Return `ax`, or the axes of a new figure whose size is in inches."""
    if ax is None:
        _, ax = pyplot.subplots(figsize=figure_size, layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes; got {type(ax).__name__}.")
    return ax


def format_label(value: object, max_length: int = 40) -> str:
    """Truncate a user's text, and escape its dollar signs, which matplotlib would parse as mathtext."""
    label = "".join(character if character.isprintable() else " " for character in str(value))
    if len(label) > max_length:
        label = label[: max_length - 1] + ELLIPSIS
    return label.replace("$", r"\$")


def format_name(data: object, default: str) -> str:
    """Return the name of a series as a label, or `default` if it has none."""
    return format_label(getattr(data, "name", None) or default)


def format_percent(fraction: float) -> str:
    return f"{100 * fraction:g}%"


def draw_line_with_band(
    ax: Axes,
    x: ArrayLike,
    y: ArrayLike,
    *,
    low: ArrayLike,
    high: ArrayLike,
    label: str,
    is_step_function: bool = False,
    **line_style: Any,
) -> Line2D:
    """Draw a line in the next color of the cycle, and shade the band from `low` to `high` in that color."""
    (line,) = ax.plot(x, y, drawstyle="steps-post" if is_step_function else "default", label=label, **line_style)
    ax.fill_between(
        x, low, high, step="post" if is_step_function else None, color=line.get_color(), alpha=0.22, linewidth=0
    )
    return line


def draw_diagonal(ax: Axes) -> None:
    ax.plot([0, 1], [0, 1], **REFERENCE_LINE_STYLE)


def set_date_formatter(ax: Axes, x: Array) -> None:
    """Use concise tick labels on the x axis if `x` holds dates."""
    if x.dtype.kind == "M":
        formatter = ConciseDateFormatter(ax.xaxis.get_major_locator())  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(formatter)


def add_legend(ax: Axes, location: Literal["upper right", "lower right"] | None = None) -> None:
    """The handles are explicit, because matplotlib would omit a user's label that starts with an underscore."""
    handles = [artist for artist in (*ax.lines, *ax.collections, *ax.patches) if _is_legend_label(artist.get_label())]
    if handles:
        ax.legend(handles=handles, frameon=False, loc=location)


def _is_legend_label(label: object) -> bool:
    return label not in (None, "", "_nolegend_") and not str(label).startswith("_child")
