"""Encoded tables, which the core reads in place, and the functions that create them from users' data."""

import math
from collections.abc import Collection
from typing import NamedTuple, cast

import numpy as np

from hedgerow._data.arrays import describe_non_finite
from hedgerow._data.encoding import NUMERIC_ENCODING, Encoding
from hedgerow._data.feature_matrix import FeatureMatrix, as_float64, count_rows, get_columns, take_rows, to_dense
from hedgerow._data.inference import infer_column, infer_noncategorical_column
from hedgerow._data.integers import MAX_EXACT_INTEGER
from hedgerow._data.raw_column import RawColumn
from hedgerow._data.schema import CategoricalFeatures, Schema, find_listed_columns, is_from_dtype, is_native_matrix
from hedgerow._data.source import TableSource, open_source
from hedgerow._utils.resources import check_memory
from hedgerow._utils.types import Array, FloatArray, TableLike

_FINITE_MATRIX_BYTES_PER_VALUE = 9.0  # a double, and its entry in the mask of finite values


class Table(NamedTuple):
    features: FeatureMatrix
    n_rows: int
    schema: Schema

    @property
    def n_columns(self) -> int:
        return self.schema.n_columns

    def take_rows(self, rows: Array | slice) -> Table:
        features = take_rows(self.features, rows)
        return Table(features, count_rows(features), self.schema)

    def drop_columns(self, dropped_columns: Collection[int]) -> Table:
        """Return the other columns without their names, or one constant column if there are none."""
        columns = get_columns(self.features)
        remaining = [column for column in range(len(columns)) if column not in dropped_columns]
        encodings = {
            position: self.schema.encodings[column]
            for position, column in enumerate(remaining)
            if column in self.schema.encodings
        }
        features = tuple(columns[column] for column in remaining) or (np.zeros(self.n_rows),)
        return Table(features, self.n_rows, Schema(len(features), None, encodings))

    def to_dense(self) -> Table:
        return self._replace(features=to_dense(self.features))

    def to_finite_matrix(self, name: str = "X") -> FloatArray:
        """Return dense features as C-ordered doubles. A missing or infinite value is an error."""
        n_bytes = _FINITE_MATRIX_BYTES_PER_VALUE * self.n_rows * self.n_columns
        check_memory(n_bytes, f"A copy of {name}", "Pass fewer rows or columns.")
        features = self.features
        if isinstance(features, tuple):
            features = np.column_stack([as_float64(column) for column in features])
        matrix = np.ascontiguousarray(features, dtype=np.float64)
        is_finite = np.isfinite(matrix)
        if not is_finite.all():
            row, column = np.argwhere(~is_finite)[0].tolist()
            raise ValueError(
                f"{name} contains {describe_non_finite(matrix[row, column])} at row {row}, column "
                f"{self.schema.format_column(column)}. Drop the row or fill the value."
            )
        if isinstance(self.features, tuple) or np.asarray(features).dtype.kind in "iu":
            self._check_distinct_as_floats(matrix, name)
        return matrix

    def get_finite_column(self, column: int, name: str = "X") -> FloatArray:
        """Return a copy of one dense column as doubles. A missing or infinite value is an error."""
        values = self.features[column] if isinstance(self.features, tuple) else np.asarray(self.features)[:, column]
        column_name = self.schema.names[column] if self.schema.names else str(column)
        return Table((values,), self.n_rows, Schema(1, (column_name,), {})).to_finite_matrix(name)[:, 0]

    def _check_distinct_as_floats(self, matrix: FloatArray, name: str) -> None:
        columns = self.features if isinstance(self.features, tuple) else np.asarray(self.features).T
        for column in np.flatnonzero(np.abs(matrix).max(axis=0) > MAX_EXACT_INTEGER).tolist():
            if len(np.unique(columns[column])) > len(np.unique(matrix[:, column])):
                raise ValueError(
                    f"Column {self.schema.format_column(column)} of {name} has distinct integers too large to be "
                    "distinct as 64-bit floats. Subtract an offset."
                )


