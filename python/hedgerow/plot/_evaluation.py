"""Plots that evaluate predictions: ROC, precision-recall and calibration curves."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._metrics.curves import CurveResult, bootstrap_curve
from hedgerow._utils.types import SeedLike, TableLike, VectorLike
from hedgerow.plot._axes import (
    UNIT_LIMITS,
    Axes,
    add_legend,
    draw_diagonal,
    draw_line_with_band,
    format_label,
    resolve_axes,
)
lazy from hedgerow._evaluation.calibration import Calibration
lazy from hedgerow._evaluation.calibration import calibration as compute_calibration

_FIGURE_SIZE = (4.8, 4.6)
_DEFAULT_CONFIDENCE_LEVELS = np.arange(1, 20) / 20


def roc(
    y_true: VectorLike,
    y_score: VectorLike,
    *,
    pos_label: Hashable | None = None,
    sample_weight: VectorLike | None = None,
    groups: VectorLike | None = None,
    confidence_level: float = 0.95,
    label: str | None = None,
    rng: SeedLike = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot a ROC curve, with a bootstrap confidence interval at each false positive rate.

    The legend states the area under the curve and its interval.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true labels, of two classes.
    y_score : array-like of shape (n_rows,)
        The probability or score of the positive class.
    pos_label : label, default=None
        The positive class, as for `score_interval`.
    sample_weight : array-like of shape (n_rows,), default=None
        The weight of each row.
    groups : array-like of shape (n_rows,), default=None
        The cluster of each row. Entire clusters are resampled.
    confidence_level : float, default=0.95
        The level of the intervals.
    label : str, default=None
        A prefix for the curve's legend entry.
    rng : int, Generator, RandomState or SeedSequence, default=None
        The seed of the resamples.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None creates a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> from matplotlib.figure import Figure
    >>> y_true = np.arange(100) % 2
    >>> y_score = y_true + np.random.default_rng(0).normal(size=100)
    >>> ax = hr.plot.roc(y_true, y_score, rng=0, ax=Figure().subplots())
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('false positive rate', 'true positive rate')
    """
    curve = bootstrap_curve(
        "roc",
        y_true,
        y_score,
        pos_label=pos_label,
        sample_weight=sample_weight,
        groups=groups,
        confidence_level=confidence_level,
        rng=rng,
    )
    ax = _draw_curve(ax, curve, area_name="AUC", label=label)
    draw_diagonal(ax)
    ax.set(xlabel="false positive rate", ylabel="true positive rate")
    add_legend(ax, location="lower right")
    return ax


