"""One interface to arrays, frames and sparse matrices, whose columns are read on demand."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Never

import narwhals.stable.v2 as nw

from hedgerow._data.arrays import as_array, as_numbers
from hedgerow._data.column_reader import Column, read_column, read_declared_order
from hedgerow._data.column_table import ColumnTable, as_column_table
from hedgerow._data.containers import is_frame, is_series, is_sparse
from hedgerow._data.feature_matrix import FeatureMatrix, SparseMatrix
from hedgerow._data.frames import extract_numeric_data, find_column_indices, get_column_labels, index_column_names
from hedgerow._data.raw_column import Label, RawColumn
from hedgerow._data.schema import Schema
from hedgerow._utils.types import Array, TableLike
from hedgerow._utils.validation import is_integer

_MAX_COLUMNS = 2**31 - 1  # the core's column indices are 32-bit


class TableSource(NamedTuple):
    name: str  # of the argument, for error messages
    n_rows: int
    n_columns: int
    get_column: Callable[[int], Column]
    names: tuple[str, ...] | None = None
    has_integer_names: bool = False
    numeric_matrix: FeatureMatrix | None = None  # the full table, if it needs no conversion
    numeric_columns: Mapping[int, Array] = frozendict()  # otherwise the columns that need none

    def create_schema(self) -> Schema:
        """Return a schema with these columns and no encodings."""
        return Schema(self.n_columns, self.names, {}, self.has_integer_names)

    def describe_column(self, column: int) -> str:
        return f"Column {repr(self.names[column]) if self.names else column} of {self.name}"

    def read_column(self, column: int, as_categories: bool = False) -> RawColumn:
        values = self.numeric_columns[column] if column in self.numeric_columns else self.get_column(column)
        description = self.describe_column(column)
        try:
            return read_column(values, description, as_categories)
        except Exception as error:  # the frame libraries share no exception type
            if description in str(error):
                raise
            raise TypeError(f"{description} cannot be read as numbers, labels or times: {error}") from error

    def read_declared_order(self, column: int) -> tuple[Label, ...]:
        return () if column in self.numeric_columns else read_declared_order(self.get_column(column))


def open_source(X: TableLike, schema: Schema | None, name: str, sparse: bool = False) -> TableSource:
    """Wrap a table, selecting the named columns of `schema` if there is one. `sparse` allows sparse matrices."""
    if is_frame(X):
        source = _open_frame(X, schema, name)
    elif isinstance(table := as_column_table(X, name), ColumnTable):
        source = _open_column_table(table, schema, name)
    elif sparse and is_sparse(X):
        source = _open_sparse(X, name)
    else:
        source = _open_array(X, name)
    if source.n_rows == 0 or source.n_columns == 0:
        raise ValueError(
            f"{name} is empty: it has 0 {'sample' if source.n_columns else 'feature'}(s) "
            f"(shape=({source.n_rows}, {source.n_columns})) while a minimum of 1 is required."
        )
    return source


def _check_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"{name} must be 2-D, a row per observation; got shape {shape}. Reshape your data with "
            f"{name}.reshape(-1, 1) if it is one column, or {name}.reshape(1, -1) if it is one row. "
            "A series needs .to_frame()."
        )
    if shape[1] > _MAX_COLUMNS:
        raise ValueError(f"{name} has {shape[1]:,} columns, and a table may have at most {_MAX_COLUMNS:,}.")


def _open_array(X: TableLike, name: str) -> TableSource:
    if hasattr(X, "npartitions") and hasattr(X, "columns"):
        raise TypeError(f"{name} is a Dask frame. Pass {name}.compute(), or use hr.distributed.")
    if hasattr(X, "collect") and not is_series(X):
        raise TypeError(f"{name} is a lazy frame. Pass {name}.collect().")
    array = as_array(X, name)
    _check_shape(array.shape, name)
    return TableSource(
        name=name,
        n_rows=len(array),
        n_columns=array.shape[1],
        get_column=lambda column: array[:, column],
        numeric_matrix=None if array.dtype.kind in "OUSTMm" else as_numbers(array, name),
    )


def _open_sparse(X: TableLike, name: str) -> TableSource:
    _check_shape(X.shape, name)
    n_rows, n_columns = X.shape
    csr = X.tocsr()
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    n_entries = csr.indptr[-1]
    matrix = SparseMatrix(csr.indptr, csr.indices[:n_entries], as_numbers(csr.data[:n_entries], name), n_columns)

    def reject_column(column: int) -> Never:
        raise TypeError(f"{name} is sparse, so it cannot hold categorical or date columns. Pass {name}.toarray().")

    return TableSource(name=name, n_rows=n_rows, n_columns=n_columns, get_column=reject_column, numeric_matrix=matrix)


def _open_frame(frame: TableLike, schema: Schema | None, name: str) -> TableSource:
    labels = get_column_labels(frame)
    names, column_indices = _select_columns(labels, schema, name)
    numeric_data = extract_numeric_data(frame, column_indices)
    return TableSource(
        name=name,
        n_rows=len(frame),
        n_columns=len(names),
        get_column=_FrameColumns(frame, labels, column_indices).get_column,
        names=names,
        has_integer_names=all(map(is_integer, labels)),
        numeric_matrix=numeric_data.matrix,
        numeric_columns=numeric_data.columns,
    )


def _open_column_table(table: ColumnTable, schema: Schema | None, name: str) -> TableSource:
    names, column_indices = _select_columns(table.columns, schema, name)

    def get_column(column: int) -> Column:
        values = table.arrays[column_indices[column]]
        return nw.from_native(values, series_only=True) if is_series(values) else values

    return TableSource(
        name=name,
        n_rows=len(table),
        n_columns=len(names),
        get_column=get_column,
        names=names,
        has_integer_names=all(map(is_integer, table.columns)),
    )


def _select_columns(labels: list[Hashable], schema: Schema | None, name: str) -> tuple[tuple[str, ...], Sequence[int]]:
    """Return the names and indices of the columns to read. The label 0 matches "0", as it is after a CSV round trip."""
    names = tuple(map(str, labels))
    if schema is None or not schema.names:
        index_column_names(names, name)  # rejects duplicates
    elif names != schema.names:
        return schema.names, find_column_indices(schema.names, names, name)
    return names, range(len(names))


@dataclass
class _FrameColumns:
    """Wrapping a frame with narwhals is slow, so it is deferred until a column is requested."""

    frame: TableLike
    labels: list[Any]
    column_indices: Sequence[int]

    @cached_property
    def _wrapped_frame(self) -> nw.DataFrame[Any]:
        wrapped: nw.DataFrame[Any] = nw.from_native(self.frame, eager_only=True)
        return wrapped

    def get_column(self, column: int) -> Column:
        return self._wrapped_frame.get_column(self.labels[self.column_indices[column]])
