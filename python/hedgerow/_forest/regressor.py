"""Forests of regression trees."""

from collections.abc import Callable, Mapping

from hedgerow._data.feature_matrix import FeatureMatrix
from hedgerow._ensemble.predictive import PredictiveDistribution
from hedgerow._ensemble.regressor import EnsembleRegressorMixin
from hedgerow._forest.base import BaseForest
from hedgerow._forest.neighbors import compute_weighted_quantiles
from hedgerow._forest.parameters import CategoricalFeatures, ColumnCount, MonotonicConstraints
from hedgerow._forest.row_matching import estimate_duplicate_fraction
from hedgerow._forest.targets import Targets, read_regression_targets
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import Array, FloatArray, SeedLike, TableLike, VectorLike
from hedgerow._utils.warnings import warn

# Heuristic: calibration warns if a larger fraction of the training rows are duplicates.
_MAX_DUPLICATE_FRACTION = 0.1


class ForestRegressor(EnsembleRegressorMixin, BaseForest):
    def _read_training_targets(
        self, y: VectorLike, n_rows: int, sample_weight: VectorLike
    ) -> tuple[Targets, Mapping[str, object]]:
        return read_regression_targets(y, n_rows, criterion=self.criterion, sample_weight=sample_weight), {}

    def _read_evaluation_targets(self, y: VectorLike, n_rows: int, sample_weight: VectorLike) -> Targets:
        return read_regression_targets(y, n_rows, sample_weight=sample_weight)

    def _fit_predictive_distributions(self) -> list[PredictiveDistribution[FeatureMatrix]]:
        self._warn_of_duplicate_rows()
        return super()._fit_predictive_distributions()

    def _warn_of_duplicate_rows(self) -> None:
        forest = self._get_out_of_bag_ensemble()
        if forest.sampling.has_groups:
            return
        duplicate_fraction = estimate_duplicate_fraction(forest, resolve_thread_count(self.n_jobs))
        if duplicate_fraction > _MAX_DUPLICATE_FRACTION:
            warn(
                f"{duplicate_fraction:.0%} of the training rows are copies of others. A row's out-of-bag trees were "
                "fitted on its copies, so intervals will be too narrow for new rows. Drop the copies, or pass groups "
                "to fit."
            )

    def _compute_uncalibrated_quantiles(self, X: TableLike, levels: FloatArray) -> FloatArray:
        forest = self._get_forest_with_rows()
        return compute_weighted_quantiles(forest, self._read_queries(X), levels, resolve_thread_count(self.n_jobs))


