"""Reading the columns of a table for plotting, and building query rows in the table's container type."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from hedgerow._data import Schema
from hedgerow._data.arrays import as_array, find_missing
from hedgerow._data.classes import encode_labels
from hedgerow._data.column_table import ColumnTable, as_column_table
from hedgerow._data.containers import is_frame, is_series
from hedgerow._data.third_party import take_subset
from hedgerow._utils.random import create_seed
from hedgerow._utils.types import Array, IntArray, SeedLike, TableLike
from hedgerow._utils.validation import check_integer

_ROWS_PER_TRIMMED_VALUE = 100  # an in-distribution grid omits 1% of the values at each extreme


class PlotTable:
    """An array, series or frame, as a 2-D table with named columns."""

    def __init__(self, X: TableLike) -> None:
        if type(X).__name__.endswith("Index"):
            X = X.to_series()
        elif isinstance(column_table := as_column_table(X, "X"), ColumnTable):
            X = column_table.to_frame("X")
        self._is_series = is_series(X)
        self._series_name: Any = X.name if self._is_series and hasattr(X, "name") else None
        self._frame = _wrap_as_frame(X) if self._is_series or is_frame(X) else None
        self._native: TableLike
        self.names: list[Any]
        if self._frame is None:
            array = as_array(X, "X")
            self._native = array.reshape(len(array), -1)
            n_columns = self._native.shape[1]
            self.names = [f"x[{column}]" for column in range(n_columns)] if n_columns > 1 else ["x"]
        else:
            self._native = self._frame.to_native()
            self.names = list(self._frame.columns)
        self.n_rows: int = self._native.shape[0]

    def find_column(self, column: object, argument: str) -> int:
        """Return the index of a column that `argument` specifies by name or index. A name takes precedence."""
        if self._frame is not None and column in self.names:
            return self.names.index(column)
        names = None if self._frame is None else tuple(self.names)
        return Schema(len(self.names), names, {}).find_column(column, argument)

    def get_values(self, column: int) -> Array:
        """Return numbers as floats with NaN, times unchanged, and labels as objects."""
        if self._frame is None:
            is_numeric = self._native.dtype.kind in "iuf"
            return np.asarray(self._native[:, column], dtype=np.float64 if is_numeric else None)
        series = self._frame.get_column(self.names[column])
        if series.dtype.is_numeric():
            return np.asarray(series.cast(nw.Float64).to_numpy())
        return np.asarray(series.to_numpy(), dtype=None if series.dtype.is_temporal() else object)

    def is_categorical(self, column: int) -> bool:
        return self.get_values(column).dtype.kind not in "fMm"

    def sample_rows(self, max_rows: int, rng: SeedLike) -> IntArray:
        """Return the sorted indices of a random sample without replacement."""
        sample_size = min(check_integer("max_rows", max_rows, 1), self.n_rows)
        generator = np.random.default_rng(create_seed("rng", rng))
        return np.sort(generator.choice(self.n_rows, sample_size, replace=False))

    def take_rows(self, rows: IntArray) -> TableLike:
        return take_subset(self._native, rows)

    def create_grid(self, column: int, max_size: int, *, in_distribution: bool = False) -> Array:
        """Return evenly spaced values over a column's range, or its most frequent labels.

        `in_distribution` is for models that may accept only values like their training values. The grid then has the
        column's distinct values if they are few, omits outliers, and is integer if the column is.
        """
        values = self.get_values(column)
        values = values[np.isfinite(values) if values.dtype.kind == "f" else ~find_missing(values)]
        if len(values) == 0:
            raise ValueError(f"Column {self.names[column]!r} has no values to plot.")
        if self.is_categorical(column):
            return _find_frequent_labels(values, max_size)
        if values.dtype.kind in "Mm":
            values = values.astype(f"{values.dtype.kind}8[us]")
        if in_distribution:
            return _create_in_distribution_grid(values, max_size)
        return _create_even_grid(values.min(), values.max(), max_size)

    def create_queries(self, rows: IntArray, replacements: Mapping[int, Array]) -> TableLike:
        """Return `rows` in the original container type, with the values of some columns replaced."""
        subset = self.take_rows(rows)
        if self._frame is None:
            return _replace_array_columns(subset, replacements)
        queries: Any = nw.maybe_reset_index(nw.from_native(subset, eager_only=True))
        for column, values in replacements.items():
            original = self._frame.get_column(self.names[column])
            if self.is_categorical(column):
                series = _create_label_series(original, self.get_values(column), values)
            else:
                series = _create_numeric_series(original, values)
            queries = queries.with_columns(series)
        return queries[:, 0].alias(self._series_name).to_native() if self._is_series else queries.to_native()

    def create_grid_queries(self, columns: Mapping[int, Array]) -> TableLike:
        """Return new rows in the original container type. `columns` has the values of every column."""
        return self.create_queries(np.zeros(len(columns[0]), np.intp), columns)


def _wrap_as_frame(X: TableLike) -> nw.DataFrame[Any]:
    wrapped: Any = nw.from_native(X, eager_only=True, allow_series=True)
    frame: nw.DataFrame[Any] = wrapped.alias(wrapped.name or "").to_frame() if is_series(X) else wrapped
    return frame


def _are_integer_valued(values: Array) -> bool:
    return values.dtype.kind == "f" and not (values % 1).any()


def _find_frequent_labels(values: Array, max_count: int) -> Array:
    """Return the most frequent labels, in sorted order."""
    labels, codes = encode_labels(values, "X")
    frequent_codes = np.argsort(-np.bincount(codes), kind="stable")[:max_count]
    return labels[np.sort(frequent_codes)]


def _create_even_grid(low: Any, high: Any, size: int) -> Array:
    """`np.linspace` does not accept times."""
    return np.asarray(low + (high - low) * np.linspace(0, 1, size))


def _create_in_distribution_grid(values: Array, max_size: int) -> Array:
    distinct_values = np.unique(values)
    if len(distinct_values) <= max_size:
        return distinct_values
    n_trimmed = len(values) // _ROWS_PER_TRIMMED_VALUE
    low, high = np.sort(values)[[n_trimmed, -1 - n_trimmed]]
    if low == high:
        low = values.min()
        high = values.max()
    grid = _create_even_grid(low, high, max_size)
    return np.unique(grid.round()) if _are_integer_valued(values) else grid


def _replace_array_columns(array: Array, replacements: Mapping[int, Array]) -> Array:
    non_integer_columns = [values for values in replacements.values() if not _are_integer_valued(values)]
    array = array.astype(np.result_type(array, *non_integer_columns))
    for column, values in replacements.items():
        array[:, column] = values
    return array


def _create_label_series(original: nw.Series[Any], original_labels: Array, labels: Array) -> nw.Series[Any]:
    """Take the labels from rows of `original` that hold them, which preserves its dtype."""
    row_by_label = {label: row for row, label in enumerate(original_labels.tolist())}
    return nw.maybe_reset_index(original[[row_by_label[label] for label in labels.tolist()]])


def _create_numeric_series(original: nw.Series[Any], values: Array) -> nw.Series[Any]:
    """Return numbers or times with the name and time zone of `original`, and its integer dtype where possible."""
    series = nw.new_series(original.name, values, backend=original.implementation)
    if original.dtype.is_integer() and _are_integer_valued(values):
        series = series.cast(original.dtype)
    if time_zone := getattr(original.dtype, "time_zone", None):
        series = series.dt.replace_time_zone("UTC").dt.convert_time_zone(time_zone)
    return series
