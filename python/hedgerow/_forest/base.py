"""The base class of random forests and extra trees, and the functions that fit one.

`hedgerow.distributed` calls the functions, so that it needs no private method of an estimator.
"""

from collections.abc import Mapping
from typing import ClassVar, Self

from sklearn.base import MultiOutputMixin
from sklearn.utils import Tags

from hedgerow import _core
from hedgerow._data import Schema, Table, read_table
from hedgerow._data.alignment import check_row_order, get_output_names, order_outputs
from hedgerow._data.feature_matrix import FeatureMatrix, SparseMatrix
from hedgerow._ensemble.base import warn_if_never_out_of_bag
from hedgerow._ensemble.unknown_labels import LabelStatistics, compute_label_statistics
from hedgerow._forest.builder import BuildTrees, FitResult, ForestBuilder, fit_forest
from hedgerow._forest.neighbors import ForestWeightsMixin, ProximityMixin
from hedgerow._forest.parameters import CategoricalFeatures, ColumnCount, ForestParameters, MonotonicConstraints
from hedgerow._forest.shapley import ShapleyMixin
from hedgerow._forest.targets import Targets, split_outputs
from hedgerow._forest.tree_access import TreeAccessMixin
from hedgerow._utils.resources import check_memory, resolve_thread_count
from hedgerow._utils.types import FloatArray, TableLike, VectorLike
from hedgerow._utils.validation import check_bool

# Lower bounds on the memory of a fit: a rank or a sort key for each dense value, and a workspace for each column.
_BYTES_PER_RANK = 2.0
_BYTES_PER_KEY = 8.0
_WORKSPACE_BYTES_PER_COLUMN = 64


class BaseForest(MultiOutputMixin, TreeAccessMixin, ShapleyMixin, ForestWeightsMixin, ProximityMixin):
    _ACCEPTS_SPARSE = True
    _RANDOM_THRESHOLDS: ClassVar[bool]

    n_estimators: int
    criterion: str
    max_depth: int | None
    min_samples_split: float
    min_samples_leaf: float
    min_weight_fraction_leaf: float
    max_features: ColumnCount
    max_leaf_nodes: int | None
    min_impurity_decrease: float
    bootstrap: bool
    verbose: int
    warm_start: bool
    ccp_alpha: float
    max_samples: float | None
    monotonic_cst: MonotonicConstraints
    categorical_features: CategoricalFeatures
    max_tree_features: ColumnCount
    honest: bool
    split: str
    leaf: str

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = self.split == "axis" and self.leaf == "constant"
        return tags

    def fit(self, X: TableLike, y: VectorLike, sample_weight: VectorLike = None, groups: VectorLike = None) -> Self:
        """Fit the trees.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_columns)
            The features. They may include missing values, strings and dates.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            The target values or class labels.
        sample_weight : array-like of shape (n_rows,), default=None
            Non-negative weights. They set each row's probability of being in a tree's sample, and its weight in the
            criterion and the leaves. A row of weight 0 is ignored.
        groups : array-like of shape (n_rows,), default=None
            Group labels, such as patient identifiers. Each group is sampled as a unit, so out-of-bag results apply to
            new groups.

        Returns
        -------
        self
            The fitted estimator. If the fit fails or is interrupted, the estimator is unchanged.
        """
        fit_estimator(self, X, y, sample_weight=sample_weight, groups=groups)
        return self

    def _read_training_targets(
        self, y: VectorLike, n_rows: int, sample_weight: VectorLike
    ) -> tuple[Targets, Mapping[str, object]]:
        """Return the targets, and the fitted attributes that describe them."""
        raise NotImplementedError

    def _read_evaluation_targets(self, y: VectorLike, n_rows: int, sample_weight: VectorLike) -> Targets:
        """Return targets in the encoding of the fitted trees, without class weights."""
        raise NotImplementedError

    def _is_warm_start(self) -> bool:
        return check_bool("warm_start", self.warm_start) and "_fitted" in vars(self)

    def _check_output_count(self, y: VectorLike, subject: str) -> None:
        """`subject` starts the error message, as in "The forest has"."""
        n_outputs = len(split_outputs(y))
        if n_outputs != self.n_outputs_:
            raise ValueError(f"{subject} {self.n_outputs_} output(s), but y has {n_outputs}.")

    def _read_training_table(self, X: TableLike) -> Table:
        if self._is_warm_start():
            table = self._relearn_unused_columns(X)._read_queries(X)
        else:
            table = read_table(X, categorical=self.categorical_features, for_trees=True)
        if table.n_rows > _core.MAX_FOREST_ROWS:
            raise ValueError(
                f"X has {table.n_rows:,} rows, and {type(self).__name__} supports at most {_core.MAX_FOREST_ROWS:,}."
            )
        bytes_per_column: float = _WORKSPACE_BYTES_PER_COLUMN
        if not isinstance(table.features, SparseMatrix):
            bytes_per_column += table.n_rows * (_BYTES_PER_KEY if self._RANDOM_THRESHOLDS else _BYTES_PER_RANK)
        check_memory(bytes_per_column * table.n_columns, "Growing trees on this table", "Pass fewer rows or columns.")
        return table

    def _read_queries(self, X: TableLike, name: str = "X") -> Table:
        table = super()._read_queries(X, name)
        return self._projections.append_to(table) if self._projections else table

    def _prepare_queries(self, X: TableLike) -> FeatureMatrix:
        return self._read_queries(X).features

    def _predict_channels(self, X: TableLike) -> FloatArray:
        # For a single row, building a Table or resolving the thread count would take longer than the prediction.
        schema = self.__dict__.get("_schema")
        if schema and schema.accepts_without_conversion(X) and len(X) == 1 and not (schema.names or self._projections):
            return self._fitted.predict_mean(X, 1)
        table = self._read_queries(X)
        n_threads = 1 if table.n_rows == 1 else resolve_thread_count(self.n_jobs)
        return self._fitted.predict_mean(table.features, n_threads)


