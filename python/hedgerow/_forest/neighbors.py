"""Forest weights and proximities: sparse matrices of the rows that fall in the same leaves."""

import numpy as np
from scipy.sparse import csr_matrix

from hedgerow import _core
from hedgerow._data import Table
from hedgerow._data.feature_matrix import take_rows
from hedgerow._estimator.base import Estimator
from hedgerow._forest.fitted import FittedForest
from hedgerow._forest.tree_ensemble import BaseTreeEnsemble
from hedgerow._utils.resources import check_memory, resolve_thread_count
from hedgerow._utils.types import FloatArray, TableLike
from hedgerow._utils.validation import check_integer

# If a matrix could have more entries than this, its size is first estimated from a sample of its rows.
_MAX_UNCHECKED_ENTRIES = 10**7
_SIZE_ESTIMATE_ROWS = 32
# A float64 value and an int32 index, in both the core's buffer and the result.
_BYTES_PER_ENTRY = 24


class ForestWeightsMixin(BaseTreeEnsemble):
    def weights(self, X: TableLike, top_k: int | None = None) -> csr_matrix:
        """Compute the weight of each training row in each prediction.

        The weights of a query sum to 1, and `weights(X) @ y` is the prediction whenever the leaves predict means.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_columns)
            The queries.
        top_k : int or None, default=None
            If set, only this many of the largest weights of each query are returned. They are not renormalized.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_rows, n_training_rows)
            The weights.

        Raises
        ------
        MemoryError
            If the matrix would not fit in memory.

        References
        ----------
        Meinshausen, N. (2006). Quantile regression forests.
        """
        forest = self._get_forest_with_rows()
        n_threads = resolve_thread_count(self.n_jobs)
        queries = self._read_queries(X)
        return _compute_neighbor_matrix(
            forest.get_forest_weights(n_threads), queries, n_neighbors=len(forest.y), top_k=top_k, n_threads=n_threads
        )


class ProximityMixin(Estimator):
    n_jobs: int | None
    _fitted: FittedForest

    def proximity(self, X: TableLike, Y: TableLike = None, top_k: int | None = None) -> csr_matrix:
        """Compute the fraction of trees in which a row of X and a row of Y fall in the same leaf.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_columns)
            The rows of the result. A sparse matrix is accepted if `fit` accepts one.
        Y : array-like or data frame of shape (n_other_rows, n_columns), default=None
            The columns of the result. None means X.
        top_k : int or None, default=None
            If set, only this many of the largest proximities of each row are returned. If Y is None, they include the
            row itself.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_rows, n_other_rows)
            The proximities.

        Raises
        ------
        MemoryError
            If the matrix would not fit in memory.
        """
        queries = self._read_queries(X)
        n_threads = resolve_thread_count(self.n_jobs)
        references = queries if Y is None else self._read_queries(Y, "Y")
        index = _core.Proximities(self._fitted.trees, references.features, n_threads)
        return _compute_neighbor_matrix(
            index, queries, n_neighbors=references.n_rows, top_k=top_k, n_threads=n_threads, is_square=Y is None
        )


def compute_weighted_quantiles(forest: FittedForest, queries: Table, levels: FloatArray, n_threads: int) -> FloatArray:
    """Return the quantiles of the training y under each query's forest weights, with shape (rows, outputs, levels).

    A quantile is the smallest y whose cumulative weight is at least the level.
    """
    forest_weights = forest.get_forest_weights(n_threads)
    order = np.argsort(levels)
    quantiles = np.empty((queries.n_rows, forest.y.shape[1], len(levels)))
    for output, y in enumerate(forest.y.T):
        quantiles[:, output, order] = forest_weights.compute_quantiles(queries.features, y, levels[order], n_threads)
    return quantiles


def _compute_neighbor_matrix(
    index: _core.ForestWeights | _core.Proximities,
    queries: Table,
    *,
    n_neighbors: int,
    top_k: int | None,
    n_threads: int,
    is_square: bool = False,
) -> csr_matrix:
    """Return shape (queries.n_rows, n_neighbors). If `is_square`, the queries are the indexed rows."""
    max_row_length = n_neighbors if top_k is None else min(check_integer("top_k", top_k, 1), n_neighbors)
    if queries.n_rows * max_row_length > _MAX_UNCHECKED_ENTRIES:
        sample_rows = np.linspace(0, queries.n_rows - 1, _SIZE_ESTIMATE_ROWS).astype(np.intp)
        sample = take_rows(queries.features, sample_rows)
        _, _, sample_lengths = index.compute_matrix(sample, max_row_length, is_square=False, n_threads=n_threads)
        n_entries = sample_lengths.mean() * queries.n_rows
        hint = "Pass top_k, or a smaller one, to return only each row's nearest neighbors."
        check_memory(_BYTES_PER_ENTRY * n_entries, f"A matrix of about {n_entries:,.0f} entries", hint)
    values, indices, row_lengths = index.compute_matrix(queries.features, max_row_length, is_square, n_threads)
    indptr = np.concatenate([[0], np.cumsum(row_lengths)])
    return csr_matrix((values, indices, indptr), shape=(queries.n_rows, n_neighbors))