def read_table(
    X: TableLike,
    name: str = "X",
    *,
    categorical: CategoricalFeatures = None,
    for_trees: bool = False,
    sparse: bool = True,
) -> Table:
    """Read a training table and learn its schema. Times are measured in days.

    `categorical` is None for no such columns, "from_dtype" for strings and categoricals, or a list or mask of columns.
    With `for_trees`, times count from the column's first day, since trees depend only on their order, and sparse
    matrices are accepted unless `sparse` is false.
    """
    from_dtype = is_from_dtype(categorical)
    if is_native_matrix(X) and (from_dtype or categorical is None):
        return Table(X, len(X), Schema(X.shape[1], None, {}))
    source = open_source(X, None, name, sparse=for_trees and sparse)
    schema = source.create_schema()
    listed_columns = find_listed_columns(categorical, schema)
    if source.numeric_matrix is not None and not listed_columns:
        return Table(source.numeric_matrix, source.n_rows, schema)
    columns = []
    for column in range(source.n_columns):
        is_listed = column in listed_columns
        numbers = source.numeric_columns.get(column)
        if numbers is not None and not is_listed and not math.isnan(numbers[0]):
            columns.append(numbers)  # it is not all missing, so it has NUMERIC_ENCODING
            continue
        raw = source.read_column(column, as_categories=is_listed)
        raw, encoding = learn_column(
            source, column, raw, is_listed=is_listed, from_dtype=from_dtype, shift_times=for_trees
        )
        if encoding != NUMERIC_ENCODING:
            schema.encodings[column] = encoding
        columns.append(encoding.encode_column(raw, source.describe_column(column)))
    return Table(tuple(columns), source.n_rows, schema)


def read_query_table(X: TableLike, schema: Schema, name: str = "X", *, model_name: str, sparse: bool = False) -> Table:
    """Read a table with the encodings of a training table's `schema`. `model_name` is for error messages."""
    if schema.accepts_without_conversion(X):
        return Table(X, len(X), schema)
    source = open_source(X, schema, name, sparse)
    if source.n_columns != schema.n_columns:
        raise ValueError(
            f"{name} has {source.n_columns} features, but {model_name} is expecting {schema.n_columns} features as "
            "input."
        )
    if source.numeric_matrix is not None and not schema.encodings:
        return Table(source.numeric_matrix, source.n_rows, schema)
    columns = list(map(source.numeric_columns.get, range(schema.n_columns)))
    unconverted_columns = {column for column, values in enumerate(columns) if values is None}
    for column in sorted(unconverted_columns.union(schema.encodings)):
        encoding = schema.get_encoding(column)
        raw = source.read_column(column, as_categories=encoding.is_categorical)
        columns[column] = encoding.encode_column(raw, source.describe_column(column))
    return Table(cast(FeatureMatrix, tuple(columns)), source.n_rows, schema)


def relearn_unused_columns(X: TableLike, schema: Schema) -> Schema:
    """Restore the encodings that `Schema.redact_encodings` removed, from a table like the training table."""
    unused_encodings = {column: encoding for column, encoding in schema.encodings.items() if encoding.is_unused}
    if not unused_encodings:
        return schema
    source = open_source(X, schema, "X")
    if source.n_columns != schema.n_columns:
        return schema
    encodings = dict(schema.encodings)
    for column, encoding in unused_encodings.items():
        raw = source.read_column(column, as_categories=encoding.is_categorical)
        is_listed = encoding.kind == "categories"
        _, encodings[column] = learn_column(source, column, raw, is_listed=is_listed, from_dtype=True, shift_times=True)
    return schema._replace(encodings=encodings)


def learn_column(
    source: TableSource, column: int, raw: RawColumn, *, is_listed: bool, from_dtype: bool, shift_times: bool
) -> tuple[RawColumn, Encoding]:
    """Return `raw`, which was read from `column` of `source`, with any text parsed, and its encoding."""
    if raw.kind != "categories" or is_listed or raw.is_all_missing():
        return raw, Encoding.from_column(raw, shift_times)
    if not from_dtype and not raw.has_string_labels():
        return raw, NUMERIC_ENCODING
    if not raw.is_text and (declared_order := source.read_declared_order(column)):
        return raw, Encoding.from_column(raw, shift_times, declared_order)
    if not from_dtype:
        raw = infer_noncategorical_column(raw, source.describe_column(column))
    elif raw.is_text:
        # An array has one dtype for all its columns, so its integers may be text only for that reason.
        raw = infer_column(raw, source.describe_column(column), digits_are_numbers=source.names is None)
    return raw, Encoding.from_column(raw, shift_times)