class RandomForestRegressor(ForestRegressor):
    """A random forest of regression trees, with exact splits and calibrated prediction intervals.

    X may include missing values, strings and dates, or be sparse. The parameters have scikit-learn's meanings and
    defaults, except that `n_jobs=None` uses every core.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    criterion : {"squared_error", "friedman_mse", "absolute_error", "poisson"}, default="squared_error"
        The impurity that splits minimize. "friedman_mse" is a synonym of "squared_error". With "absolute_error" a leaf
        predicts a median. "poisson" needs non-negative targets.
    max_depth : int or None, default=None
        The maximum depth of a tree. None is unlimited.
    min_samples_split : int or float, default=2
        The minimum number of distinct rows in a node that is split. A float is a fraction of the rows.
    min_samples_leaf : int or float, default=1
        The minimum number of distinct rows in a leaf. A float is a fraction of the rows.
    min_weight_fraction_leaf : float, default=0.0
        The minimum fraction of a tree's total weight in a leaf, at most 0.5.
    max_features : int, float, "sqrt", "log2" or None, default=1.0
        The number of candidate columns at each node. A float is a fraction of the tree's columns, and None is all.
    max_leaf_nodes : int or None, default=None
        The maximum number of leaves. If set, trees are grown best-first.
    min_impurity_decrease : float, default=0.0
        The minimum decrease in the tree's weighted impurity for which a node is split.
    bootstrap : bool, default=True
        Whether each tree is fitted on a bootstrap sample, rather than on all rows. Out-of-bag results and intervals
        need it.
    oob_score : bool or callable, default=False
        True computes the out-of-bag results in `fit`, rather than on first use. A function `metric(y_true, y_pred)`
        also replaces R^2 in `oob_score_`.
    n_jobs : int or None, default=None
        The number of threads. None uses every core. Results do not depend on it.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
        The source of randomness. None uses NumPy's global generator.
    verbose : int, default=0
        A positive value shows a progress bar.
    warm_start : bool, default=False
        Whether `fit` keeps the existing trees, and adds trees up to `n_estimators`.
    ccp_alpha : float, default=0.0
        The penalty for each leaf in minimal cost-complexity pruning.
    max_samples : int, float or None, default=None
        The number of rows, or groups, in each bootstrap sample. A float is a fraction of them, and None is all. It
        needs `bootstrap=True`.
    monotonic_cst : array-like of int, dict or None, default=None
        For each column, or for those that a dict names: 1 if the prediction must be non-decreasing in it, -1 if
        non-increasing, and 0 for no constraint. It needs a single output.
    categorical_features : "from_dtype", list or None, default="from_dtype"
        The columns whose values are unordered labels: string and categorical columns by default, or those listed by
        name, index or boolean mask.
    max_tree_features : int, float, "sqrt", "log2" or None, default=None
        The number of columns that are sampled once for each tree, as in the random subspace method (Ho, 1998). None is
        all.
    honest : bool, default=False
        Whether each tree chooses its splits on half of its rows, or groups, and estimates its leaves on the rest.
    split : {"axis", "oblique"}, default="axis"
        "oblique" also splits on sparse random projections of the numeric columns.
    leaf : {"constant", "linear"}, default="constant"
        The model in each leaf. "linear" is a ridge regression, and raises the minimum leaf size.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns in the training data.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if the training data had them.
    n_outputs_ : int
        The number of outputs.
    estimators_ : list of Tree
        The trees.
    estimators_samples_ : list of ndarray
        The in-bag rows of each tree.
    feature_importances_ : ndarray of shape (n_features_in_,)
        The impurity-based importance of each column.
    expected_value_ : float or ndarray
        The baseline of `shap_values`.
    oob_score_ : float
        The out-of-bag R^2. It is available whenever `bootstrap=True`.
    oob_prediction_ : ndarray of shape (n_training_rows,) or (n_training_rows, n_outputs)
        The out-of-bag prediction of each training row.

    References
    ----------
    Breiman, L. (2001). Random forests.

    Ho, T. K. (1998). The random subspace method for constructing decision forests.

    Examples
    --------
    >>> import hedgerow as hr
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> forest = hr.RandomForestRegressor(min_samples_leaf=5, random_state=0).fit(X, y)
    >>> forest.predict(X[:3]).shape
    (3,)
    >>> forest.predict_interval(X[:3], 0.9).shape
    (3, 2)
    >>> 0.4 < forest.oob_score_ < 0.5
    True
    """

    _RANDOM_THRESHOLDS = False

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: ColumnCount = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[[Array, Array], float] = False,
        n_jobs: int | None = None,
        random_state: SeedLike = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: MonotonicConstraints = None,
        categorical_features: CategoricalFeatures = "from_dtype",
        max_tree_features: ColumnCount = None,
        honest: bool = False,
        split: str = "axis",
        leaf: str = "constant",
    ) -> None:
        self._store_parameters(locals())


