"""Kernel random forests."""

from typing import Self

import numpy as np
from sklearn.base import MultiOutputMixin
from sklearn.utils import Tags

from hedgerow import _core
from hedgerow._data import Table, read_table
from hedgerow._data.alignment import check_row_order, get_output_names
from hedgerow._data.feature_matrix import FeatureMatrix, SparseMatrix
from hedgerow._ensemble.regressor import EnsembleRegressorMixin
from hedgerow._ensemble.sampling import MAX_INT32, Sampling
from hedgerow._ensemble.unknown_labels import compute_label_statistics
from hedgerow._forest.builder import fit_forest
from hedgerow._forest.fitted import FittedForest
from hedgerow._forest.parameters import ColumnCount, ForestParameters
from hedgerow._forest.pooled import PooledForest
from hedgerow._forest.targets import Targets, read_regression_targets
from hedgerow._forest.tree_ensemble import BaseTreeEnsemble
from hedgerow._utils.resources import check_memory, resolve_thread_count
from hedgerow._utils.types import BoolArray, FloatArray, SeedLike, TableLike, VectorLike
from hedgerow._utils.validation import check_bool, check_integer, check_option

# By partition, a factor on the median of the prior in variance_prior.py. Trees that ignore the data differ mostly by
# their random splits, so less of their variance is sampling variance. The values come from simulations whose script is
# not in the repository.
_VARIANCE_RATIO_FACTORS = frozendict(breiman=1.0, centered=0.65, uniform=0.08)
_MAX_RANDOM_PARTITION_DEPTH = 40
# The default depth of a random partition gives from 3 to 6 rows for each cell.
_MIN_ROWS_PER_CELL = 3
# An estimate of the memory for one cell: its nodes and its leaf model.
_BYTES_PER_CELL = 60.0
# Prevents 0 / 0 if every column is constant.
_MIN_BOX_WIDTH = 1e-300


