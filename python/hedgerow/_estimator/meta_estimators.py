"""Intervals, quantiles and sets from a model inside scikit-learn's pipelines, searches and target transforms."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from hedgerow._data.vectors import read_probability_levels
from hedgerow._estimator.base import Estimator
from hedgerow._estimator.target_transforms import InverseTargetTransform
from hedgerow._utils.types import Array, BoolArray, FloatArray, TableLike

# A fitted search has the first attribute, and an unfitted one has one of the others.
_SEARCH_ATTRIBUTES = ("best_estimator_", "param_grid", "param_distributions")


class _MethodCall(NamedTuple):
    """A call `model.name(X, argument, **options)` that is to be made on the innermost model."""

    name: str
    argument: Any  # a confidence level, or the quantile levels
    options: dict[str, Any]
    sides: Array  # for each returned level: -1 below the median, 1 above it, and 0 at it
    is_mirrored: bool = False  # whether an odd number of decreasing transforms enclose the model

    def mirror_levels(self) -> _MethodCall:
        """A decreasing transform maps level q to 1 - q. The order is reversed too, so sorted levels stay sorted."""
        return self._replace(sides=-self.sides[::-1], is_mirrored=not self.is_mirrored)

    def call_method(self, model: BaseEstimator, X: TableLike) -> Any:
        method: Callable[..., Any] = getattr(model, self.name)
        if self.is_mirrored and self.name == "predict_quantiles":  # an equal-tailed interval is symmetric in its levels
            return method(X, 1 - np.flip(self.argument), **self.options)
        return method(X, self.argument, **self.options)


def predict_interval(
    model: BaseEstimator, X: TableLike, confidence_level: float = 0.95, **options: Any
) -> FloatArray | list[FloatArray]:
    """Call `predict_interval` on a model, or on the model inside pipelines, searches and monotone target transforms.

    Parameters
    ----------
    model : estimator
        A fitted model that has `predict_interval`, inside any nesting of `Pipeline`, `TransformedTargetRegressor`,
        `FrozenEstimator` and searches with `refit=True`.
    X : table of shape (n_rows, n_features)
        The query rows, as `model.predict` takes them.
    confidence_level : float, default=0.95
        The nominal coverage probability, strictly between 0 and 1.
    **options : dict
        Keyword arguments for the inner model's method, such as `of="mean"`.

    Returns
    -------
    ndarray of shape (n_rows, 2) or (n_rows, n_outputs, 2)
        The lower and upper bounds, on the scale of the original y. For a classifier, the result of its method.

    Raises
    ------
    TypeError
        If the innermost model has no `predict_interval`.
    ValueError
        If a target transform mixes the outputs, or is increasing for some and decreasing for others.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> from sklearn.compose import TransformedTargetRegressor
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> forest = hr.RandomForestRegressor(30, random_state=0)
    >>> model = TransformedTargetRegressor(forest, func=np.log, inverse_func=np.exp).fit(X, y)
    >>> hr.predict_interval(model, X[:3], 0.9).shape
    (3, 2)
    """
    call = _MethodCall("predict_interval", confidence_level, options, sides=np.array([-1, 1]))
    bounds: FloatArray | list[FloatArray] = _call_inner_model(model, X, call)
    return bounds


def predict_quantiles(model: BaseEstimator, X: TableLike, quantiles: ArrayLike, **options: Any) -> FloatArray:
    """Call `predict_quantiles` on a model, or on the model inside pipelines, searches and monotone target transforms.

    Parameters
    ----------
    model : estimator
        A fitted model that has `predict_quantiles`, nested as for `predict_interval`.
    X : table of shape (n_rows, n_features)
        The query rows, as `model.predict` takes them.
    quantiles : float or array-like of shape (n_quantiles,)
        The quantile levels, between 0 and 1.
    **options : dict
        Keyword arguments for the inner model's method, such as `of="mean"`.

    Returns
    -------
    ndarray of shape (n_rows, n_quantiles) or (n_rows, n_outputs, n_quantiles)
        The quantiles on the scale of the original y, without the last axis if `quantiles` is a scalar.

    Raises
    ------
    TypeError
        If the innermost model has no `predict_quantiles`.
    ValueError
        If a target transform mixes the outputs, or is increasing for some and decreasing for others.

    Examples
    --------
    >>> import hedgerow as hr
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = make_pipeline(StandardScaler(), hr.RandomForestRegressor(30, random_state=0)).fit(X, y)
    >>> hr.predict_quantiles(model, X[:2], [0.1, 0.5, 0.9]).shape
    (2, 3)
    """
    if np.ndim(quantiles) == 0:
        return predict_quantiles(model, X, np.ravel(quantiles), **options)[..., 0]
    sides = np.sign(read_probability_levels(quantiles, "quantiles") - 0.5)
    values: FloatArray = _call_inner_model(model, X, _MethodCall("predict_quantiles", quantiles, options, sides))
    return values


def predict_set(
    model: BaseEstimator, X: TableLike, confidence_level: float = 0.9, **options: Any
) -> BoolArray | list[BoolArray]:
    """Call `predict_set` on a classifier, or on the classifier inside pipelines and searches.

    Parameters
    ----------
    model : estimator
        A fitted classifier that has `predict_set`, inside any nesting of `Pipeline`, `FrozenEstimator` and searches
        with `refit=True`.
    X : table of shape (n_rows, n_features)
        The query rows, as `model.predict` takes them.
    confidence_level : float, default=0.9
        The nominal coverage probability, strictly between 0 and 1.
    **options : dict
        Keyword arguments for the inner model's method, such as `by_class=True`.

    Returns
    -------
    ndarray of bool of shape (n_rows, n_classes), or a list of one for each output
        Whether each class of `classes_` is in each row's set.

    Raises
    ------
    TypeError
        If the innermost model has no `predict_set`.

    Examples
    --------
    >>> import hedgerow as hr
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> X, y = load_iris(return_X_y=True)
    >>> model = make_pipeline(StandardScaler(), hr.RandomForestClassifier(random_state=0)).fit(X, y)
    >>> hr.predict_set(model, X[:1])
    array([[ True, False, False]])
    """
    call = _MethodCall("predict_set", confidence_level, options, sides=np.zeros(0))
    sets: BoolArray | list[BoolArray] = _call_inner_model(model, X, call)
    return sets


def transform_until_final_step(pipeline: Pipeline, X: TableLike) -> TableLike:
    """Return the input of a fitted pipeline's final step."""
    check_is_fitted(pipeline)
    for _, step in pipeline.steps[:-1]:
        if hasattr(step, "transform"):  # "passthrough" and resamplers have none
            X = step.transform(X)
    return X


