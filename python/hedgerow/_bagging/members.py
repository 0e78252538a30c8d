"""One member of a bagging ensemble."""

import copy
from typing import NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from hedgerow._data.third_party import take_subset
from hedgerow._estimator.meta_estimators import transform_until_final_step
from hedgerow._utils.types import FloatArray, IntArray, TableLike


class Member(NamedTuple):
    estimator: BaseEstimator  # a classifier is fitted to class indices
    columns: IntArray | None  # the columns of X that it receives; None for all
    # Set if the member's sample has one class. Many classifiers reject that, so `estimator` is then not fitted.
    constant_class: int | None = None

    def predict_channels(self, X: TableLike, n_classes: int, rows: IntArray | None = None) -> FloatArray:
        """Return shape (n_rows, n_channels) for `rows` of X, or for all rows. `n_classes` is 0 in regression."""
        X = take_subset(X, rows, self.columns)
        if n_classes:
            predictions = self._predict_probabilities(X, n_classes)
        else:
            predictions = np.asarray(self.estimator.predict(X), dtype=np.float64).reshape(X.shape[0], -1)
        if not np.isfinite(predictions).all():
            raise ValueError(f"A bagged {type(self.estimator).__name__} predicted NaN or infinity.")
        return predictions

    def _predict_probabilities(self, X: TableLike, n_classes: int) -> FloatArray:
        """A classifier without `predict_proba` gives probability 1 to its predicted class."""
        n_rows = X.shape[0]
        if self.constant_class is None and hasattr(self.estimator, "predict_proba"):
            probabilities = np.asarray(self.estimator.predict_proba(X), dtype=np.float64)
            if probabilities.shape[1] >= n_classes:
                return probabilities
            padded = np.zeros((n_rows, n_classes))  # the member's sample lacks some classes
            padded[:, self.estimator.classes_] = probabilities
            return padded
        classes = self.estimator.predict(X) if self.constant_class is None else self.constant_class
        votes = np.zeros((n_rows, n_classes))
        votes[np.arange(n_rows), classes] = 1
        return votes

    def compute_final_step_inputs(self, X: TableLike) -> TableLike | None:
        """Return what a pipeline's final step receives, or X itself for any other estimator.

        Return None if that step is a meta-estimator, whose inner estimators might ignore some columns.
        """
        final_step = self.estimator
        if isinstance(self.estimator, Pipeline):
            X = transform_until_final_step(self.estimator, take_subset(X, None, self.columns))
            final_step = self.estimator[-1]
        is_meta_estimator = any(hasattr(value, "fit") for value in final_step.get_params().values())
        return None if is_meta_estimator else X

    def set_feature_names(self, frame: TableLike) -> None:
        """Give a member that was fitted to the array of `frame` the `feature_names_in_` of a fit to `frame`."""
        names = np.array(frame.columns, dtype=object)
        if self.columns is not None:
            names = names[self.columns]
        if self.constant_class is None and all(type(name) is str for name in names):
            self.estimator.feature_names_in_ = names

    def copy_without_feature_names(self) -> Self:
        """Return a shallow copy that accepts an array in place of a frame, without a warning."""
        estimator = copy.copy(self.estimator)
        vars(estimator).pop("feature_names_in_", None)
        return self._replace(estimator=estimator)