def precision_recall(
    y_true: VectorLike,
    y_score: VectorLike,
    *,
    pos_label: Hashable | None = None,
    sample_weight: VectorLike | None = None,
    groups: VectorLike | None = None,
    confidence_level: float = 0.95,
    label: str | None = None,
    rng: SeedLike = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot a precision-recall curve, with a bootstrap confidence interval at each recall.

    The legend states the average precision and its interval.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true labels, of two classes.
    y_score : array-like of shape (n_rows,)
        The probability or score of the positive class.
    pos_label : label, default=None
        The positive class, as for `score_interval`.
    sample_weight : array-like of shape (n_rows,), default=None
        The weight of each row.
    groups : array-like of shape (n_rows,), default=None
        The cluster of each row. Entire clusters are resampled.
    confidence_level : float, default=0.95
        The level of the intervals.
    label : str, default=None
        A prefix for the curve's legend entry.
    rng : int, Generator, RandomState or SeedSequence, default=None
        The seed of the resamples.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None creates a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> from matplotlib.figure import Figure
    >>> y_true = np.arange(100) % 2
    >>> y_score = y_true + np.random.default_rng(0).normal(size=100)
    >>> ax = hr.plot.precision_recall(y_true, y_score, rng=0, ax=Figure().subplots())
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('recall', 'precision')
    """
    curve = bootstrap_curve(
        "precision_recall",
        y_true,
        y_score,
        pos_label=pos_label,
        sample_weight=sample_weight,
        groups=groups,
        confidence_level=confidence_level,
        rng=rng,
    )
    ax = _draw_curve(ax, curve, area_name="AP", label=label)
    ax.set(xlabel="recall", ylabel="precision")
    add_legend(ax)
    return ax


def calibration(
    result: object,
    X: TableLike | None = None,
    y: VectorLike | None = None,
    *,
    confidence_levels: ArrayLike | None = None,
    sample_weight: VectorLike | None = None,
    groups: VectorLike | None = None,
    label: str | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Plot the coverage of a regressor's intervals against their confidence level, with a 95% interval at each level.

    Parameters
    ----------
    result : Calibration or estimator
        The result of `hr.calibration`, or a fitted model to pass to it. With a result, only `label` and `ax` apply.
    X : table of shape (n_rows, n_features), default=None
        Rows that the model was not fitted on. Required with a model.
    y : array-like of shape (n_rows,) or (n_rows, n_outputs), default=None
        The observed targets. Required with a model.
    confidence_levels : array-like, default=None
        The levels to check. None is 0.05, 0.10, ..., 0.95.
    sample_weight : array-like of shape (n_rows,), default=None
        The weight of each row.
    groups : array-like of shape (n_rows,), default=None
        The cluster of each row, as for `hr.calibration`.
    label : str, default=None
        The curve's legend entry.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None creates a new figure.
    **options
        Passed to the model's prediction method, as for `hr.calibration`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> from matplotlib.figure import Figure
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(size=(200, 1))
    >>> y = 3 * X[:, 0] + rng.normal(size=200)
    >>> model = hr.GaussianProcessRegressor(optimize="map").fit(X[:50], y[:50])
    >>> ax = hr.plot.calibration(model, X[50:], y[50:], ax=Figure().subplots())
    >>> len(ax.lines[0].get_xdata())
    19
    """
    if not isinstance(result, Calibration):
        if X is None or y is None:
            raise TypeError("plot.calibration takes the result of hr.calibration, or a model, X and y.")
        levels = _DEFAULT_CONFIDENCE_LEVELS if confidence_levels is None else confidence_levels
        result = compute_calibration(result, X, y, levels, sample_weight=sample_weight, groups=groups, **options)
    ax = resolve_axes(ax, _FIGURE_SIZE)
    _draw_coverage_curves(ax, result, format_label(label or ""))
    draw_diagonal(ax)
    ax.set(xlabel="confidence level", ylabel="coverage", xlim=(0, 1), ylim=(0, 1), aspect="equal")
    add_legend(ax, location="lower right")
    return ax


def _draw_curve(ax: Axes | None, curve: CurveResult, area_name: str, label: str | None) -> Axes:
    ax = resolve_axes(ax, _FIGURE_SIZE)
    area_low, area_high = curve.area.confidence_interval
    legend_label = f"{area_name} {curve.area.estimate:.3f} ({area_low:.3f} to {area_high:.3f})"
    if label is not None:
        legend_label = f"{format_label(label)}: {legend_label}"
    low, high = curve.heights.confidence_interval
    draw_line_with_band(ax, curve.rates, curve.heights.estimate, low=low, high=high, label=legend_label)
    ax.set(xlim=UNIT_LIMITS, ylim=UNIT_LIMITS, aspect="equal")
    return ax


def _draw_coverage_curves(ax: Axes, result: Calibration, label: str) -> None:
    """Draw one curve for each output."""
    order = np.argsort(result.levels)
    coverage = np.atleast_2d(result.coverage)
    low = np.atleast_2d(result.coverage_interval.low)
    high = np.atleast_2d(result.coverage_interval.high)
    n_outputs = len(coverage)
    for output in range(n_outputs):
        legend_label = f"{label} output {output}" if n_outputs > 1 else label
        draw_line_with_band(
            ax,
            result.levels[order],
            coverage[output, order],
            low=low[output, order],
            high=high[output, order],
            label=legend_label.strip(),
            marker="o",
            markersize=3,
        )
