"""The public bagging estimators."""

from collections.abc import Callable
from typing import Any

from sklearn.base import BaseEstimator

from hedgerow._bagging.base import BaseBagging
from hedgerow._ensemble.classifier import EnsembleClassifierMixin
from hedgerow._ensemble.regressor import EnsembleRegressorMixin
from hedgerow._forest.classifier import RandomForestClassifier
from hedgerow._forest.regressor import RandomForestRegressor
from hedgerow._forest.targets import (
    Targets,
    create_class_attributes,
    read_classification_targets,
    read_regression_targets,
)
from hedgerow._utils.types import Array, SeedLike, VectorLike


class BaggingRegressor(EnsembleRegressorMixin, BaseBagging):
    """Bagging of any scikit-learn regressor or pipeline, with calibrated intervals, quantiles and standard errors.

    Parameters
    ----------
    estimator : estimator or None, default=None
        The regressor or pipeline that each member is a clone of. It receives X in the user's container type, unless it
        is a scikit-learn estimator that would only convert a frame to an array. None is one of hedgerow's trees.
    n_estimators : int, default=50
        The number of members.
    max_samples : int, float or None, default=None
        The number of rows, or groups, that each member draws. A float is a fraction of them, and None is their number.
    max_features : int or float, default=1.0
        The number of columns that each member draws. A float is a fraction of them.
    bootstrap : bool, default=True
        Whether rows are drawn with replacement.
    bootstrap_features : bool, default=False
        Whether columns are drawn with replacement. A column of a frame is passed at most once.
    oob_score : bool or callable, default=False
        Out-of-bag results do not depend on it. True or a function makes `fit` check that every row is out of bag for
        some member. A function `metric(y_true, y_pred)` also replaces R^2 in `oob_score_`.
    n_jobs : int or None, default=None
        The number of members that are fitted at once, on threads unless `joblib.parallel_config` selects another
        backend. None uses every core.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
        Seeds the samples, and every `random_state` parameter inside the members.
    verbose : int, default=0
        A positive value shows a progress bar.

    Attributes
    ----------
    estimators_ : list of estimators
        The members.
    estimators_samples_ : list of ndarray
        The row indices of each member's sample.
    estimators_features_ : list of ndarray
        The column indices of each member.
    oob_prediction_ : ndarray of shape (n_rows,) or (n_rows, n_outputs)
        Each training row's out-of-bag prediction.
    oob_score_ : float
        The out-of-bag R^2, or the value of the `oob_score` function.
    n_features_in_ : int
        The number of columns of the training X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if the training X had names.
    n_outputs_ : int
        The number of outputs.

    References
    ----------
    Breiman (1996). Bagging predictors.

    Examples
    --------
    >>> import hedgerow as hr
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = hr.BaggingRegressor(LinearRegression(), random_state=0).fit(X, y)
    >>> round(model.oob_score_, 1)
    0.5
    >>> model.predict_interval(X[:3], 0.9).shape
    (3, 2)
    """

    _DEFAULT_FOREST_TYPE = RandomForestRegressor

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        n_estimators: int = 50,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool | Callable[[Array, Array], float] = False,
        n_jobs: int | None = None,
        random_state: SeedLike = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())

    def _read_targets(self, y: VectorLike, n_rows: int, sample_weight: VectorLike) -> tuple[Targets, dict[str, Any]]:
        return read_regression_targets(y, n_rows, sample_weight=sample_weight), {}


class BaggingClassifier(EnsembleClassifierMixin, BaseBagging):
    """Bagging of any scikit-learn classifier or pipeline, with calibrated prediction sets and standard errors.

    The members' probabilities are averaged, or their votes if they have no `predict_proba`. y must have one output.

    Parameters
    ----------
    estimator : estimator or None, default=None
        The classifier or pipeline that each member is a clone of. It receives X in the user's container type, unless it
        is a scikit-learn estimator that would only convert a frame to an array. None is one of hedgerow's trees.
    n_estimators : int, default=50
        The number of members.
    max_samples : int, float or None, default=None
        The number of rows, or groups, that each member draws. A float is a fraction of them, and None is their number.
    max_features : int or float, default=1.0
        The number of columns that each member draws. A float is a fraction of them.
    bootstrap : bool, default=True
        Whether rows are drawn with replacement.
    bootstrap_features : bool, default=False
        Whether columns are drawn with replacement. A column of a frame is passed at most once.
    oob_score : bool or callable, default=False
        Out-of-bag results do not depend on it. True or a function makes `fit` check that every row is out of bag for
        some member. A function `metric(y_true, y_pred)` also replaces accuracy in `oob_score_`.
    n_jobs : int or None, default=None
        The number of members that are fitted at once, on threads unless `joblib.parallel_config` selects another
        backend. None uses every core.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
        Seeds the samples, and every `random_state` parameter inside the members.
    verbose : int, default=0
        A positive value shows a progress bar.

    Attributes
    ----------
    estimators_ : list of estimators
        The members. They are fitted to class indices, and one whose sample has a single class is not fitted.
    estimators_samples_ : list of ndarray
        The row indices of each member's sample.
    estimators_features_ : list of ndarray
        The column indices of each member.
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    n_classes_ : int
        The number of classes.
    oob_decision_function_ : ndarray of shape (n_rows, n_classes)
        Each training row's out-of-bag class probabilities.
    oob_score_ : float
        The out-of-bag accuracy, or the value of the `oob_score` function.
    n_features_in_ : int
        The number of columns of the training X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if the training X had names.
    n_outputs_ : int
        The number of outputs, which is 1.

    References
    ----------
    Breiman (1996). Bagging predictors.

    Examples
    --------
    >>> import hedgerow as hr
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> X, y = load_iris(return_X_y=True)
    >>> model = hr.BaggingClassifier(SVC(), random_state=0).fit(X, y)
    >>> model.predict_set(X[:1])
    array([[ True, False, False]])
    """

    _DEFAULT_FOREST_TYPE = RandomForestClassifier

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        n_estimators: int = 50,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool | Callable[[Array, Array], float] = False,
        n_jobs: int | None = None,
        random_state: SeedLike = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())

    def _read_targets(self, y: VectorLike, n_rows: int, sample_weight: VectorLike) -> tuple[Targets, dict[str, Any]]:
        targets, classes_by_output = read_classification_targets(y, n_rows, sample_weight=sample_weight)
        if len(classes_by_output) > 1:
            raise ValueError(
                f"{type(self).__name__} takes one output, and y has {len(classes_by_output)}. Fit one estimator for "
                "each output."
            )
        return targets, create_class_attributes(classes_by_output)
