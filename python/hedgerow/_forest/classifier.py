"""Forests of classification trees."""

from collections.abc import Callable, Mapping

from sklearn.utils import Tags

from hedgerow._ensemble.classifier import EnsembleClassifierMixin
from hedgerow._forest.base import BaseForest
from hedgerow._forest.parameters import CategoricalFeatures, ColumnCount, MonotonicConstraints
from hedgerow._forest.targets import ClassWeight, Targets, create_class_attributes, read_classification_targets
from hedgerow._utils.types import Array, SeedLike, VectorLike


class ForestClassifier(EnsembleClassifierMixin, BaseForest):
    class_weight: ClassWeight

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        supports_several_outputs = self.leaf == "constant"
        tags.classifier_tags.multi_label = supports_several_outputs
        tags.target_tags.multi_output = supports_several_outputs
        return tags

    def _read_training_targets(
        self, y: VectorLike, n_rows: int, sample_weight: VectorLike
    ) -> tuple[Targets, Mapping[str, object]]:
        targets, classes = read_classification_targets(
            y,
            n_rows,
            criterion=self.criterion,
            sample_weight=sample_weight,
            class_weight=self.class_weight,
            classes=self._get_classes_by_output() if self._is_warm_start() else None,
        )
        return targets, create_class_attributes(classes)

    def _read_evaluation_targets(self, y: VectorLike, n_rows: int, sample_weight: VectorLike) -> Targets:
        classes = self._get_classes_by_output()
        targets, _ = read_classification_targets(y, n_rows, sample_weight=sample_weight, classes=classes)
        return targets


class RandomForestClassifier(ForestClassifier):
    """A random forest of classification trees, with exact splits and calibrated prediction sets.

    X may include missing values, strings and dates, or be sparse. The parameters have scikit-learn's meanings and
    defaults, except that `n_jobs=None` uses every core.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity that splits minimize. "log_loss" is a synonym of "entropy".
    max_depth : int or None, default=None
        The maximum depth of a tree. None is unlimited.
    min_samples_split : int or float, default=2
        The minimum number of distinct rows in a node that is split. A float is a fraction of the rows.
    min_samples_leaf : int or float, default=1
        The minimum number of distinct rows in a leaf. A float is a fraction of the rows.
    min_weight_fraction_leaf : float, default=0.0
        The minimum fraction of a tree's total weight in a leaf, at most 0.5.
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        The number of candidate columns at each node. A float is a fraction of the tree's columns, and None is all.
    max_leaf_nodes : int or None, default=None
        The maximum number of leaves. If set, trees are grown best-first.
    min_impurity_decrease : float, default=0.0
        The minimum decrease in the tree's weighted impurity for which a node is split.
    bootstrap : bool, default=True
        Whether each tree is fitted on a bootstrap sample, rather than on all rows. Out-of-bag results and prediction
        sets need it.
    oob_score : bool or callable, default=False
        True computes the out-of-bag results in `fit`, rather than on first use. A function `metric(y_true, y_pred)`
        also replaces accuracy in `oob_score_`.
    n_jobs : int or None, default=None
        The number of threads. None uses every core. Results do not depend on it.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
        The source of randomness. None uses NumPy's global generator.
    verbose : int, default=0
        A positive value shows a progress bar.
    warm_start : bool, default=False
        Whether `fit` keeps the existing trees, and adds trees up to `n_estimators`.
    class_weight : dict, list of dict, "balanced", "balanced_subsample" or None, default=None
        The weight of each class, with one dict for each output. "balanced" gives every class the same total weight, and
        "balanced_subsample" does so within each tree's sample.
    ccp_alpha : float, default=0.0
        The penalty for each leaf in minimal cost-complexity pruning.
    max_samples : int, float or None, default=None
        The number of rows, or groups, in each bootstrap sample. A float is a fraction of them, and None is all. It
        needs `bootstrap=True`.
    monotonic_cst : array-like of int, dict or None, default=None
        For each column, or for those that a dict names: 1 if the probability of the second class must be non-decreasing
        in it, -1 if non-increasing, and 0 for no constraint. It needs a single output with two classes.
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
    leaf : {"constant", "logistic", "naive_bayes"}, default="constant"
        The model in each leaf: class frequencies, a ridge logistic regression, or Gaussian naive Bayes. The last two
        raise the minimum leaf size.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,), or list of ndarray
        The class labels, with an array for each output if there are several.
    n_classes_ : int or list of int
        The number of classes of each output.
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
    expected_value_ : ndarray or list of ndarray
        The baseline of `shap_values`.
    oob_score_ : float
        The out-of-bag accuracy. It is available whenever `bootstrap=True`.
    oob_decision_function_ : ndarray of shape (n_training_rows, n_classes)
        The out-of-bag class probabilities. Several outputs add a last axis.

    References
    ----------
    Breiman, L. (2001). Random forests.

    Ho, T. K. (1998). The random subspace method for constructing decision forests.

    Examples
    --------
    >>> import hedgerow as hr
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> forest = hr.RandomForestClassifier(random_state=0).fit(X, y)
    >>> forest.predict_proba(X[:1]).round(2)
    array([[1., 0., 0.]])
    >>> forest.oob_score_ > 0.9
    True
    """

    _RANDOM_THRESHOLDS = False

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: ColumnCount = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[[Array, Array], float] = False,
        n_jobs: int | None = None,
        random_state: SeedLike = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: ClassWeight = None,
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


