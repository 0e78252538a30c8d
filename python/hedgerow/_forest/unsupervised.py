"""A forest without targets, which classifies real rows against rows with independently permuted columns."""

from typing import Self, overload

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import ndtri
from sklearn.utils import Tags

from hedgerow._data import Table, read_table
from hedgerow._data.feature_matrix import get_columns
from hedgerow._data.imputation import find_missing_masks
from hedgerow._forest.builder import fit_forest
from hedgerow._forest.fitted import FittedForest
from hedgerow._forest.marginal import Marginal
from hedgerow._forest.neighbors import ProximityMixin
from hedgerow._forest.parameters import CategoricalFeatures, ColumnCount, ForestParameters
from hedgerow._forest.row_matching import hash_leaves, match_hashes
from hedgerow._forest.targets import read_classification_targets
from hedgerow._utils.random import create_seed
from hedgerow._utils.resources import check_memory, resolve_thread_count
from hedgerow._utils.types import FloatArray, SeedLike, TableLike
from hedgerow._utils.validation import check_integer

# Heuristics. By default a node is split only if it has 20 rows, so that a few outliers do not get a leaf to
# themselves. On a small table the limit is a fifth of the rows.
_DEFAULT_MIN_SAMPLES_SPLIT = 20
_MIN_NODES_PER_TABLE = 5
# The standard deviation of a surprisal is estimated from this quantile, as if its upper tail were normal.
_SCALE_QUANTILE = 0.9
# In nats. It prevents huge scores on a table with almost no variation.
_MIN_SURPRISAL_STD = 0.5
# The probability of the synthetic class is clipped to this range, so that its log odds are finite.
_MIN_PROBABILITY = 0.01
_MAX_PROBABILITY = 0.99
# The row of `_compute_surprisals` that has the maximum over the columns.
_MAX_MARGINAL_INDEX = 1


