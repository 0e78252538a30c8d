"""Fitting an estimator on the training rows of one split, and predicting its test rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from hedgerow._data.arrays import as_array
from hedgerow._data.third_party import clone_with_seed, get_weight_parameter_name, take_subset
from hedgerow._evaluation.splits import Split
from hedgerow._metrics.metric import Metric
from hedgerow._metrics.predictions import find_positive_index
from hedgerow._metrics.registry import InputType
from hedgerow._utils.types import Array, FloatArray, IntArray, TableLike, VectorLike
from hedgerow._utils.validation import check_option


class ClassScoreRequest(NamedTuple):
    """How to obtain class scores from a classifier, for a metric that does not take predicted labels."""

    classes: Array
    method_names: tuple[str, ...]  # in order of preference
    positive_index: int | None  # the only column that a user's metric function receives, if there are two classes


def create_class_score_request(
    metric: Metric, response_method: str | None, classes: Array | None
) -> ClassScoreRequest | None:
    """Return None if the metric takes the output of `predict`."""
    if response_method is not None:
        check_option("response_method", response_method, ("predict", "predict_proba", "decision_function"))
    if response_method == "predict" or (response_method is None and not metric.requires_scores):
        return None
    if classes is None:
        raise ValueError(
            f"Scores for {metric.display_name} are for classifiers. For a regressor, try 'rmse', 'mae' or 'r2'."
        )
    method_names: tuple[str, ...]
    if response_method is not None:
        method_names = (response_method,)
    elif metric.input_type is InputType.PROBABILITIES:
        method_names = ("predict_proba",)
    else:
        method_names = ("predict_proba", "decision_function")
    positive_index = 1 if metric.pos_label is None else find_positive_index(classes, metric.pos_label)
    takes_one_column = len(classes) == 2 and not metric.name
    return ClassScoreRequest(classes, method_names, positive_index if takes_one_column else None)


@dataclass(frozen=True, kw_only=True)
class FitTask:
    """The data that all fits share. It is pickled if the workers are processes."""

    X: TableLike
    y: VectorLike
    weights: FloatArray | None
    fit_params: Mapping[str, Any]
    class_score_request: ClassScoreRequest | None

    def fit_and_predict(self, template: BaseEstimator, split: Split, seed: int) -> Array:
        estimator = clone_with_seed(template, seed, keeps_seeds=True)
        fit_params = {name: self._subset_fit_param(value, split.train) for name, value in self.fit_params.items()}
        if self.weights is not None:
            fit_params[get_weight_parameter_name(estimator)] = self.weights[split.train]
        columns = split.train if get_tags(estimator).input_tags.pairwise else None
        estimator.fit(take_subset(self.X, split.train, columns), take_subset(self.y, split.train), **fit_params)
        X_test = take_subset(self.X, split.test, columns)
        if self.class_score_request is not None:
            return _predict_class_scores(estimator, X_test, self.class_score_request)
        predict_params = {}
        if "exposure" in self.fit_params:  # a count model also needs the exposure of the rows that it predicts
            predict_params["exposure"] = as_array(self.fit_params["exposure"], "exposure")[split.test]
        return as_array(estimator.predict(X_test, **predict_params), "predict")

    def _subset_fit_param(self, value: Any, rows: IntArray) -> Any:
        """Select `rows` of a parameter that has a value for each row of X."""
        if np.shape(value)[:1] != (self.X.shape[0],):
            return value
        return take_subset(value if hasattr(value, "shape") else np.asarray(value), rows)


def _predict_class_scores(estimator: BaseEstimator, X: TableLike, request: ClassScoreRequest) -> FloatArray:
    """Return a column for every class, including any that the training rows lacked."""
    method_name = next((name for name in request.method_names if hasattr(estimator, name)), None)
    if method_name is None:
        raise TypeError(f"This metric needs scores, and {type(estimator).__name__} has no {request.method_names[0]}.")
    fitted_class_scores = getattr(estimator, method_name)(X)
    if fitted_class_scores.ndim == 1:
        fitted_class_scores = np.column_stack([-fitted_class_scores, fitted_class_scores])
    are_probabilities = method_name == "predict_proba"
    if not are_probabilities and len(request.classes) > 2 and _has_one_vs_one_scores(estimator):
        raise ValueError("This metric needs a score for each class. Set decision_function_shape='ovr'.")
    classes = request.classes.tolist()
    absent_class_score = 0.0 if are_probabilities else -np.inf
    scores = np.full((len(fitted_class_scores), len(classes)), absent_class_score)
    scores[:, [classes.index(label) for label in estimator.classes_.tolist()]] = fitted_class_scores
    return scores if request.positive_index is None else scores[:, request.positive_index]


def _has_one_vs_one_scores(estimator: BaseEstimator) -> bool:
    return any(name.endswith("function_shape") and value == "ovo" for name, value in estimator.get_params().items())
