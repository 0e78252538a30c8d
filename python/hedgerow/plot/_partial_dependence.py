"""The partial dependence plot."""

import numpy as np
from sklearn.base import BaseEstimator

from hedgerow._utils.types import Array, SeedLike, TableLike
from hedgerow._utils.validation import check_integer
from hedgerow.plot._axes import Axes, add_legend, format_label, resolve_axes, set_date_formatter
from hedgerow.plot._outputs import predict_response, resolve_output
from hedgerow.plot._table import PlotTable

_MAX_CATEGORIES = 20
_MAX_GRID_SIZE = 50


def partial_dependence(
    model: BaseEstimator,
    X: TableLike,
    column: int | str,
    *,
    output: int | None = None,
    n_curves: int = 30,
    max_rows: int = 500,
    rng: SeedLike = 0,
    ax: Axes | None = None,
) -> Axes:
    """Plot a model's mean prediction as one column is set to each value of a grid.

    Parameters
    ----------
    model : estimator
        Any fitted regressor or classifier. A classifier's probability is shown, or else its decision function.
    X : table of shape (n_rows, n_features)
        The rows to average over.
    column : int or str
        The name or index of the column to vary. It may hold numbers, dates or categories. Only the 20 most frequent
        categories are shown.
    output : int, default=None
        The index of the output or class to show. It is required if there are several, except that a binary classifier
        defaults to its second class.
    n_curves : int, default=30
        The number of single rows whose individual conditional expectation curves are also drawn.
    max_rows : int, default=500
        If X has more rows, a random sample of this size is used.
    rng : int, Generator, RandomState or SeedSequence, default=0
        The seed of that sample.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None creates a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    References
    ----------
    Friedman, J. H. (2001). Greedy function approximation: a gradient boosting machine.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> from matplotlib.figure import Figure
    >>> X = np.random.default_rng(0).integers(3, size=(100, 2))
    >>> forest = hr.RandomForestRegressor(10, random_state=0).fit(X, 10.0 * X[:, 0])
    >>> ax = hr.plot.partial_dependence(forest, X, 0, n_curves=0, ax=Figure().subplots())
    >>> ax.lines[0].get_ydata().round()
    array([ 0., 10., 20.])
    """
    table = PlotTable(X)
    column_index = table.find_column(column, "column")
    rows = table.sample_rows(max_rows, rng)
    is_categorical = table.is_categorical(column_index)
    grid = table.create_grid(column_index, _MAX_CATEGORIES if is_categorical else _MAX_GRID_SIZE, in_distribution=True)
    queries = table.create_queries(rows.repeat(len(grid)), {column_index: np.tile(grid, len(rows))})
    plotted_output = resolve_output(model, output)
    curves = predict_response(model, queries, plotted_output.position).reshape(len(rows), -1)

    ax = resolve_axes(ax)
    x = np.arange(len(grid)) if is_categorical else grid
    n_curves = min(check_integer("n_curves", n_curves, 0), len(rows))
    if n_curves:
        curve_indices = np.linspace(0, len(rows) - 1, n_curves).astype(np.intp)
        ax.plot(x, curves[curve_indices].T, color="0.75", linewidth=0.5)
    ax.plot(x, curves.mean(axis=0), "o" if is_categorical else "-", linewidth=2.5, label="mean over rows")
    if is_categorical:
        ax.set_xticks(x, [format_label(label, max_length=20) for label in grid], rotation=30, ha="right")
    else:
        _draw_rug(ax, table.get_values(column_index)[rows], grid)
    set_date_formatter(ax, grid)
    ax.set(xlabel=format_label(table.names[column_index]), ylabel=format_label(plotted_output.label))
    add_legend(ax)
    return ax


def _draw_rug(ax: Axes, values: Array, grid: Array) -> None:
    """Mark the `values` within the range of `grid` on the x axis."""
    values = values[(values >= grid[0]) & (values <= grid[-1])]
    ax.plot(values, np.zeros(len(values)), "|", color="0.3", alpha=0.3, transform=ax.get_xaxis_transform())