class KernelForestRegressor(MultiOutputMixin, EnsembleRegressorMixin, BaseTreeEnsemble):
    """A kernel random forest, which predicts the mean of y over the pooled rows of all of a query's leaves.

    A random forest averages the means of the leaves, so rows in small leaves have more weight. Pooling weights each row
    by the number of trees in which it is in the query's leaf, which makes the estimate a kernel smoother. Intervals and
    standard errors are computed as for `RandomForestRegressor`.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    partition : {"breiman", "centered", "uniform"}, default="breiman"
        "breiman" fits a random forest. The other two ignore y: they split the bounding box of the training rows, each
        time in a random column, at the middle of the cell or at a uniform point in it. They accept only finite numbers,
        dates and times.
    depth : int or None, default=None
        The maximum depth for "breiman", where None is unlimited. Otherwise the number of times that each cell is
        split, at most 40, where None gives about 4 rows for each cell.
    min_samples_leaf : int or float, default=1
        For "breiman", the minimum number of distinct rows in a leaf. A float is a fraction of the rows.
    max_features : int, float, "sqrt", "log2" or None, default=1.0
        For "breiman", the number of candidate columns at each node. A float is a fraction of the columns, and None is
        all.
    bootstrap : bool, default=True
        Whether each tree is fitted on a bootstrap sample, rather than on every row. Out-of-bag results and intervals
        need it.
    n_jobs : int or None, default=None
        The number of threads. None uses every core. Results do not depend on it.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
        The source of randomness. None uses NumPy's global generator.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns in the training data.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if the training data had them.
    n_outputs_ : int
        The number of outputs.
    oob_score_ : float
        The out-of-bag R^2.
    oob_prediction_ : ndarray of shape (n_training_rows,) or (n_training_rows, n_outputs)
        The out-of-bag prediction of each training row.

    Notes
    -----
    A query whose leaves are all empty gets the mean of y.

    References
    ----------
    Scornet, E. (2016). Random forests and kernel methods.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> X = np.linspace(0, 1, 8)[:, None]
    >>> model = hr.KernelForestRegressor(partition="centered", depth=1, bootstrap=False).fit(X, np.arange(8))
    >>> model.predict([[0.2], [0.9]]).round(2)
    array([1.5, 5.5])
    """

    n_estimators: int
    partition: str
    depth: int | None
    min_samples_leaf: float
    max_features: ColumnCount
    bootstrap: bool
    oob_score = False
    # Of a random partition: the minimum and the range of x / 2 in each column. Halving prevents overflow.
    _bounding_box: FloatArray | None

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        partition: str = "breiman",
        depth: int | None = None,
        min_samples_leaf: float = 1,
        max_features: ColumnCount = 1.0,
        bootstrap: bool = True,
        n_jobs: int | None = None,
        random_state: SeedLike = None,
    ) -> None:
        self._store_parameters(locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.partition == "breiman"
        tags.regressor_tags.poor_score = self.partition != "breiman"
        return tags

    def fit(self, X: TableLike, y: VectorLike, sample_weight: VectorLike = None, groups: VectorLike = None) -> Self:
        """Fit the partitions.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_columns)
            The features. With `partition="breiman"` they may include missing values and strings.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            The target values.
        sample_weight : array-like of shape (n_rows,), default=None
            Non-negative weights of the rows in the pooled means, and in the criterion of "breiman".
        groups : array-like of shape (n_rows,), default=None
            Group labels. Each group is sampled as a unit.

        Returns
        -------
        self
            The fitted estimator.
        """
        is_breiman = check_option("partition", self.partition, _VARIANCE_RATIO_FACTORS) == "breiman"
        check_row_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
        output_names = get_output_names(y)
        table = read_table(X, categorical="from_dtype", for_trees=True)
        y = self._read_y(y)
        if isinstance(table.features, SparseMatrix):
            raise ValueError(f"{type(self).__name__} does not support sparse input. Call X.toarray().")
        max_depth = MAX_INT32 if is_breiman else _MAX_RANDOM_PARTITION_DEPTH
        depth = None if self.depth is None else check_integer("depth", self.depth, 1, max_depth)
        targets = read_regression_targets(y, table.n_rows, sample_weight=sample_weight)
        n_threads = resolve_thread_count(self.n_jobs)

        if is_breiman:
            bounding_box = None
            unit_cube_features = None
            forest = self._fit_breiman_partitions(table, targets, groups, depth, n_threads)
        else:
            bounding_box = _compute_bounding_box(table, targets.weights)
            unit_cube_features = _scale_to_unit_cube(table, bounding_box)
            forest = self._build_random_partitions(unit_cube_features, targets, groups, depth, n_threads)
        pooled = PooledForest.from_partitions(
            forest,
            table.features,
            unit_cube_features=unit_cube_features,
            variance_ratio_factor=_VARIANCE_RATIO_FACTORS[self.partition],
        )
        pooled.get_leaf_models(n_threads)  # fits them, so that the first prediction does not
        self._set_fitted_state(
            table,
            _fitted=pooled,
            _bounding_box=bounding_box,
            _output_names=output_names,
            _label_statistics=compute_label_statistics(table, forest.sampling),
            n_outputs_=targets.task.n_outputs,
        )
        return self

    def _fit_breiman_partitions(
        self, table: Table, targets: Targets, groups: VectorLike, depth: int | None, n_threads: int
    ) -> FittedForest:
        parameters = ForestParameters(
            seed=self._create_seed(),
            n_threads=n_threads,
            n_estimators=self.n_estimators,
            max_depth=depth,
            min_samples_leaf=self.min_samples_leaf,
            max_features=self.max_features,
            bootstrap=self.bootstrap,
            weighted_sampling=False,  # pooling already counts each leaf by its weight
        )
        return fit_forest(table, targets, parameters, groups=groups).forest

    def _build_random_partitions(
        self, features: FloatArray, targets: Targets, groups: VectorLike, depth: int | None, n_threads: int
    ) -> FittedForest:
        n_rows = len(features)
        n_trees = check_integer("n_estimators", self.n_estimators, 1, MAX_INT32)
        if depth is None:
            depth = max((n_rows // _MIN_ROWS_PER_CELL).bit_length() - 1, 1)
        max_cells_per_tree = min(2**depth, n_rows * depth)
        n_bytes = _BYTES_PER_CELL * n_trees * max_cells_per_tree
        check_memory(n_bytes, f"{n_trees:,} trees", "Lower depth or n_estimators.")
        sampling = Sampling.from_parameters(
            self._create_seed(),
            n_rows,
            weights=targets.weights,
            groups=groups,
            bootstrap=check_bool("bootstrap", self.bootstrap),
            max_samples=None,
        )
        trees = _core.build_random_partitions(
            features,
            sampling.create_sampler(n_rows),
            n_outputs=targets.task.n_outputs,
            n_trees=n_trees,
            depth=depth,
            is_centered=self.partition == "centered",
            n_threads=n_threads,
        )
        return FittedForest.from_trees(trees, features, targets, sampling)

    def _find_used_columns(self) -> BoolArray:
        if self._bounding_box is None:
            return super()._find_used_columns()
        return np.ones(self.n_features_in_, dtype=bool)

    def _prepare_queries(self, X: TableLike) -> FeatureMatrix:
        table = self._read_queries(X)
        return table.features if self._bounding_box is None else _scale_to_unit_cube(table, self._bounding_box)


def _convert_to_numeric_matrix(table: Table) -> FloatArray:
    nominal_columns = table.schema.nominal_columns
    if nominal_columns:
        name = table.schema.format_column(nominal_columns[0])
        raise ValueError(f"Column {name} of X has unordered labels, which need partition='breiman'.")
    return table.to_finite_matrix()


def _compute_bounding_box(table: Table, weights: FloatArray) -> FloatArray:
    """Return shape (2, n_columns), from the rows of positive weight."""
    matrix = _convert_to_numeric_matrix(table)
    if len(weights):
        matrix = matrix[weights > 0]
    halved = matrix / 2
    return np.array([halved.min(axis=0), np.ptp(halved, axis=0)])


def _scale_to_unit_cube(table: Table, bounding_box: FloatArray) -> FloatArray:
    """Columns that were constant in training are dropped, unless all were."""
    minima, widths = bounding_box
    is_included = (widths > 0) | (not widths.any())
    shifted = _convert_to_numeric_matrix(table)[:, is_included] / 2 - minima[is_included]
    return np.ascontiguousarray(shifted / np.maximum(widths[is_included], _MIN_BOX_WIDTH))
