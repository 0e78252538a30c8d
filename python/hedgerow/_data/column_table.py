"""A table passed as a dict of columns or a list of records, which needs no frame library."""

import importlib
import importlib.util
import sys
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from hedgerow._data.arrays import as_array
from hedgerow._data.containers import is_frame, is_pandas_like, is_series
from hedgerow._data.integers import MAX_EXACT_INTEGER
from hedgerow._utils.types import Array, TableLike, VectorLike

type _RowKey = Array | Sequence[int] | slice


@dataclass(frozen=True)
class ColumnTable:
    """Named columns of equal length. It is indexed like a 2-D array, by `[rows]` or `[:, columns]`."""

    columns: list[Hashable]  # the labels, as in pandas
    arrays: list[VectorLike]  # 1-D arrays, or series, which preserve time zones and categories

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.columns)

    def __len__(self) -> int:
        return len(self.arrays[0]) if self.arrays else 0

    def __getitem__(self, key: _RowKey | tuple[_RowKey, Sequence[int]]) -> ColumnTable:
        if not isinstance(key, tuple):
            return self._take_rows(key)
        rows, column_indices = key
        labels = [self.columns[index] for index in column_indices]
        arrays = [self.arrays[index] for index in column_indices]
        return ColumnTable(labels, arrays)._take_rows(rows)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        arrays = [as_array(array, "X") for array in self.arrays]
        if not all(array.dtype.kind in "biuf" for array in arrays):
            arrays = list(map(_as_objects, arrays))
        return np.asarray(np.column_stack(arrays), dtype)

    def to_frame(self, name: str) -> TableLike:
        """Return a frame of the first installed library, for calls that pass rows on to user code."""
        columns = dict(zip(self.columns, self.arrays, strict=True))
        if importlib.util.find_spec("pandas"):
            return importlib.import_module("pandas").DataFrame(columns).infer_objects()
        for label, array in columns.items():
            if isinstance(array, np.ndarray) and array.dtype.kind == "O":
                columns[label] = array.tolist()  # polars and Arrow infer a dtype only from a list
        for library, constructor in (("polars", "DataFrame"), ("pyarrow", "table")):
            if importlib.util.find_spec(library):
                return getattr(importlib.import_module(library), constructor)(columns)
        raise ValueError(
            f"{name} is a dict or a list of dicts, and this call then needs pandas, polars or pyarrow. Install one of "
            "them, or pass an array."
        )

    def _take_rows(self, key: Any) -> ColumnTable:
        if isinstance(key, slice) and key == slice(None):
            return self
        rows = np.arange(len(self))[key]
        arrays = [array.take(rows) if hasattr(array, "take") else array[rows] for array in self.arrays]
        return ColumnTable(self.columns, arrays)


def is_records(X: TableLike) -> bool:
    is_sequence = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1)
    return is_sequence and len(X) > 0 and isinstance(X[0], Mapping)


def is_column_mapping(X: TableLike) -> bool:
    return isinstance(X, Mapping) and not hasattr(X, "tocsr")  # SciPy's DOK matrices are dicts too


def has_column_names(X: TableLike) -> bool:
    return is_frame(X) or isinstance(X, ColumnTable) or is_column_mapping(X) or is_records(X)


def as_column_table(X: TableLike, name: str) -> TableLike:
    """Convert a dict of columns or a list of records to a ColumnTable, and return anything else unchanged."""
    if is_records(X):
        X = _transpose_records(X, name)
    if not is_column_mapping(X):
        return X
    arrays = [_as_column(values, f"Column {label!r} of {name}") for label, values in X.items()]
    if len(set(map(len, arrays))) > 1:
        lengths = dict(zip(X, map(len, arrays), strict=True))
        raise ValueError(f"The columns of {name} have different lengths: {lengths}. Each needs one value per row.")
    _check_column_indexes(X, name)
    return ColumnTable(list(X), arrays)


def _transpose_records(records: Sequence[Mapping[Hashable, object]], name: str) -> dict[Hashable, list[object]]:
    if not all(isinstance(record, Mapping) for record in records):
        raise ValueError(f"{name} mixes dicts with rows of other types. Make every row a dict.")
    labels = dict.fromkeys(label for record in records for label in record)
    return {label: [record.get(label) for record in records] for label in labels}


def _check_column_indexes(columns: Mapping[Hashable, VectorLike], name: str) -> None:
    row_indexes = [(label, values.index) for label, values in columns.items() if is_pandas_like(values)]
    if not row_indexes:
        return
    first_label, first_index = row_indexes[0]
    for label, row_index in row_indexes[1:]:
        if not row_index.equals(first_index):
            raise ValueError(
                f"Columns {first_label!r} and {label!r} of {name} have different indexes, so their rows may not match. "
                "Align them, or pass .to_numpy() to pair them by position."
            )


def _as_column(values: VectorLike, name: str) -> VectorLike:
    if is_series(values):
        return values
    if type(values).__module__.startswith("pandas") and hasattr(values, "dtype"):  # an Index or an extension array
        return sys.modules["pandas"].Series(values)
    array = as_array(values, name)
    if array.ndim != 1:
        raise ValueError(
            f"{name} must be 1-D, with one value per row; got shape {array.shape}. For a single row, pass a list of "
            "one dict."
        )
    # NumPy rounds a list that mixes large integers with NaN.
    if isinstance(values, list | tuple) and array.dtype.kind == "f" and (np.abs(array) > MAX_EXACT_INTEGER).any():
        return np.array(values, dtype=object)
    return array


def _as_objects(array: Array) -> Array:
    if array.dtype.kind in "Mm":  # NumPy converts times in nanoseconds to int objects
        array = array.astype(f"{array.dtype.kind}8[us]")
    return array.astype(object)
