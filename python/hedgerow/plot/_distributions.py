"""Plots of a bootstrap distribution and of a sample's distribution function."""

from typing import Any

import numpy as np

from hedgerow import stats
from hedgerow._bootstrap.api import bootstrap
from hedgerow._bootstrap.result import BootstrapResult
from hedgerow._data.vectors import read_finite_vector
from hedgerow._resampling.scheme import Scheme
from hedgerow._utils.types import FloatArray, SeedLike, VectorLike
from hedgerow._utils.validation import check_integer
from hedgerow.plot._axes import (
    UNIT_LIMITS,
    Axes,
    add_legend,
    draw_line_with_band,
    format_label,
    format_name,
    format_percent,
    resolve_axes,
)
lazy from hedgerow._regression.result import RegressionResult

_MAX_HISTOGRAM_BINS = 50
_CONSTANT_BIN_WIDTH = 0.01  # relative to the estimate, if all replicates are equal
_MAX_ECDF_STEPS = 400


def distribution(
    result: BootstrapResult | RegressionResult, entry: int | str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot a histogram of a bootstrap distribution, with the estimate and the confidence interval.

    Parameters
    ----------
    result : BootstrapResult or RegressionResult
        The result of `bootstrap`, `score_interval`, `compare_scores` or `bootstrap_regression`.
    entry : int or str, default=None
        The name or index of the statistic's entry to show. It is required if there are several.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None creates a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import hedgerow as hr
    >>> from matplotlib.figure import Figure
    >>> result = hr.bootstrap([3, 1, 4, 1, 5, 9, 2, 6, 5, 3], "mean", rng=0)
    >>> ax = hr.plot.distribution(result, ax=Figure().subplots())
    >>> ax.lines[0].get_label()
    'estimate 3.9'
    """
    if not hasattr(result, "bootstrap_distribution"):
        raise TypeError(f"plot.distribution takes the result of a bootstrap; got {type(result).__name__}.")
    names = list(result._get_output_names() if isinstance(result, BootstrapResult) else result.names)
    index = _find_entry(names, entry)
    replicates = result.bootstrap_distribution.reshape(len(names), -1)[index]
    estimate = np.ravel(result.estimate)[index]
    low = np.ravel(result.confidence_interval.low)[index]
    high = np.ravel(result.confidence_interval.high)[index]
    fractions, bin_edges = _compute_histogram(replicates, getattr(result, "probabilities", None), estimate)
    max_fraction = fractions.max()

    ax = resolve_axes(ax)
    histogram = ax.stairs(fractions, bin_edges, fill=True, alpha=0.45)
    ax.axvline(estimate, ymax=0.84, color="0.15", label=f"estimate {estimate:.4g}")
    # The interval is drawn below the histogram. An infinite bound extends to its edge.
    ax.plot(
        np.where(np.isfinite([low, high]), [low, high], bin_edges[[0, -1]]),
        np.full(2, -0.04 * max_fraction),
        "|-",
        color=histogram.get_facecolor()[:3],
        linewidth=2,
        markersize=10,
        markeredgewidth=2,
        label=f"{format_percent(result.confidence_level)} interval, {low:.4g} to {high:.4g}",
    )
    ax.set(
        xlabel=format_label(names[index] or "statistic"),
        ylabel="fraction of resamples",
        ylim=(-0.09 * max_fraction, 1.25 * max_fraction),
    )
    add_legend(ax, location="upper right")
    return ax


def ecdf(
    data: VectorLike,
    *,
    scheme: Scheme | None = None,
    n_resamples: int = 999,
    confidence_level: float = 0.95,
    nan_policy: str = "raise",
    rng: SeedLike = None,
    label: str | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Plot a sample's empirical distribution function, with a simultaneous bootstrap confidence band.

    Parameters
    ----------
    data : array-like of shape (n_rows,)
        The sample.
    scheme : Scheme, default=None
        The resampling scheme, as for `bootstrap`.
    n_resamples : int, default=999
        The number of bootstrap resamples.
    confidence_level : float, default=0.95
        The probability that the band covers the entire distribution function.
    nan_policy : {"raise", "omit"}, default="raise"
        Whether missing values are an error or are dropped.
    rng : int, Generator, RandomState or SeedSequence, default=None
        The seed of the resamples.
    label : str, default=None
        The curve's legend entry. None states the level of the band.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None creates a new figure.
    **options
        Other arguments of `bootstrap`, such as `n_jobs`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import hedgerow as hr
    >>> from matplotlib.figure import Figure
    >>> ax = hr.plot.ecdf([1, 2, 2, 3, 4] * 10, rng=0, ax=Figure().subplots())
    >>> ax.lines[0].get_ydata().round(2)
    array([0.2, 0.6, 0.8, 1. ])
    """
    values = np.asarray(data, dtype=np.float64) if nan_policy == "omit" else read_finite_vector(data, "data")
    points = _select_ecdf_points(values)
    result = bootstrap(
        data,
        stats.ecdf(points),
        scheme=scheme,
        n_resamples=n_resamples,
        confidence_level=confidence_level,
        nan_policy=nan_policy,
        rng=rng,
        **options,
    )
    ax = resolve_axes(ax)
    low, high = result.band()
    legend_label = f"with {format_percent(result.confidence_level)} band" if label is None else format_label(label)
    draw_line_with_band(ax, points, result.estimate, low=low, high=high, label=legend_label, is_step_function=True)
    ax.set(xlabel=format_name(data, default="value"), ylabel="cumulative probability", ylim=UNIT_LIMITS)
    add_legend(ax, location="lower right")
    return ax


def _find_entry(names: list[str], entry: int | str | None) -> int:
    if entry is None and len(names) > 1:
        raise ValueError(f"The result has {len(names)} entries. Choose one by name or index, with entry=.")
    if entry in names:
        return names.index(entry)
    return check_integer("entry, unless a name,", entry or 0, 0, len(names) - 1)


def _compute_histogram(
    replicates: FloatArray, probabilities: FloatArray | None, estimate: float
) -> tuple[FloatArray, FloatArray]:
    """Return the fraction of the finite replicates in each bin, and the bin edges."""
    is_finite = np.isfinite(replicates)
    bin_edges = _compute_bin_edges(np.unique(replicates[is_finite]), estimate)
    weights = None if probabilities is None else probabilities[is_finite]
    counts, _ = np.histogram(replicates[is_finite], bin_edges, weights=weights)
    return counts / counts.sum(), bin_edges


def _compute_bin_edges(distinct_values: FloatArray, estimate: float) -> FloatArray:
    """The bin width is a multiple of the values' spacing. Otherwise a discrete statistic's bars would alternate."""
    if len(distinct_values) > 1:
        spacing = float(np.median(np.diff(distinct_values)))
    else:
        spacing = _CONSTANT_BIN_WIDTH * max(abs(estimate), 1)
    value_range = np.ptp(distinct_values)
    bin_width = spacing * np.ceil((value_range or spacing) / _MAX_HISTOGRAM_BINS / spacing)
    n_bins = int((value_range + spacing / 2) / bin_width) + 1
    return np.asarray(distinct_values[0] - spacing / 2 + bin_width * np.arange(n_bins + 1))


def _select_ecdf_points(values: FloatArray) -> FloatArray:
    """Return distinct order statistics of the finite values, at evenly spaced ranks."""
    sorted_values = np.sort(values[np.isfinite(values)])
    n_values = len(sorted_values)
    ranks = np.linspace(0, n_values - 1, min(n_values, _MAX_ECDF_STEPS)).astype(np.intp)
    return np.unique(sorted_values[ranks])