def _call_inner_model(model: BaseEstimator, X: TableLike, call: _MethodCall) -> Any:
    if isinstance(model, FrozenEstimator):
        return _call_inner_model(model.estimator, X, call)
    if isinstance(model, Pipeline):
        return _call_inner_model(model[-1], transform_until_final_step(model, X), call)
    if isinstance(model, TransformedTargetRegressor):
        return _call_through_target_transform(model, X, call)
    if hasattr(model, call.name):
        return call.call_method(model, X)
    if any(hasattr(model, attribute) for attribute in _SEARCH_ATTRIBUTES):
        check_is_fitted(model, "best_estimator_", msg="This %(name)s has no best_estimator_. Fit it with refit=True.")
        return _call_inner_model(model.best_estimator_, X, call)
    message = (
        f"{type(model).__name__} has no {call.name}. hedgerow's regressors have intervals and quantiles, and its "
        "classifiers have sets."
    )
    if not isinstance(model, Estimator):
        message += " Wrap any other estimator in hr.BaggingRegressor or hr.BaggingClassifier."
    raise TypeError(message)


def _call_through_target_transform(model: TransformedTargetRegressor, X: TableLike, call: _MethodCall) -> FloatArray:
    check_is_fitted(model)
    inverse = InverseTargetTransform(model.transformer_, model.regressor_.predict(X))
    if inverse.is_decreasing:
        call = call.mirror_levels()
    quantiles = inverse.invert_quantiles(_call_inner_model(model.regressor_, X, call), call.sides)
    return quantiles[..., ::-1] if inverse.is_decreasing else quantiles
