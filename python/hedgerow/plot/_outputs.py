"""Selecting the one output or class of a model that a plot shows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from hedgerow._utils.types import Array, TableLike
from hedgerow._utils.validation import check_integer


class PlottedOutput(NamedTuple):
    position: int | None  # among the outputs or classes; None if the user chose none and there is no default
    label: str


def resolve_output(model: BaseEstimator, output: int | None) -> PlottedOutput:
    """A binary classifier defaults to its second class."""
    if not hasattr(model, "classes_"):
        return PlottedOutput(output, "prediction")
    if output is None and len(model.classes_) == 2:
        output = 1
    if output is None:
        return PlottedOutput(None, "")
    class_label = model.classes_[check_integer("output", output, 0, len(model.classes_) - 1)]
    return PlottedOutput(output, f"P({class_label})" if hasattr(model, "predict_proba") else f"score for {class_label}")


def select_output(values: ArrayLike, output: int | None, *, ndim: int) -> Array:
    """Return an array with `ndim` axes. If `values` has one more, its axis 1 is of outputs or classes."""
    array = np.asarray(values)
    if array.ndim == ndim:
        return array
    n_outputs = array.shape[1]
    if output is None and n_outputs > 1:
        raise ValueError(f"The model has {n_outputs} outputs or classes. Choose one by its index, with output=.")
    return np.asarray(array[:, check_integer("output", output or 0, 0, n_outputs - 1)])


def predict_response(model: BaseEstimator, X: TableLike, output: int | None) -> Array:
    """Return a regressor's predictions of one output, or a classifier's probabilities or scores of one class."""
    method_names = ("predict_proba", "decision_function") if hasattr(model, "classes_") else ("predict",)
    method_name = next((name for name in method_names if hasattr(model, name)), None)
    if method_name is None:
        raise TypeError(f"{type(model).__name__} has no {' or '.join(method_names)}.")
    values = np.asarray(getattr(model, method_name)(X))
    if method_name == "decision_function" and values.ndim == 1 and output == 0:
        return -values  # a binary decision function scores the second class
    return select_output(values, output, ndim=1)