class ExtraTreesRegressor(ForestRegressor):
    """Extremely randomized regression trees.

    Each candidate column gets one threshold, drawn uniformly from its range in the node, and the best candidate is
    used. X may include missing values, strings and dates, or be sparse. The parameters have scikit-learn's meanings and
    defaults, except that `n_jobs=None` uses every core.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    criterion : {"squared_error", "friedman_mse", "absolute_error", "poisson"}, default="squared_error"
        The impurity that splits minimize. "friedman_mse" is a synonym of "squared_error". With "absolute_error" a leaf
        predicts a median. "poisson" needs non-negative targets.
    max_depth : int or None, default=None
        The maximum depth of a tree. None is unlimited.
    min_samples_split : int or float, default=2
        The minimum number of distinct rows in a node that is split. A float is a fraction of the rows.
    min_samples_leaf : int or float, default=1
        The minimum number of distinct rows in a leaf. A float is a fraction of the rows.
    min_weight_fraction_leaf : float, default=0.0
        The minimum fraction of a tree's total weight in a leaf, at most 0.5.
    max_features : int, float, "sqrt", "log2" or None, default=1.0
        The number of candidate columns at each node. A float is a fraction of the tree's columns, and None is all.
    max_leaf_nodes : int or None, default=None
        The maximum number of leaves. If set, trees are grown best-first.
    min_impurity_decrease : float, default=0.0
        The minimum decrease in the tree's weighted impurity for which a node is split.
    bootstrap : bool, default=False
        Whether each tree is fitted on a bootstrap sample, rather than on all rows. Out-of-bag results and intervals
        need it.
    oob_score : bool or callable, default=False
        True computes the out-of-bag results in `fit`, rather than on first use. A function `metric(y_true, y_pred)`
        also replaces R^2 in `oob_score_`.
    n_jobs : int or None, default=None
        The number of threads. None uses every core. Results do not depend on it.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
        The source of randomness. None uses NumPy's global generator.
    verbose : int, default=0
        A positive value shows a progress bar.
    warm_start : bool, default=False
        Whether `fit` keeps the existing trees, and adds trees up to `n_estimators`.
    ccp_alpha : float, default=0.0
        The penalty for each leaf in minimal cost-complexity pruning.
    max_samples : int, float or None, default=None
        The number of rows, or groups, in each bootstrap sample. A float is a fraction of them, and None is all. It
        needs `bootstrap=True`.
    monotonic_cst : array-like of int, dict or None, default=None
        For each column, or for those that a dict names: 1 if the prediction must be non-decreasing in it, -1 if
        non-increasing, and 0 for no constraint. It needs a single output.
    categorical_features : "from_dtype", list or None, default="from_dtype"
        The columns whose values are unordered labels: string and categorical columns by default, or those listed by
        name, index or boolean mask.
    max_tree_features : int, float, "sqrt", "log2" or None, default=None
        The number of columns that are sampled once for each tree, as in the random subspace method (Ho, 1998). None is
        all.
    honest : bool, default=False
        Whether each tree chooses its splits on half of its rows, or groups, and estimates its leaves on the rest.
    split : {"axis", "oblique"}, default="axis"
        "oblique" also splits on sparse random projections of the numeric columns.
    leaf : {"constant", "linear"}, default="constant"
        The model in each leaf. "linear" is a ridge regression, and raises the minimum leaf size.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns in the training data.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if the training data had them.
    n_outputs_ : int
        The number of outputs.
    estimators_ : list of Tree
        The trees.
    estimators_samples_ : list of ndarray
        The in-bag rows of each tree.
    feature_importances_ : ndarray of shape (n_features_in_,)
        The impurity-based importance of each column.
    expected_value_ : float or ndarray
        The baseline of `shap_values`.
    oob_score_ : float
        The out-of-bag R^2. It is available whenever `bootstrap=True`.
    oob_prediction_ : ndarray of shape (n_training_rows,) or (n_training_rows, n_outputs)
        The out-of-bag prediction of each training row.

    References
    ----------
    Geurts, P., Ernst, D. and Wehenkel, L. (2006). Extremely randomized trees.

    Ho, T. K. (1998). The random subspace method for constructing decision forests.

    Examples
    --------
    >>> import hedgerow as hr
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> forest = hr.ExtraTreesRegressor(min_samples_leaf=5, bootstrap=True, random_state=0).fit(X, y)
    >>> forest.predict(X[:3]).shape
    (3,)
    >>> forest.predict_interval(X[:3], 0.9).shape
    (3, 2)
    >>> 0.4 < forest.oob_score_ < 0.5
    True
    """

    _RANDOM_THRESHOLDS = True

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: ColumnCount = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Callable[[Array, Array], float] = False,
        n_jobs: int | None = None,
        random_state: SeedLike = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: MonotonicConstraints = None,
        categorical_features: CategoricalFeatures = "from_dtype",
        max_tree_features: ColumnCount = None,
        honest: bool = False,
        split: str = "axis",
        leaf: str = "constant",
    ) -> None:
        self._store_parameters(locals())