def create_parameters(estimator: BaseForest) -> ForestParameters:
    """Return the estimator's parameters. The seed is that of a warm start's trees, or is drawn from `random_state`."""
    bootstrap = check_bool("bootstrap", estimator.bootstrap)
    # A single tree without the bootstrap is an ordinary weighted decision tree, which must be fitted on every row.
    is_single_decision_tree = not bootstrap and not estimator.warm_start and estimator.n_estimators == 1
    return ForestParameters(
        seed=estimator._fitted.sampling.seed if estimator._is_warm_start() else estimator._create_seed(),
        n_threads=resolve_thread_count(estimator.n_jobs),
        n_estimators=estimator.n_estimators,
        random_thresholds=estimator._RANDOM_THRESHOLDS,
        max_depth=estimator.max_depth,
        min_samples_split=estimator.min_samples_split,
        min_samples_leaf=estimator.min_samples_leaf,
        min_weight_fraction_leaf=estimator.min_weight_fraction_leaf,
        max_features=estimator.max_features,
        max_tree_features=estimator.max_tree_features,
        max_leaf_nodes=estimator.max_leaf_nodes,
        min_impurity_decrease=estimator.min_impurity_decrease,
        ccp_alpha=estimator.ccp_alpha,
        monotonic_cst=estimator.monotonic_cst,
        bootstrap=bootstrap,
        max_samples=estimator.max_samples,
        weighted_sampling=not is_single_decision_tree,
        honest=estimator.honest,
        split=estimator.split,
        leaf=estimator.leaf,
        verbose=estimator.verbose,
    )


def fit_estimator(
    estimator: BaseForest,
    X: TableLike,
    y: VectorLike,
    *,
    sample_weight: VectorLike,
    groups: VectorLike,
    build_trees: BuildTrees = ForestBuilder.build_trees,
) -> None:
    """Validate the data, call `fit_forest`, and set the fitted state."""
    check_row_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
    initial_forest = estimator._fitted if estimator._is_warm_start() else None
    output_names = estimator._output_names if initial_forest else get_output_names(y)
    y = order_outputs(y, output_names, "y")
    table = estimator._read_training_table(X)
    y = estimator._read_y(y)
    if initial_forest:
        estimator._check_output_count(y, "warm_start adds trees for")
        estimator._require_standard_trees("warm_start")
    targets, target_attributes = estimator._read_training_targets(y, table.n_rows, sample_weight)
    computes_oob_score = estimator._is_oob_score_requested()
    if computes_oob_score and not check_bool("bootstrap", estimator.bootstrap):
        raise ValueError("oob_score needs bootstrap=True: without it no row is out of bag.")

    parameters = create_parameters(estimator)
    result = fit_forest(
        table, targets, parameters, groups=groups, initial_forest=initial_forest, build_trees=build_trees
    )
    if result.forest is initial_forest:
        return
    if computes_oob_score:
        if not result.forest.has_training_rows:
            raise ValueError("oob_score needs a warm start to use the same X, y, weights, groups and max_samples.")
        warn_if_never_out_of_bag(result.forest, parameters.n_threads)
    set_fitted_forest(
        estimator,
        result,
        table.schema,
        target_attributes=target_attributes,
        output_names=output_names,
        label_statistics=compute_label_statistics(table, result.forest.sampling),
    )


def set_fitted_forest(
    estimator: BaseForest,
    result: FitResult,
    schema: Schema,
    *,
    target_attributes: Mapping[str, object],
    output_names: list[str] | None,
    label_statistics: dict[int, LabelStatistics],
) -> None:
    """Replace all of the estimator's fitted state in one step."""
    estimator._set_fitted_schema(
        schema,
        _fitted=result.forest,
        _projections=result.projections,
        _output_names=output_names,
        _label_statistics=label_statistics,
        n_outputs_=result.forest.task.n_outputs,
        **target_attributes,
    )
