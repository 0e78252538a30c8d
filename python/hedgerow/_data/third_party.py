"""Fitting any scikit-learn estimator to a subset of a table."""

import inspect
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from hedgerow._data.arrays import as_array
from hedgerow._data.column_table import ColumnTable, as_column_table, is_column_mapping
from hedgerow._data.containers import cast_string_views, is_frame, is_pandas_like, is_series, is_sparse
from hedgerow._data.inference import infer_column
from hedgerow._data.source import TableSource, open_source
from hedgerow._utils.types import Array, TableLike

_SEED_MODULUS = 2**32  # scikit-learn accepts 32-bit seeds


def make_indexable(X: TableLike) -> TableLike:
    """Return X in a form that `take_subset` accepts. Frames stay frames, as a pipeline may select columns by name."""
    if is_sparse(X):
        return X.tocsr()
    if is_frame(X) or is_series(X) or isinstance(X, ColumnTable):
        return cast_string_views(X)
    if is_column_mapping(X):
        return as_column_table(X, "X")
    if isinstance(X, list | tuple) and all(isinstance(item, str | dict) for item in X):
        return np.array(X, dtype=object)  # documents or records, for a vectorizer
    array = as_array(X, "X")
    if array.ndim == 0:
        raise TypeError(f"X must have a row for each observation; got {type(X).__name__}.")
    return array


def take_subset(X: TableLike, rows: Array | None = None, columns: Array | None = None) -> TableLike:
    """Select rows and columns by index, preserving the container type. None selects all."""
    if is_pandas_like(X):
        X = X if rows is None else X.iloc[rows]
        return X if columns is None else X.iloc[:, columns]
    if is_frame(X) or is_series(X):
        wrapped = nw.from_native(cast_string_views(X), eager_only=True, allow_series=True)
        return nw.to_native(_index_like_array(wrapped, rows, columns))
    return _index_like_array(X, rows, columns)


def cast_text_columns(X: TableLike) -> TableLike:
    """Cast a frame's text columns to categorical or numeric dtypes, so that all its subsamples are read alike.

    A subsample without the column's few "V45" codes would otherwise read "401.9" and "428.0" as numbers.
    """
    if not is_frame(X):
        return X
    X = cast_string_views(X)
    source = open_source(X, None, "X")
    if source.numeric_matrix is not None:
        return X
    cast_columns = []
    for column in range(source.n_columns):
        if column not in source.numeric_columns and (series := _cast_text_column(source, column)) is not None:
            cast_columns.append(series)
    return nw.from_native(X, eager_only=True).with_columns(*cast_columns).to_native() if cast_columns else X


def get_weight_parameter_name(estimator: BaseEstimator) -> str:
    """Return the keyword by which `estimator.fit` takes sample weights."""
    if isinstance(estimator, Pipeline) and not get_config()["enable_metadata_routing"]:
        final_step_name = estimator.steps[-1][0]
        return f"{final_step_name}__{get_weight_parameter_name(estimator[-1])}"
    parameters = inspect.signature(estimator.fit).parameters
    takes_any_keyword = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    if "sample_weight" not in parameters and not takes_any_keyword:
        raise ValueError(f"{type(estimator).__name__}.fit takes no sample_weight, so sample_weight must be None.")
    return "sample_weight"


def clone_with_seed(template: BaseEstimator, seed: int, keeps_seeds: bool = False) -> BaseEstimator:
    """Clone an estimator and set each `random_state` in it. With `keeps_seeds`, set only those that are None."""
    estimator = clone(template)
    names = sorted(
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and (value is None or not keeps_seeds)
    )
    seeds = {name: (seed + index) % _SEED_MODULUS for index, name in enumerate(names)}
    return estimator.set_params(**seeds)


def _index_like_array(X: TableLike, rows: Array | None, columns: Array | None) -> TableLike:
    X = X if rows is None else X[rows]
    return X if columns is None else X[:, columns.tolist()]


def _cast_text_column(source: TableSource, column: int) -> nw.Series[Any] | None:
    """Return a frame's text column as categories or numbers, or None if it is neither."""
    raw = source.read_column(column)
    if not raw.is_text:
        return None
    inferred = infer_column(raw, source.describe_column(column), digits_are_numbers=False)
    series = source.get_column(column)
    assert isinstance(series, nw.Series)
    if raw.labels and inferred.kind == "categories":
        return series.cast(nw.Categorical)
    if inferred.kind == "numbers":
        return nw.new_series(series.name, inferred.values, backend=series.implementation)
    return None
