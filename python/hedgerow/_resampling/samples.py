"""One sample of rows, stored in the user's container type."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from hedgerow import _core
from hedgerow._data import Schema, read_table
from hedgerow._data.arrays import as_array, as_numbers, find_missing, get_series_numbers
from hedgerow._data.classes import encode_labels
from hedgerow._data.column_table import ColumnTable, as_column_table
from hedgerow._data.containers import cast_string_views, is_frame, is_series
from hedgerow._data.feature_matrix import as_float64, get_columns
from hedgerow._data.parsing import is_time
from hedgerow._data.vectors import read_finite_vector
from hedgerow._utils.types import Array, BoolArray, FloatArray, IntArray, TableLike, VectorLike

_NUMERIC_KINDS = "biuf"


class Sample:
    """The rows of an array, a series or a frame. `name` identifies it in error messages."""

    def __init__(self, data: TableLike, name: str) -> None:
        self.name = name
        if type(data) is not np.ndarray:
            table = as_column_table(data, name)
            if isinstance(table, ColumnTable):
                data = table.to_frame(name)
        self.is_array = not (is_frame(data) or is_series(data))
        self.data: TableLike = as_array(data, name) if self.is_array else cast_string_views(data)
        if self.is_array and self.data.ndim == 0:
            raise ValueError(f"{name} must hold rows; got the scalar {data!r}. Pass a list or an array.")
        if len(self) > _core.MAX_SAMPLE_ROWS:
            raise ValueError(f"{name} may have at most {_core.MAX_SAMPLE_ROWS:,} rows; got {len(self):,}.")
        self.labels: dict[str, Array] = {}  # each row's label, by role: "groups", "strata", "times", ...
        self.label_columns: dict[str, list[Any]] = {}  # by role, the frame's columns that the labels come from
        self.keepdims = False  # whether the statistic of a matrix with one column has shape (1,), as in SciPy
        self.member_rows: IntArray | None = None  # if `data` pools several samples, the rows that belong to this one
        self.components: list[Sample] = []  # the samples that this one was merged from, for error messages

    def __len__(self) -> int:
        return len(self.data)

    @cached_property
    def _narwhals_data(self) -> Any:
        """The narwhals frame or series. Not available for an array."""
        return nw.from_native(self.data, allow_series=True, eager_only=True)

    def replace_data(self, data: TableLike) -> Sample:
        """Return a sample with this one's name and labels, and other data for the same rows."""
        clone = Sample(data, self.name)
        clone.labels = self.labels
        clone.label_columns = self.label_columns
        clone.keepdims = self.keepdims
        return clone

    def select_rows(self, rows: IntArray) -> Sample:
        subset = self.replace_data(self.take_rows(rows))
        subset.labels = {role: labels[rows] for role, labels in self.labels.items()}
        return subset

    def take_rows(self, rows: IntArray) -> TableLike:
        """Return a copy of these rows, in the type of the data."""
        if self.is_array:
            return self.data.take(rows, axis=0)
        if not hasattr(self.data, "iloc"):
            return self._narwhals_data[rows].to_native()
        subset = self.data.take(rows)
        # Duplicate row numbers would make .loc return a row once per copy. A named or non-integer index is preserved.
        index = self.data.index
        if index.name is None and index.dtype.kind == "i":
            subset.index = range(len(rows))
        return subset

    def find_missing_rows(self) -> BoolArray:
        """Return a mask of the rows that have a missing value."""
        if self.is_array:
            return np.asarray(find_missing(self.data).any(axis=tuple(range(1, self.data.ndim))))
        numbers = get_series_numbers(self.data)
        if numbers is not None:
            return find_missing(numbers)
        is_missing = np.zeros(len(self), dtype=bool)
        columns = self._narwhals_data.iter_columns() if is_frame(self.data) else [self._narwhals_data]
        for column in columns:
            is_missing |= find_missing(column.to_numpy()) if column.dtype.is_float() else column.is_null().to_numpy()
        return is_missing

    @property
    def column_names(self) -> list[Any] | None:
        return list(self._narwhals_data.columns) if is_frame(self.data) else None

    def get_column(self, name: Hashable, argument: str) -> VectorLike:
        """Return a frame's column. `argument` is the parameter that named it, for the error message."""
        names = self.column_names or ()
        if name not in names:
            reason = f"has the columns {names}" if names else "is not a frame"
            raise ValueError(f"{argument} refers to column {name!r}, but {self.name} {reason}.")
        return self._narwhals_data.get_column(name).to_native()

    def select_columns(self, columns: Sequence[Hashable] | None) -> Sample:
        """Return a sample of these columns, given by name or index. None selects all that are not label columns."""
        names = self.column_names
        if columns is None:
            label_names = [name for role_names in self.label_columns.values() for name in role_names]
            if not label_names:
                return self
            indices = [index for index, name in enumerate(names or ()) if name not in label_names]
        else:
            indices = self._find_column_indices(columns, names)
        if not indices:
            raise ValueError(f"{self.name} has no column besides its label columns.")
        if names and len(set(indices)) == len(indices):
            data = self._narwhals_data[:, indices].to_native()
        else:
            data = as_array(self.data, self.name).reshape(len(self), -1)[:, indices]
        subset = self.replace_data(data)
        subset.label_columns = {}
        return subset

    def _find_column_indices(self, columns: Sequence[Hashable], names: list[Any] | None) -> list[int]:
        if names:
            schema = Schema(len(names), tuple(names), {})
        else:
            is_matrix = self.is_array and self.data.ndim == 2
            schema = Schema(self.data.shape[1] if is_matrix else 1, None, {})
        return [
            names.index(column) if names and column in names else schema.find_column(column, "The statistic")
            for column in columns
        ]

    @cached_property
    def columns(self) -> list[FloatArray]:
        """The columns as finite floats. They are copies, since a result may outlive changes to the data."""
        if is_frame(self.data) or (self.is_array and self.data.ndim > 1):
            data = self.select_columns(None).data if is_frame(self.data) else self.data.reshape(len(self), -1)
            table = read_table(data, self.name)
            return [table.get_finite_column(index, self.name) for index in range(table.n_columns)]
        if self._is_temporal:
            data = self.data[:, None] if self.is_array else {"values": self.data}
            return [read_table(data, self.name).get_finite_column(0, self.name)]
        vector = read_finite_vector(self.data, self.name)
        is_copy = self.is_array and not np.may_share_memory(vector, self.data)
        return [vector if is_copy else vector.copy()]

    @property
    def _is_temporal(self) -> bool:
        """Whether this is one column of dates, durations or times of day. They are measured in days, as in a frame."""
        if len(self) == 0 or get_series_numbers(self.data) is not None:
            return False
        if self.is_array:
            return self.data.ndim == 1 and is_time(self.data[0])
        return is_series(self.data) and is_time(self._narwhals_data.item(0))

    def to_numbers(self) -> Array:
        """Return the data as a numeric array, which may contain NaN."""
        return self.columns[0] if self._is_temporal else as_numbers(self.data, self.name)

    def get_output_shape_and_names(self, n_statistic_columns: int) -> tuple[tuple[int, ...], list[str] | None]:
        """Describe the output of a statistic that takes this many columns. One of one column is applied to each."""
        if n_statistic_columns > 1:
            return (), None
        if len(self.columns) == 1 and not (self.keepdims and self.data.ndim > 1):
            return (), None
        if names := self.column_names:
            return (len(names),), [str(name) for name in names]
        return self.data.shape[1:], None

    @cached_property
    def _raw_columns(self) -> list[Array]:
        """The columns in their original dtypes, without label columns."""
        if not is_frame(self.data):
            return list(as_array(self.data, self.name).reshape(len(self), -1).T)
        frame = self.select_columns(None)._narwhals_data
        return [as_array(column.to_native(), self.name) for column in frame.iter_columns()]

    @property
    def is_numeric(self) -> bool:
        return all(column.dtype.kind in _NUMERIC_KINDS for column in self._raw_columns)

    def get_numeric_columns(self, scheme_name: str) -> list[FloatArray]:
        """Return `columns` for a scheme that generates values, which cannot generate labels or dates."""
        for index, column in enumerate(self._raw_columns):
            if column.dtype.kind not in _NUMERIC_KINDS:
                names = self.select_columns(None).column_names
                name = names[index] if names else index
                raise TypeError(
                    f"{scheme_name} generates numeric values, and column {name!r} of {self.name} is not numeric."
                )
        return self.columns

    def encode_states(self, as_indicators: bool = False) -> list[FloatArray]:
        """Return a time series' state variables as floats. Date columns are omitted, unless there are no others.

        A categorical column becomes integer codes or, with `as_indicators`, the indicator of its most frequent label.
        """
        parsed_columns = [_parse_state_column(column) for column in self._raw_columns]
        state_columns = [column for column in parsed_columns if column is not None]
        states = []
        for column in state_columns or self._raw_columns:
            state = column
            if column.dtype.kind not in _NUMERIC_KINDS:
                _, codes = encode_labels(column, self.name)
                state = codes == np.bincount(codes).argmax() if as_indicators else codes
            states.append(read_finite_vector(state, self.name))
        return states

    def wrap_values(self, values: FloatArray) -> TableLike:
        """Return `values`, of shape (n_rows, n_columns), in the type of the data. Label columns are preserved."""
        if self.is_array:
            return values.reshape(self.data.shape).copy()
        if is_series(self.data):
            return self._wrap_series(values[:, 0])
        names = self.select_columns(None).column_names or ()
        if hasattr(self.data, "iloc"):
            frame = self.data.copy()
            frame[names] = values
            return frame
        backend = self._narwhals_data.implementation
        columns = [nw.new_series(name, column, backend=backend) for name, column in zip(names, values.T, strict=True)]
        return self._narwhals_data.with_columns(*columns).to_native()

    def _wrap_series(self, values: FloatArray) -> VectorLike:
        frame = self._narwhals_data.alias("values").to_frame()  # a frame preserves a pandas index
        column = nw.new_series("values", values, backend=frame.implementation)
        series = frame.with_columns(column)["values"].to_native()
        return series.rename(self.data.name) if hasattr(self.data, "rename") else series


def _parse_state_column(column: Array) -> Array | None:
    """Return the column as numbers if the table reader parses it so, None for dates, and labels unchanged."""
    if column.dtype.kind in _NUMERIC_KINDS:
        return column
    try:
        table = read_table(column[:, None], categorical="from_dtype")
    except TypeError, ValueError:  # arbitrary objects, which the user's function accepts
        return column
    encoding = table.schema.get_encoding(0)
    if encoding.kind.startswith("dates"):
        return None
    return column if encoding.is_categorical else as_float64(get_columns(table.features)[0])
