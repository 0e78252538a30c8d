"""Writing values into the missing rows of one column of a pandas, polars or Arrow frame, preserving its dtype."""

import sys
from collections.abc import Callable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from hedgerow._data.containers import get_indexable_arrow_type, get_periods, is_arrow_dictionary
from hedgerow._utils.types import Array, BoolArray, TableLike

# (frame, column index, missing mask, a value for each missing row) -> frame. The argument may be modified.
type ColumnWriter = Callable[[TableLike, int, BoolArray, list[Any]], TableLike]


def get_column_writer(implementation: nw.Implementation) -> ColumnWriter:
    if implementation.is_polars():
        return _write_polars
    return _write_arrow if implementation.is_pyarrow() else _write_pandas


def _has_placeholder_dtype(is_float: bool, is_missing: BoolArray, values: list[Any]) -> bool:
    """An all-missing column is often inferred as floats, whatever type its values should have."""
    return is_float and bool(is_missing.all()) and not isinstance(values[0], float)


def _compute_merge_indices(is_missing: BoolArray) -> Array:
    """Return the index of each row's value in the concatenation of a column and its imputed values."""
    n_rows = len(is_missing)
    return np.where(is_missing, n_rows + np.cumsum(is_missing) - 1, np.arange(n_rows))


def _write_pandas(frame: TableLike, column: int, is_missing: BoolArray, values: list[Any]) -> TableLike:
    pandas = sys.modules["pandas"]
    series = frame.iloc[:, column]
    dtype = series.dtype
    if isinstance(dtype, pandas.ArrowDtype):
        table = _write_arrow(sys.modules["pyarrow"].table({"": series}), 0, is_missing, values)
        array = pandas.arrays.ArrowExtensionArray(table[0])
    elif is_missing.all() and (dtype == "object" or _has_placeholder_dtype(dtype.kind == "f", is_missing, values)):
        array = pandas.Series(values, dtype=object).infer_objects().array
    else:
        array = _fill_pandas_series(series, is_missing, values)
    new_dtype = dtype if isinstance(dtype, pandas.SparseDtype) else array.dtype
    frame.isetitem(column, pandas.Series(array, frame.index, new_dtype))
    return frame


def _fill_pandas_series(series: Any, is_missing: BoolArray, values: list[Any]) -> Any:
    """Return a dense pandas array."""
    pandas = sys.modules["pandas"]
    dtype = series.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        series = series.cat.add_categories([label for label in dict.fromkeys(values) if label not in dtype.categories])
    value_dtype = getattr(dtype, "subtype", series.dtype)
    if isinstance(dtype, pandas.SparseDtype):
        series = series.sparse.to_dense()
    array = series.array.copy()
    array[is_missing] = pandas.Series(values, dtype=object).astype(value_dtype).array
    return array


def _write_polars(frame: TableLike, column: int, is_missing: BoolArray, values: list[Any]) -> TableLike:
    polars = sys.modules["polars"]
    series = frame.to_series(column)
    imputed = polars.Series(series.name, values)
    if series.dtype == polars.Null or _has_placeholder_dtype(series.dtype.is_float(), is_missing, values):
        return frame.with_columns(imputed)
    concatenated = polars.concat([series, imputed.cast(series.dtype)])
    return frame.with_columns(concatenated.gather(_compute_merge_indices(is_missing)))


def _write_arrow(table: TableLike, column: int, is_missing: BoolArray, values: list[Any]) -> TableLike:
    arrow = sys.modules["pyarrow"]
    array = table.column(column)
    is_float = arrow.types.is_floating(array.type)
    if arrow.types.is_null(array.type) or _has_placeholder_dtype(is_float, is_missing, values):
        return table.set_column(column, table.column_names[column], arrow.array(values))
    return table.set_column(column, table.field(column), _fill_arrow_array(array, is_missing, values))


def _fill_arrow_array(array: Any, is_missing: BoolArray, values: list[Any]) -> Any:
    if is_arrow_dictionary(array):
        return _fill_arrow_dictionary(array, is_missing, values)
    arrow = sys.modules["pyarrow"]
    merge_indices = _compute_merge_indices(is_missing)
    if (periods := get_periods(array)) is not None:
        imputed = arrow.array(sys.modules["pandas"].array(values, periods.dtype))
        return arrow.chunked_array([*array.chunks, imputed]).take(merge_indices)
    indexable_type = get_indexable_arrow_type(array.type)
    concatenated = arrow.chunked_array([*array.cast(indexable_type).chunks, arrow.array(values, indexable_type)])
    return concatenated.take(merge_indices).cast(array.type)


def _fill_arrow_dictionary(array: Any, is_missing: BoolArray, values: list[Any]) -> Any:
    """Preserve the dictionary's order, which is the order of an ordered categorical."""
    arrow = sys.modules["pyarrow"]
    existing_labels = [label for chunk in array.chunks for label in chunk.dictionary.to_pylist()]
    labels = [label for label in dict.fromkeys([*existing_labels, *values]) if label is not None]
    index_by_label = {label: index for index, label in enumerate(labels)}
    row_labels = np.fromiter(array.to_pylist(), object, len(array))
    row_labels[is_missing] = values
    indices = arrow.array([index_by_label[label] for label in row_labels], array.type.index_type)
    dictionary = arrow.array(labels, array.type.value_type)
    return arrow.chunked_array([arrow.DictionaryArray.from_arrays(indices, dictionary, ordered=array.type.ordered)])
