"""Plots that rank a model's features."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata
from sklearn.base import BaseEstimator

from hedgerow._bootstrap.intervals import STANDARD_NORMAL
from hedgerow._data.arrays import find_missing
from hedgerow._utils.types import FloatArray, IntArray, SeedLike, TableLike
from hedgerow._utils.validation import check_confidence_level, check_integer
from hedgerow.plot._axes import REFERENCE_LINE_STYLE, Axes, format_label, format_percent, resolve_axes
from hedgerow.plot._outputs import resolve_output, select_output
from hedgerow.plot._table import PlotTable
lazy from hedgerow._inspection.results import Importance

# The layout of the beeswarm plot.
_N_SWARM_BINS = 120  # across the range of all Shapley values
_SWARM_HEIGHT = 0.8  # of the fullest bin, where features are 1 apart
_MIN_FULL_BIN_COUNT = 10  # fewer points than this do not fill that height


def importance(result: Importance, *, top: int = 20, confidence_level: float = 0.95, ax: Axes | None = None) -> Axes:
    """Plot the largest feature importances as bars, with error bars.

    Parameters
    ----------
    result : Importance
        The result of `hr.importance`.
    top : int, default=20
        The maximum number of features to show.
    confidence_level : float, default=0.95
        The level of the error bars, which are normal intervals from the standard errors.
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
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 2] + X[:, 0]
    >>> forest = hr.RandomForestRegressor(20, random_state=0).fit(X, y)
    >>> ax = hr.plot.importance(hr.importance(forest, X, y, rng=0), top=2, ax=Figure().subplots())
    >>> len(ax.patches)
    2
    """
    if not hasattr(result, "out_of_bag"):
        raise TypeError(f"plot.importance takes the result of hr.importance; got {type(result).__name__}.")
    critical_value = STANDARD_NORMAL.inv_cdf(0.5 + check_confidence_level(confidence_level) / 2)
    ranking = _rank_features(result.mean, top)
    ax = _prepare_ranking_axes(ax, [result.names[feature] for feature in ranking])
    half_widths = critical_value * result.standard_error[ranking]
    ax.barh(range(len(ranking)), result.mean[ranking], height=0.65, xerr=half_widths, alpha=0.7, capsize=2)
    ax.set_xlabel(f"importance ({format_label(result.metric)}), with {format_percent(confidence_level)} intervals")
    return ax


def shap_summary(
    forest: BaseEstimator,
    X: TableLike,
    *,
    top: int = 15,
    output: int | None = None,
    max_rows: int = 1000,
    rng: SeedLike = 0,
    ax: Axes | None = None,
) -> Axes:
    """Plot each row's Shapley value for each feature, as a beeswarm.

    Features are ordered by mean absolute Shapley value. Points are colored by the rank of the feature's value, and
    are gray for categories and missing values.

    Parameters
    ----------
    forest : estimator
        A fitted hedgerow forest with `shap_values`.
    X : table of shape (n_rows, n_features)
        The rows to explain.
    top : int, default=15
        The maximum number of features to show.
    output : int, default=None
        The index of the output or class to show. It is required if there are several, except that a binary classifier
        defaults to its second class.
    max_rows : int, default=1000
        If X has more rows, a random sample of this size is shown.
    rng : int, Generator, RandomState or SeedSequence, default=0
        The seed of that sample.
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
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> forest = hr.RandomForestRegressor(10, random_state=0).fit(X, 3 * X[:, 2] + X[:, 0])
    >>> ax = hr.plot.shap_summary(forest, X, top=2, ax=Figure().subplots())
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['x[2]', 'x[0]']
    """
    if not hasattr(forest, "shap_values"):
        raise TypeError(f"plot.shap_summary takes one of hedgerow's forests; got {type(forest).__name__}.")
    full_table = PlotTable(X)
    X_sample = full_table.take_rows(full_table.sample_rows(max_rows, rng))
    table = PlotTable(X_sample)
    plotted_output = resolve_output(forest, output)
    shap_values = np.asarray(forest.shap_values(X_sample))
    if shap_values.ndim != 2:
        shap_values = select_output(shap_values.swapaxes(1, 2), plotted_output.position, ndim=2)

    feature_names = list(forest._schema.names or table.names)
    ranking = _rank_features(np.abs(shap_values).mean(axis=0), top)
    ax = _prepare_ranking_axes(ax, [feature_names[feature] for feature in ranking])
    column_names = list(map(str, table.names))
    shap_range = np.ptp(shap_values) or 1
    for position, feature in enumerate(ranking.tolist()):
        # X may order its columns differently from the training table.
        name = feature_names[feature]
        column = column_names.index(name) if name in column_names else feature
        points = ax.scatter(
            shap_values[:, feature],
            position + _compute_swarm_offsets(shap_values[:, feature], shap_range),
            s=7,
            c=_compute_relative_ranks(table, column),
            cmap="coolwarm",
            vmin=0,
            vmax=1,
            linewidths=0,
            plotnonfinite=True,
        )
        points.set_cmap(points.get_cmap().with_extremes(bad="0.45"))
    colorbar = ax.figure.colorbar(points, ax=ax, label="value of the column", aspect=30)
    colorbar.set_ticks([0, 1], labels=["low", "high"])
    ax.set_xlabel(f"Shapley value: effect on {format_label(plotted_output.label)}")
    return ax


def _rank_features(importances: FloatArray, top: int) -> IntArray:
    """Return the indices of the `top` largest importances, in descending order."""
    return np.argsort(-importances, kind="stable")[: check_integer("top", top, 1)]


def _prepare_ranking_axes(ax: Axes | None, names: Sequence[object]) -> Axes:
    """Label the positions 0, 1, ... of the y axis from the top down."""
    ax = resolve_axes(ax, figure_size=(6.4, 1.2 + 0.3 * len(names)))
    ax.set_yticks(range(len(names)), [format_label(name) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.axvline(0, **REFERENCE_LINE_STYLE)
    ax.locator_params(axis="x", nbins=5)
    return ax


def _compute_relative_ranks(table: PlotTable, column: int) -> FloatArray:
    """Return ranks scaled to (0, 1), with NaN for missing values and for categories other than booleans."""
    values = table.get_values(column)
    ranks = np.full(table.n_rows, np.nan)
    if not table.is_categorical(column) or isinstance(values[0], bool | np.bool_):
        is_present = ~find_missing(values)
        ranks[is_present] = (rankdata(values[is_present].astype(np.float64)) - 0.5) / is_present.sum()
    return ranks


def _compute_swarm_offsets(values: FloatArray, value_range: float) -> FloatArray:
    """Return vertical offsets proportional to 0, -1, 1, -2, 2, ... for the points within each narrow bin."""
    bins = np.floor((values - values.min()) / value_range * _N_SWARM_BINS).astype(np.intp)
    order = np.argsort(bins, kind="stable")
    bin_counts = np.bincount(bins)
    bin_starts = bin_counts.cumsum() - bin_counts
    ranks_in_bin = np.empty(len(values))
    ranks_in_bin[order] = np.arange(len(values)) - bin_starts[bins[order]]
    steps = np.ceil(ranks_in_bin / 2) * (-1) ** ranks_in_bin
    return np.asarray(steps * _SWARM_HEIGHT / max(int(bin_counts.max()), _MIN_FULL_BIN_COUNT))
