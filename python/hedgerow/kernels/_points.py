"""Conversion of tables to the float matrices that kernels read: times become days, and categories become codes."""

import datetime
import itertools
from collections.abc import Sequence

import narwhals.stable.v2 as nw
import numpy as np

from hedgerow._data import Schema, Table, read_table
from hedgerow._data.column_table import as_column_table
from hedgerow._data.containers import is_series
from hedgerow._data.encoding import Encoding
from hedgerow._data.feature_matrix import get_columns
from hedgerow._data.labels import normalize_categories
from hedgerow._data.parsing import is_time
from hedgerow._data.raw_column import Label
from hedgerow._data.source import open_source
from hedgerow._utils.types import FloatArray, TableLike
lazy from hedgerow.kernels._base import Kernel

type TimeLike = datetime.timedelta | datetime.date | np.timedelta64 | np.datetime64

TIME_TYPES = (datetime.timedelta, datetime.date, np.timedelta64, np.datetime64)
_MISSING_CATEGORY_CODE = -1


def as_kernel_input(X: TableLike) -> TableLike:
    """Convert a series, index or vector of times or ISO date strings to a table of one column."""
    if isinstance(X, np.ndarray | list):
        is_time_vector = getattr(X, "ndim", 1) == 1 and len(X) > 0 and is_time(X[0])
        return np.array(X)[:, None] if is_time_vector else as_column_table(X, "X")

    is_flat_index = hasattr(X, "nlevels") and X.nlevels == 1
    native_series = X.to_series() if is_flat_index else X
    if not is_series(native_series):
        return as_column_table(X, "X")
    series = nw.from_native(native_series, series_only=True)
    if len(series) == 0:
        return as_column_table(X, "X")
    if not (series.dtype.is_temporal() or is_time(series.item(0))):
        return X
    if series.implementation.is_pandas():
        return native_series.to_frame(0)
    return series.to_numpy()[:, None]


def read_training_points(X: TableLike, kernel: object = None) -> tuple[Schema, FloatArray]:
    """Infer the schema of X, and convert X.

    An ordered categorical becomes its ranks, unless it has missing values or `kernel` reads it as nominal.
    """
    X = as_kernel_input(X)
    table = read_table(X, categorical="from_dtype")
    encodings = table.schema.encodings
    for column, encoding in encodings.items():
        if encoding.was_all_missing and _has_category_dtype(X, column):
            encodings[column] = Encoding("categories", normalizes_labels=True, had_missing_labels=True)
        elif encoding.kind == "ordered categories" and encoding.had_missing_labels:
            encodings[column] = encoding._replace(kind="categories")

    ordered_columns = [column for column, encoding in encodings.items() if encoding.kind == "ordered categories"]
    if ordered_columns and isinstance(kernel, Kernel):
        for column in _find_unranked_columns(kernel, table.schema, ordered_columns):
            encodings[column] = encodings[column]._replace(kind="categories")
    return table.schema, convert_to_points(table)


def _has_category_dtype(X: TableLike, column: int) -> bool:
    return open_source(X, None, "X").read_column(column, as_categories=False).kind == "categories"


def _find_unranked_columns(kernel: Kernel, schema: Schema, ordered_columns: list[int]) -> list[int]:
    """Return those of `ordered_columns` that `kernel` reads as nominal."""
    leaves = kernel._get_column_leaves()
    numeric_leaves = [leaf for leaf in leaves if not leaf._is_categorical]
    categorical_leaves = [leaf for leaf in leaves if leaf._is_categorical]
    ranked_columns = {column for leaf in numeric_leaves for column in leaf._resolve_explicit_columns(schema)}
    candidates = [column for column in ordered_columns if column not in ranked_columns]
    if any(leaf.columns is None for leaf in categorical_leaves):
        return candidates
    try:
        kernel._add_categorical_factor(schema)._compile(schema)
    except ValueError:  # for example, it has one length scale for each numeric column
        return candidates
    nominal_columns = {column for leaf in categorical_leaves for column in leaf._resolve_explicit_columns(schema)}
    return [column for column in candidates if column in nominal_columns]


def extend_categories(schema: Schema, X: TableLike, name: str = "X") -> Schema:
    """Return `schema` with a distinct code for each category of X that it lacks."""
    nominal_columns = schema.nominal_columns if schema.encodings else ()
    if not nominal_columns:
        return schema
    source = open_source(X, schema, name)
    if source.n_columns != schema.n_columns:  # reading X will raise the error
        return schema
    encodings = dict(schema.encodings)
    for column in nominal_columns:
        labels = source.read_column(column, as_categories=True).labels
        if not set(encodings[column].categories).issuperset(labels):
            encodings[column] = _extend_encoding(encodings[column], labels, source.describe_column(column))
    return schema._replace(encodings=encodings)


def _extend_encoding(encoding: Encoding, labels: Sequence[Label], column_description: str) -> Encoding:
    is_new = encoding.find_codes(labels, column_description) < 0
    new_labels: Sequence[Label] = list(itertools.compress(labels, is_new))
    if encoding.categories:
        # Text is not added to numeric categories, nor numbers to text.
        text_flags = {isinstance(category, str) for category in encoding.categories}
        new_labels = [label for label in new_labels if isinstance(label, str) in text_flags]
    if encoding.normalizes_labels:
        new_labels = normalize_categories(new_labels)
    return encoding._replace(categories=(*encoding.categories, *dict.fromkeys(new_labels)))


def convert_to_points(table: Table, name: str = "X") -> FloatArray:
    """Return a finite matrix. In a nominal column, a missing value is one more category."""
    if not table.schema.encodings:
        return table.to_finite_matrix(name)
    _check_ranks(table, name)
    nominal_columns = table.schema.nominal_columns
    if nominal_columns:
        columns = tuple(
            np.nan_to_num(values, nan=_MISSING_CATEGORY_CODE) if column in nominal_columns else values
            for column, values in enumerate(get_columns(table.features))
        )
        table = table._replace(features=columns)
    return table.to_finite_matrix(name)


def _check_ranks(table: Table, name: str) -> None:
    for column, encoding in table.schema.encodings.items():
        if encoding.kind != "ordered categories":
            continue
        is_unranked = np.isnan(get_columns(table.features)[column])
        if is_unranked.any():
            raise ValueError(
                f"Column {table.schema.format_column(column)} of {name} is missing at row {is_unranked.argmax()}, "
                "or has a label there that is not among the ordered categories of training, so it has no rank. "
                "Fill the value, list the label in the training dtype, or fit with an unordered categorical."
            )