class UnsupervisedForest(ProximityMixin):
    """Dissimilarities and outlier scores for any table, without scaling, encoding or imputation.

    Extremely randomized trees classify the training rows against a synthetic copy in which each column is permuted
    independently. Two rows are similar if they often fall in the same leaf.

    Parameters
    ----------
    n_estimators : int, default=200
        The number of trees.
    max_depth : int or None, default=None
        The maximum depth of a tree. None is unlimited.
    min_samples_split : int, float or None, default=None
        The minimum number of distinct rows, real and synthetic, in a node that is split. A float is a fraction of the
        rows. None is 20, or a fifth of the training rows if that is smaller.
    min_samples_leaf : int or float, default=1
        The minimum number of distinct rows in a leaf. A float is a fraction of the rows.
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        The number of candidate columns at each node. A float is a fraction of the columns, and None is all.
    categorical_features : "from_dtype", list or None, default="from_dtype"
        The columns whose values are unordered labels: string and categorical columns by default, or those listed by
        name, index or boolean mask.
    n_jobs : int or None, default=None
        The number of threads. None uses every core. Results do not depend on it.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
        The source of randomness. None uses NumPy's global generator.
    verbose : int, default=0
        A positive value shows a progress bar.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns in the training data.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if the training data had them.

    References
    ----------
    Shi, T. and Horvath, S. (2006). Unsupervised learning with random forest predictors.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> forest = hr.UnsupervisedForest(50, random_state=0).fit(X)
    >>> forest.outlier_score([[0, 0, 0], [0, 0, 20]]) > 3
    array([False,  True])
    >>> forest.dissimilarity(X[:4]).shape
    (4, 4)
    """

    n_estimators: int
    max_depth: int | None
    min_samples_split: float | None
    min_samples_leaf: float
    max_features: ColumnCount
    categorical_features: CategoricalFeatures
    verbose: int
    _marginals: list[Marginal]
    _score_scales: FloatArray  # (2, 3): the center and the standard deviation of each surprisal in training

    def __init__(
        self,
        n_estimators: int = 200,
        *,
        max_depth: int | None = None,
        min_samples_split: float | None = None,
        min_samples_leaf: float = 1,
        max_features: ColumnCount = "sqrt",
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
        random_state: SeedLike = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: TableLike, y: object = None) -> Self:
        """Fit the trees and the marginal distribution of each column.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_columns)
            The training data. It may include missing values, strings and dates.
        y : None, default=None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        table = read_table(X, categorical=self.categorical_features, for_trees=True, sparse=False)
        n_threads = resolve_thread_count(self.n_jobs)
        forest = self._fit_discriminator(table, n_threads)
        marginals = [
            Marginal.from_column(column, is_categorical=bool(table.schema.get_encoding(index).categories))
            for index, column in enumerate(get_columns(table.features))
        ]
        surprisals = _compute_surprisals(forest, marginals, X, table, n_threads)
        score_scales = _estimate_score_scales(surprisals)
        self._set_fitted_state(table, _fitted=forest, _marginals=marginals, _score_scales=score_scales)
        return self

    def _fit_discriminator(self, table: Table, n_threads: int) -> FittedForest:
        """Fit a classifier to the real rows (class 0) followed by as many synthetic rows (class 1)."""
        rng = np.random.default_rng(self._create_seed())
        columns = tuple(np.concatenate([column, rng.permutation(column)]) for column in get_columns(table.features))
        combined = Table(columns, 2 * table.n_rows, table.schema)
        is_synthetic = np.arange(combined.n_rows) >= table.n_rows
        targets, _ = read_classification_targets(is_synthetic, combined.n_rows)
        min_samples_split = self.min_samples_split
        if min_samples_split is None:
            min_samples_split = max(2, min(table.n_rows // _MIN_NODES_PER_TABLE, _DEFAULT_MIN_SAMPLES_SPLIT))
        parameters = ForestParameters(
            seed=create_seed("random_state", rng),
            n_threads=n_threads,
            n_estimators=self.n_estimators,
            random_thresholds=True,
            max_depth=self.max_depth,
            min_samples_split=min_samples_split,
            min_samples_leaf=self.min_samples_leaf,
            max_features=self.max_features,
            verbose=self.verbose,
        )
        return fit_forest(combined, targets, parameters).forest

    @overload
    def dissimilarity(self, X: TableLike, Y: TableLike = None, top_k: None = None) -> FloatArray: ...
    @overload
    def dissimilarity(self, X: TableLike, Y: TableLike = None, top_k: int = ...) -> csr_matrix: ...
    def dissimilarity(self, X: TableLike, Y: TableLike = None, top_k: int | None = None) -> FloatArray | csr_matrix:
        """Compute sqrt(1 - proximity), which is a Euclidean distance between rows.

        The result is valid input for any scikit-learn estimator with `metric="precomputed"`.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_columns)
            The rows of the result.
        Y : array-like or data frame of shape (n_other_rows, n_columns), default=None
            The columns of the result. None means X.
        top_k : int or None, default=None
            If set, the result is a sparse graph of this many nearest neighbors of each row, and no dense matrix is
            formed. If Y is None, a row is its own nearest neighbor, so pass `n_neighbors + 1`.

        Returns
        -------
        ndarray or scipy.sparse.csr_matrix of shape (n_rows, n_other_rows)
            The distances, from 0 to 1.

        Raises
        ------
        MemoryError
            If the result would not fit in memory.
        """
        if top_k is not None:
            return _create_neighbor_graph(self.proximity(X, Y, top_k), check_integer("top_k", top_k, 1))
        n_rows = self._read_queries(X).n_rows
        n_other_rows = n_rows if Y is None else self._read_queries(Y).n_rows
        description = f"A {n_rows:,} x {n_other_rows:,} array"
        check_memory(8.0 * n_rows * n_other_rows, description, "Pass top_k for a sparse graph.")
        distances: FloatArray = self.proximity(X, Y).toarray()
        np.subtract(1, distances, out=distances)
        return np.sqrt(distances, out=distances)

    def outlier_score(self, X: TableLike) -> FloatArray:
        """Score how unusual each row is.

        A row can be unusual in a single value, in all of its values, or in their combination. Each of the three is
        measured in standard deviations over the training rows, and the score is the largest. Training rows are scored
        out of bag.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_columns)
            The rows to score.

        Returns
        -------
        ndarray of shape (n_rows,)
            About 0 for a typical row, and above about 3 for an outlier.
        """
        table = self._read_queries(X)
        surprisals = _compute_surprisals(self._fitted, self._marginals, X, table, resolve_thread_count(self.n_jobs))
        centers, stds = self._score_scales[..., None]
        return np.asarray(((surprisals - centers) / stds).max(axis=0))


def _compute_surprisals(
    forest: FittedForest, marginals: list[Marginal], X: TableLike, table: Table, n_threads: int
) -> FloatArray:
    """Return shape (3, n_rows): the sum and maximum of the marginal surprisals, and the log odds of being synthetic.

    The joint density is the product of the marginal densities and the odds of being real, and a surprisal is the
    negative logarithm of a factor.
    """
    probabilities = _predict_synthetic_probability(forest, table, n_threads).clip(_MIN_PROBABILITY, _MAX_PROBABILITY)
    sums = np.zeros(table.n_rows)
    maxima = np.zeros(table.n_rows)
    columns = get_columns(table.features)
    for marginal, column, is_missing in zip(marginals, columns, find_missing_masks(X, table), strict=True):
        surprisals = marginal.compute_surprisal(column, is_missing)
        sums += surprisals
        np.maximum(maxima, surprisals, out=maxima)
    return np.array([sums, maxima, np.log(probabilities / (1 - probabilities))])


def _predict_synthetic_probability(forest: FittedForest, table: Table, n_threads: int) -> FloatArray:
    """Use the out-of-bag prediction for a row that has the same leaves as a real training row."""
    n_real_rows = len(forest.y) // 2
    training_hashes = forest.cache.get_or_compute(
        "leaf hashes", lambda: hash_leaves(forest, None, n_threads, forest.n_members)[:n_real_rows]
    )
    hashes = hash_leaves(forest, table.features, n_threads, forest.n_members)
    # Equal queries must match the same training row, so that a score does not depend on the batch.
    unique_hashes, inverse = np.unique(hashes, return_inverse=True)
    training_rows = match_hashes(unique_hashes, training_hashes)[inverse]
    out_of_bag = np.where(training_rows < 0, np.nan, forest.predict_out_of_bag(n_threads)[training_rows, 1])
    return np.where(np.isnan(out_of_bag), forest.predict_mean(table.features, n_threads)[:, 1], out_of_bag)


def _estimate_score_scales(surprisals: FloatArray) -> FloatArray:
    centers = np.median(surprisals, axis=1)
    upper_quantiles = np.quantile(surprisals, _SCALE_QUANTILE, axis=1)
    stds = np.maximum((upper_quantiles - centers) / ndtri(_SCALE_QUANTILE), _MIN_SURPRISAL_STD)
    # The maximum is meant to detect gross errors. Lowering its score by 1 keeps it from adding false positives.
    centers[_MAX_MARGINAL_INDEX] += stds[_MAX_MARGINAL_INDEX]
    return np.array([centers, stds])


def _create_neighbor_graph(proximities: csr_matrix, top_k: int) -> csr_matrix:
    """Return exactly `top_k` distances in each row, in ascending order, as scikit-learn requires.

    A row with fewer nonzero proximities is padded with other rows, at distance 1.
    """
    n_rows, n_columns = proximities.shape
    top_k = min(top_k, n_columns)
    row_lengths = np.diff(proximities.indptr)
    has_proximity = np.arange(top_k) < row_lengths[:, None]
    neighbors = np.zeros((n_rows, top_k), np.intp)
    neighbors[has_proximity] = proximities.indices
    distances = np.ones((n_rows, top_k))
    distances[has_proximity] = np.sqrt(1 - proximities.data)
    for row in np.flatnonzero(row_lengths < top_k):
        length = row_lengths[row]
        padding = np.setdiff1d((row + np.arange(top_k)) % n_columns, neighbors[row, :length])
        neighbors[row, length:] = padding[: top_k - length]
    order = np.argsort(distances, axis=1, kind="stable")
    sorted_distances = np.take_along_axis(distances, order, axis=1).ravel()
    sorted_neighbors = np.take_along_axis(neighbors, order, axis=1).ravel()
    return csr_matrix((sorted_distances, sorted_neighbors, top_k * np.arange(n_rows + 1)), shape=proximities.shape)