class ExtraTreesClassifier(ForestClassifier):
    """Extremely randomized classification trees.

    Each candidate column gets one threshold, drawn uniformly from its range in the node, and the best candidate is
    used. X may include missing values, strings and dates, or be sparse. The parameters have scikit-learn's meanings and
    defaults, except that `n_jobs=None` uses every core.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity that splits minimize. "log_loss" is a synonym of "entropy".
    max_depth : int or None, default=None
        The maximum depth of a tree. None is unlimited.
    min_samples_split : int or float, default=2
        The minimum number of distinct rows in a node that is split. A float is a fraction of the rows.
    min_samples_leaf : int or float, default=1
        The minimum number of distinct rows in a leaf. A float is a fraction of the rows.
    min_weight_fraction_leaf : float, default=0.0
        The minimum fraction of a tree's total weight in a leaf, at most 0.5.
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        The number of candidate columns at each node. A float is a fraction of the tree's columns, and None is all.
    max_leaf_nodes : int or None, default=None
        The maximum number of leaves. If set, trees are grown best-first.
    min_impurity_decrease : float, default=0.0
        The minimum decrease in the tree's weighted impurity for which a node is split.
    bootstrap : bool, default=False
        Whether each tree is fitted on a bootstrap sample, rather than on all rows. Out-of-bag results and prediction
        sets need it.
    oob_score : bool or callable, default=False
        True computes the out-of-bag results in `fit`, rather than on first use. A function `metric(y_true, y_pred)`
        also replaces accuracy in `oob_score_`.
    n_jobs : int or None, default=None
        The number of threads. None uses every core. Results do not depend on it.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
        The source of randomness. None uses NumPy's global generator.
    verbose : int, default=0
        A positive value shows a progress bar.
    warm_start : bool, default=False
        Whether `fit` keeps the existing trees, and adds trees up to `n_estimators`.
    class_weight : dict, list of dict, "balanced", "balanced_subsample" or None, default=None
        The weight of each class, with one dict for each output. "balanced" gives every class the same total weight, and
        "balanced_subsample" does so within each tree's sample.
    ccp_alpha : float, default=0.0
        The penalty for each leaf in minimal cost-complexity pruning.
    max_samples : int, float or None, default=None
        The number of rows, or groups, in each bootstrap sample. A float is a fraction of them, and None is all. It
        needs `bootstrap=True`.
    monotonic_cst : array-like of int, dict or None, default=None
        For each column, or for those that a dict names: 1 if the probability of the second class must be non-decreasing
        in it, -1 if non-increasing, and 0 for no constraint. It needs a single output with two classes.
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
    leaf : {"constant", "logistic", "naive_bayes"}, default="constant"
        The model in each leaf: class frequencies, a ridge logistic regression, or Gaussian naive Bayes. The last two
        raise the minimum leaf size.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,), or list of ndarray
        The class labels, with an array for each output if there are several.
    n_classes_ : int or list of int
        The number of classes of each output.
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
    expected_value_ : ndarray or list of ndarray
        The baseline of `shap_values`.
    oob_score_ : float
        The out-of-bag accuracy. It is available whenever `bootstrap=True`.
    oob_decision_function_ : ndarray of shape (n_training_rows, n_classes)
        The out-of-bag class probabilities. Several outputs add a last axis.

    References
    ----------
    Geurts, P., Ernst, D. and Wehenkel, L. (2006). Extremely randomized trees.

    Ho, T. K. (1998). The random subspace method for constructing decision forests.

    Examples
    --------
    >>> import hedgerow as hr
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> forest = hr.ExtraTreesClassifier(random_state=0).fit(X, y)
    >>> forest.predict_proba(X[:1]).round(2)
    array([[1., 0., 0.]])
    """

    _RANDOM_THRESHOLDS = True

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: ColumnCount = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Callable[[Array, Array], float] = False,
        n_jobs: int | None = None,
        random_state: SeedLike = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: ClassWeight = None,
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
