"""Plots of a model's predictions and their uncertainty, over one or two features."""

from typing import Literal

import numpy as np
from sklearn.base import BaseEstimator

from hedgerow._data.arrays import as_numbers
from hedgerow._estimator.meta_estimators import predict_interval
from hedgerow._utils.types import Array, SeedLike, TableLike, VectorLike
from hedgerow._utils.validation import check_confidence_level, check_integer, check_option
from hedgerow.plot._axes import (
    Axes,
    add_legend,
    draw_line_with_band,
    format_label,
    format_name,
    format_percent,
    resolve_axes,
    set_date_formatter,
)
from hedgerow.plot._outputs import predict_response, resolve_output, select_output
from hedgerow.plot._table import PlotTable

_ONE_SIGMA_LEVEL = 0.6826894921370859  # P(|Z| < 1) for a standard normal Z
_CURVE_RESOLUTION = 400
_MAX_SURFACE_RESOLUTION = 2000
_MAX_SURFACE_MARKERS = 5000
_STD_LABEL = "standard deviation"


def fit(
    model: BaseEstimator,
    X: TableLike,
    y: VectorLike | None = None,
    *,
    X_new: TableLike | None = None,
    confidence_level: float = 0.95,
    of: Literal["observation", "mean"] = "observation",
    n_paths: int = 0,
    output: int | None = None,
    rng: SeedLike = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the predictions of a regressor of one feature, with a band of pointwise intervals.

    Parameters
    ----------
    model : estimator
        A fitted regressor with `predict_interval`, or a pipeline, search or target transformer around one.
    X : table of shape (n_rows, 1) or (n_rows,)
        One column of numbers or dates.
    y : array-like of shape (n_rows,) or (n_rows, n_outputs), default=None
        The targets, which are drawn as points.
    X_new : table of shape (n_points, 1), default=None
        The points at which to predict. None is an even grid over the range of X.
    confidence_level : float, default=0.95
        The level of the intervals.
    of : {"observation", "mean"}, default="observation"
        Whether the intervals are for a new observation or for the mean.
    n_paths : int, default=0
        The number of a Gaussian process's posterior sample paths to draw.
    output : int, default=None
        The index of the output to show. It is required if there are several.
    rng : int, Generator, RandomState or SeedSequence, default=None
        The seed of the sample paths.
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
    >>> X = np.linspace(0, 10, 30)[:, None]
    >>> y = np.sin(X[:, 0]) + np.random.default_rng(0).normal(0, 0.2, 30)
    >>> model = hr.GaussianProcessRegressor(optimize="map").fit(X, y)
    >>> ax = hr.plot.fit(model, X, y, ax=Figure().subplots())
    >>> ax.lines[0].get_label()
    'prediction, with 95% band for an observation'
    """
    table = PlotTable(X)
    _check_continuous_columns(table, n_columns=1, function_name="fit")
    if X_new is None:
        X_new = table.create_grid_queries({0: table.create_grid(0, _CURVE_RESOLUTION)})
    if check_integer("n_paths", n_paths, 0) and not hasattr(model, "sample_y"):
        raise TypeError(f"{type(model).__name__} has no sample paths. Leave n_paths=0.")
    x = PlotTable(X_new).get_values(0)
    order = np.argsort(x)
    means = select_output(model.predict(X_new), output, ndim=1)
    intervals = predict_interval(model, X_new, check_confidence_level(confidence_level), of=of)
    low, high = select_output(intervals, output, ndim=2)[order].T

    ax = resolve_axes(ax)
    quantity = "the mean" if of == "mean" else "an observation"
    label = f"prediction, with {format_percent(confidence_level)} band for {quantity}"
    line = draw_line_with_band(ax, x[order], means[order], low=low, high=high, label=label, zorder=3)
    if n_paths:
        paths = select_output(model.sample_y(X_new, n_paths, random_state=rng, of="mean"), output, ndim=2)
        ax.plot(x[order], paths[order], color=line.get_color(), linewidth=0.6, alpha=0.6)
    if y is not None:
        targets = select_output(as_numbers(y, "y"), output, ndim=1)
        marker_size = _compute_marker_size(table.n_rows, total_area=2500, max_size=16)
        ax.scatter(table.get_values(0), targets, s=marker_size, c="0.2", linewidths=0, label="data")
    set_date_formatter(ax, table.get_values(0))
    ax.set(xlabel=format_label(table.names[0]), ylabel=format_name(y, default="y"))
    add_legend(ax)
    return ax


def surface(
    model: BaseEstimator,
    X: TableLike,
    *,
    show: Literal["mean", "std", "both"] = "mean",
    of: Literal["observation", "mean"] = "mean",
    resolution: int = 100,
    output: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot a model of two features as a heat map over the range of X, and mark the rows of X.

    Parameters
    ----------
    model : estimator
        A fitted regressor or classifier. Showing the standard deviation requires `predict_interval`.
    X : table of shape (n_rows, 2)
        Two columns of numbers or dates.
    show : {"mean", "std", "both"}, default="mean"
        "both" draws contours of the standard deviation over the mean. The standard deviation is half the width of the
        68% interval. A classifier's mean is the probability of a class.
    of : {"observation", "mean"}, default="mean"
        Whether the standard deviation is of a new observation or of the mean.
    resolution : int, default=100
        The number of grid points along each axis, from 2 to 2000.
    output : int, default=None
        The index of the output or class to show. It is required if there are several, except that a binary classifier
        defaults to its second class.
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
    >>> X = np.random.default_rng(0).uniform(size=(100, 2))
    >>> forest = hr.RandomForestRegressor(10, random_state=0).fit(X, X[:, 0] * X[:, 1])
    >>> ax = hr.plot.surface(forest, X, resolution=20, ax=Figure().subplots())
    >>> ax.collections[0].get_array().shape
    (20, 20)
    """
    table = PlotTable(X)
    _check_continuous_columns(table, n_columns=2, function_name="surface")
    check_option("show", show, ("mean", "std", "both"))
    resolution = check_integer("resolution", resolution, 2, _MAX_SURFACE_RESOLUTION)
    x_grid, y_grid = np.meshgrid(table.create_grid(0, resolution), table.create_grid(1, resolution))
    queries = table.create_grid_queries({0: x_grid.ravel(), 1: y_grid.ravel()})
    plotted_output = resolve_output(model, output)
    if show == "std":
        values = _predict_std(model, queries, of, plotted_output.position)
        colormap = "magma_r"
        colorbar_label = _STD_LABEL
    else:
        values = predict_response(model, queries, plotted_output.position)
        colormap = "viridis"
        colorbar_label = format_label(plotted_output.label)
    contour_values = _predict_std(model, queries, of, plotted_output.position) if show == "both" else None

    ax = resolve_axes(ax, figure_size=(6, 4.8))
    mesh = ax.pcolormesh(x_grid, y_grid, values.reshape(x_grid.shape), cmap=colormap, rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label=colorbar_label)
    if contour_values is not None:
        contour_values = contour_values.reshape(x_grid.shape)
        contours = ax.contour(x_grid, y_grid, contour_values, levels=4, colors="white", linewidths=0.7)
        ax.clabel(contours, fontsize=7)
        ax.set_title(f"Contours: {_STD_LABEL}", fontsize="medium")
    _draw_row_markers(ax, table)
    set_date_formatter(ax, table.get_values(0))
    ax.set(xlabel=format_label(table.names[0]), ylabel=format_label(table.names[1]))
    return ax


def _check_continuous_columns(table: PlotTable, n_columns: int, function_name: str) -> None:
    if len(table.names) != n_columns or any(map(table.is_categorical, range(n_columns))):
        raise ValueError(
            f"plot.{function_name} needs X to be {n_columns} column(s) of numbers or dates. Try "
            "plot.partial_dependence."
        )


def _predict_std(model: BaseEstimator, X: TableLike, of: str, output: int | None) -> Array:
    low, high = select_output(predict_interval(model, X, _ONE_SIGMA_LEVEL, of=of), output, ndim=2).T
    return np.asarray((high - low) / 2)


def _compute_marker_size(n_points: int, total_area: float, max_size: float) -> float:
    """Return an area in points squared, which shrinks as the markers become more numerous."""
    return float(np.clip(total_area / n_points, 2, max_size))


def _draw_row_markers(ax: Axes, table: PlotTable) -> None:
    stride = 1 + table.n_rows // _MAX_SURFACE_MARKERS
    ax.scatter(
        table.get_values(0)[::stride],
        table.get_values(1)[::stride],
        s=_compute_marker_size(table.n_rows, total_area=3000, max_size=14),
        c="white",
        edgecolors="black",
        linewidths=0.5,
    )
