"""The proximity plot of a forest."""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.base import BaseEstimator

from hedgerow._data.classes import encode_labels
from hedgerow._data.vectors import read_label_vector
from hedgerow._utils.types import Array, FloatArray, SeedLike, TableLike, VectorLike
from hedgerow.plot._axes import Axes, add_legend, format_label, format_name, resolve_axes
from hedgerow.plot._table import PlotTable

_MIN_ROWS = 4
_MAX_LEGEND_ENTRIES = 10  # the length of matplotlib's default color cycle
_MARKER_SIZE = 12


def proximity(
    forest: BaseEstimator,
    X: TableLike,
    labels: VectorLike | None = None,
    *,
    max_rows: int = 3000,
    rng: SeedLike = 0,
    ax: Axes | None = None,
) -> Axes:
    """Plot rows in two dimensions, so that rows that are often in the same leaf are close.

    The coordinates come from classical multidimensional scaling of the forest's proximity matrix.

    Parameters
    ----------
    forest : estimator
        A fitted hedgerow forest with `proximity`.
    X : table of shape (n_rows, n_features)
        At least 4 rows.
    labels : array-like of shape (n_rows,), default=None
        Values that color the points. Up to 10 distinct values have a legend, and more numbers have a colorbar.
    max_rows : int, default=3000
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
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> forest = hr.RandomForestClassifier(20, random_state=0).fit(X, y)
    >>> ax = hr.plot.proximity(forest, X, y, ax=Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['0', '1', '2']
    """
    table = PlotTable(X)
    rows = table.sample_rows(max_rows, rng)
    if len(rows) < _MIN_ROWS:
        raise ValueError(f"plot.proximity needs at least {_MIN_ROWS} rows of X; got {len(rows)}.")
    coordinates = _compute_classical_scaling(forest.proximity(table.take_rows(rows)))
    ax = resolve_axes(ax, figure_size=(5.6, 4.6))
    if labels is None:
        ax.scatter(coordinates[0], coordinates[1], s=_MARKER_SIZE, linewidths=0, label="")
        add_legend(ax)
    else:
        row_labels = read_label_vector(labels, "labels", table.n_rows)[rows]
        _draw_labeled_points(ax, coordinates, row_labels, colorbar_label=format_name(labels, default=""))
    ax.set(xlabel="first coordinate", ylabel="second coordinate")
    return ax


def _compute_classical_scaling(proximities: csr_matrix) -> FloatArray:
    """Return the two leading coordinates, with shape (2, n_rows)."""

    def multiply_centered(vector: FloatArray) -> FloatArray:
        # Adding the identity keeps the operator nonzero when all rows are in the same leaves.
        product = proximities @ (vector - vector.mean())
        return np.asarray(product - product.mean() + vector)

    operator = LinearOperator(proximities.shape, multiply_centered, dtype=np.float64)
    initial_vector = np.random.default_rng(0).normal(size=proximities.shape[0])
    shifted_eigenvalues, eigenvectors = eigsh(operator, k=2, v0=initial_vector, which="LA")
    coordinates = eigenvectors * np.sqrt(np.maximum(shifted_eigenvalues - 1, 0) / 2)
    return np.asarray(coordinates.T[::-1])  # eigsh returns the eigenvalues in ascending order


def _draw_labeled_points(ax: Axes, coordinates: FloatArray, labels: Array, colorbar_label: str) -> None:
    x, y = coordinates
    distinct_labels, codes = encode_labels(labels, "labels")
    if len(distinct_labels) <= _MAX_LEGEND_ENTRIES:
        for code, label in enumerate(distinct_labels.tolist()):
            has_label = codes == code
            ax.scatter(x[has_label], y[has_label], s=_MARKER_SIZE, linewidths=0, label=format_label(label))
        add_legend(ax)
    elif labels.dtype.kind in "iuf":
        points = ax.scatter(x, y, s=_MARKER_SIZE, c=labels, cmap="viridis", linewidths=0)
        ax.figure.colorbar(points, ax=ax, label=colorbar_label)
    else:
        ax.scatter(x, y, s=_MARKER_SIZE, c=codes, cmap="turbo", linewidths=0)
