"""The base classes of all estimators, which extend scikit-learn's."""

from typing import Any, ClassVar

import numpy as np
from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from hedgerow._data import Schema, Table, has_column_names, read_query_table
from hedgerow._data.alignment import check_row_order, match_class_spelling, order_outputs
from hedgerow._data.arrays import as_array
from hedgerow._data.containers import is_series
from hedgerow._serialization.pickling import Picklable
from hedgerow._utils.random import create_seed
from hedgerow._utils.types import SeedLike, TableLike, VectorLike
from hedgerow._utils.warnings import HedgerowWarning, warn


class DataConversionWarning(HedgerowWarning, exceptions.DataConversionWarning):
    """`y` was a column where a vector was expected."""


def read_and_check_queries(schema: Schema, X: TableLike, name: str, model_name: str, sparse: bool = False) -> Table:
    """Read `X` with a fitted schema. `name` and `model_name` appear in messages."""
    table = read_query_table(X, schema, name, model_name=model_name, sparse=sparse)
    if schema.names and not schema.has_integer_names and not has_column_names(X):
        warn(f"{name} does not have valid feature names, unlike the training table, so columns are taken in order.")
    return table


class Estimator(Picklable, BaseEstimator):
    """`fit` works on local variables and calls `_set_fitted_state` last, so a failed fit changes nothing."""

    _ACCEPTS_SPARSE: ClassVar[bool] = False

    n_features_in_: int
    random_state: SeedLike
    _schema: Schema
    _output_names: list[str] | None = None  # if y was a frame of several outputs

    def _store_parameters(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's `locals()` as attributes. As scikit-learn requires, they are validated in `fit`."""
        self.__dict__.update({name: value for name, value in arguments.items() if name not in ("self", "__class__")})

    def _set_fitted_state(self, table: Table, **attributes: Any) -> None:
        self._set_fitted_schema(table.schema, **attributes)

    def _set_fitted_schema(self, schema: Schema, **attributes: Any) -> None:
        attributes.update(n_features_in_=schema.n_columns, _schema=schema)
        if schema.names and not schema.has_integer_names:
            attributes["feature_names_in_"] = np.array(schema.names, dtype=object)
        else:
            self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(attributes)

    def _check_is_fitted(self) -> None:
        if "n_features_in_" not in vars(self):
            raise exceptions.NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _read_queries(self, X: TableLike, name: str = "X") -> Table:
        self._check_is_fitted()
        return read_and_check_queries(
            self._schema, X, name, model_name=type(self).__name__, sparse=self._ACCEPTS_SPARSE
        )

    def _read_y(self, y: VectorLike) -> VectorLike:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if is_series(y):
            return y
        y = as_array(y, "y")
        if y.shape[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel() instead."
            warn(message, DataConversionWarning)
            return y[:, 0]
        return y

    def _align_targets(self, X: TableLike, y: VectorLike, **row_arguments: VectorLike) -> VectorLike:
        """Return y for a fitted model, with its outputs in the training order."""
        check_row_order(X=X, y=y, **row_arguments)
        return order_outputs(y, self._output_names, "y")

    def _create_seed(self) -> int:
        # As in scikit-learn, None draws from NumPy's global generator, so that np.random.seed repeats a fit.
        source = np.random.mtrand._rand if self.random_state is None else self.random_state
        return create_seed("random_state", source)


class Regressor(RegressorMixin, Estimator):
    def score(self, X: TableLike, y: VectorLike, sample_weight: VectorLike = None) -> float:
        """Return the coefficient of determination R² of the predictions.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            The test rows.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The true values. The columns of a frame are matched to the outputs by name.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row.

        Returns
        -------
        float
            R², averaged over the outputs.
        """
        y = self._align_targets(X, y, sample_weight=sample_weight)
        return float(super().score(X, y, sample_weight))


class Classifier(ClassifierMixin, Estimator):
    def score(self, X: TableLike, y: VectorLike, sample_weight: VectorLike = None) -> float:
        """Return the accuracy of the predictions.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            The test rows.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The true labels. The columns of a frame are matched to the outputs by name.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row.

        Returns
        -------
        float
            The weighted fraction of rows that are classified correctly.
        """
        self._check_is_fitted()
        y = self._align_targets(X, y, sample_weight=sample_weight)
        return float(super().score(X, match_class_spelling(y, self.classes_), sample_weight))
