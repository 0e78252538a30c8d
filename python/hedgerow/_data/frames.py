"""A frame's column names and numeric columns, through each library's API. narwhals takes 40 microseconds a column."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw

from hedgerow._data.arrays import NATIVE_DTYPES
from hedgerow._data.containers import is_pandas_like
from hedgerow._utils.types import Array, TableLike

_INTEGER_DTYPES = frozenset(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
_NUMPY_DTYPE_BY_POLARS_DTYPE = frozendict(
    {name: name for name in ("float32", "float64", *_INTEGER_DTYPES)}, boolean="bool"
)
_ARROW_NUMERIC_TYPES = frozenset({"float", "double", "bool", *_INTEGER_DTYPES})
# Speed heuristics: for few rows and many columns of one dtype, copying them as a block is faster than accessing each.
_MAX_BLOCK_COPY_ROWS = 4096
_MIN_PANDAS_BLOCK_COLUMNS = 4
_MIN_POLARS_BLOCK_COLUMNS = 13


class NumericData(NamedTuple):
    """The selected columns of a frame that need no conversion."""

    matrix: Array | None  # all of them, if pandas stores them with one numeric dtype
    columns: dict[int, Array]  # otherwise those that are numeric without nulls, by position in the selection


def get_column_labels(frame: TableLike) -> list[Any]:
    if is_pandas_like(frame):
        return list(frame.columns.tolist())
    return list(frame.column_names if hasattr(type(frame), "column_names") else frame.columns)


def index_column_names(names: Sequence[str], table_name: str) -> dict[str, int]:
    """Return the index of each name. Duplicates are an error."""
    index_by_name = dict(zip(names, itertools.count()))
    if len(index_by_name) < len(names):
        duplicate = Counter(names).most_common(1)[0][0]
        raise ValueError(f"{table_name} has more than one column called {duplicate!r}. Column names must be unique.")
    return index_by_name


def find_column_indices(expected_names: Sequence[str], names: Sequence[str], table_name: str) -> list[int]:
    """Return the index in `names` of each of `expected_names`."""
    index_by_name = index_column_names(names, table_name)
    if missing_names := [name for name in expected_names if name not in index_by_name]:
        raise ValueError(
            f"{table_name} lacks columns that the model was fitted on: {', '.join(map(repr, missing_names))}. Add or "
            "rename them, or pass an array to match the columns by position."
        )
    return [index_by_name[name] for name in expected_names]


def extract_numeric_data(frame: TableLike, column_indices: Sequence[int]) -> NumericData:
    if is_pandas_like(frame):
        return _extract_from_pandas(frame, column_indices)
    if nw.dependencies.is_polars_dataframe(frame):
        return NumericData(None, _extract_from_polars(frame, column_indices))
    if nw.dependencies.is_pyarrow_table(frame):
        return NumericData(None, _extract_from_arrow(frame, column_indices))
    return NumericData(None, {})


def _group_columns(keys: Iterable[Hashable], column_indices: Sequence[int]) -> Iterator[tuple[list[int], list[int]]]:
    """Group the selected columns by key. Yield each group's positions in the selection and indices in the frame."""
    key_by_column = list(keys)
    positions_by_key = defaultdict(list)
    for position, index in enumerate(column_indices):
        positions_by_key[key_by_column[index]].append(position)
    for positions in positions_by_key.values():
        yield positions, [column_indices[position] for position in positions]


def _extract_from_pandas(frame: TableLike, column_indices: Sequence[int]) -> NumericData:
    dtypes = frame.dtypes.values
    if len(set(map(type, dtypes))) == 1 and set(dtypes) <= NATIVE_DTYPES:
        selection = frame if column_indices == range(len(dtypes)) else frame.iloc[:, column_indices]
        return NumericData(selection.to_numpy(), {})
    columns: dict[int, Array] = {}
    for positions, indices in _group_columns(map(id, dtypes), column_indices):
        if dtypes[indices[0]] not in NATIVE_DTYPES:
            continue
        if len(frame) <= _MAX_BLOCK_COPY_ROWS and len(indices) >= _MIN_PANDAS_BLOCK_COLUMNS:
            arrays = frame.take(indices, axis=1).to_numpy().T
        else:
            arrays = [frame.iloc[:, index].to_numpy() for index in indices]
        columns.update(zip(positions, arrays, strict=True))
    return NumericData(None, columns)


def _extract_from_polars(frame: TableLike, column_indices: Sequence[int]) -> dict[int, Array]:
    all_series = frame.get_columns()
    dtypes = frame.dtypes
    columns: dict[int, Array] = {}
    for positions, indices in _group_columns(map(type, dtypes), column_indices):
        numpy_dtype = _NUMPY_DTYPE_BY_POLARS_DTYPE.get(type(dtypes[indices[0]]).__name__.lower())
        if numpy_dtype is None:
            continue
        group_series = [all_series[index] for index in indices]
        if len(frame) <= _MAX_BLOCK_COPY_ROWS and len(indices) >= _MIN_POLARS_BLOCK_COLUMNS:
            selection = frame if indices == list(range(len(all_series))) else type(frame)(group_series)
            block = selection.to_numpy()
            if block.dtype == numpy_dtype:  # otherwise a null has changed the dtype
                columns.update(zip(positions, block.T, strict=True))
                continue
        for position, series in zip(positions, group_series, strict=True):
            if not series.null_count():
                columns[position] = series.to_numpy()
    return columns


def _extract_from_arrow(table: TableLike, column_indices: Sequence[int]) -> dict[int, Array]:
    columns = {}
    for position, index in enumerate(column_indices):
        column = table.column(index)
        if str(column.type) in _ARROW_NUMERIC_TYPES and not column.null_count:
            columns[position] = column.to_numpy()
    return columns
