"""Detecting pandas, polars, Arrow and SciPy containers without importing their libraries."""

import sys
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw

from hedgerow._utils.types import TableLike


class _ContainerTraits(NamedTuple):
    is_frame: bool
    is_series: bool


# narwhals takes 10 to 50 microseconds to recognize a type, which is as long as a small call takes in total.
_TRAITS_BY_TYPE: dict[type, _ContainerTraits] = {}


def _get_traits(data: object) -> _ContainerTraits:
    if type(data) not in _TRAITS_BY_TYPE:
        _TRAITS_BY_TYPE[type(data)] = _ContainerTraits(
            is_frame=nw.dependencies.is_into_dataframe(data), is_series=nw.dependencies.is_into_series(data)
        )
    return _TRAITS_BY_TYPE[type(data)]


def is_frame(data: object) -> bool:
    return _get_traits(data).is_frame


def is_series(data: object) -> bool:
    return _get_traits(data).is_series


def is_pandas_like(data: object) -> bool:
    """Whether `data` is a frame or series with pandas' interface, and so has a row index."""
    return hasattr(data, "iloc")


def is_sparse(data: object) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(data))


def is_arrow_dictionary(column: Any) -> bool:
    return hasattr(column.type, "index_type")


def get_indexable_arrow_type(arrow_type: Any) -> Any:
    """Return a type that supports `take`. The string views that polars exports do not."""
    arrow = sys.modules["pyarrow"]
    return arrow.large_string() if arrow.types.is_string_view(arrow_type) else arrow_type


def decode_dictionary(column: Any) -> Any:
    """Return a chunked Arrow array of dictionary type as its values, and any other unchanged."""
    if not is_arrow_dictionary(column):
        return column
    value_type = get_indexable_arrow_type(column.type.value_type)
    chunks = [chunk.dictionary.cast(value_type).take(chunk.indices) for chunk in column.chunks]
    return sys.modules["pyarrow"].chunked_array(chunks, value_type)


def cast_string_views(data: TableLike) -> TableLike:
    """Cast the string views of an Arrow column or table to strings, so that rows can be taken from it."""
    arrow = sys.modules.get("pyarrow")
    if arrow is None:
        return data
    if isinstance(data, arrow.ChunkedArray):
        return data.cast(arrow.large_string()) if arrow.types.is_string_view(data.type) else data
    if isinstance(data, arrow.Table) and any(map(arrow.types.is_string_view, data.schema.types)):
        return arrow.table(list(map(cast_string_views, data.columns)), names=data.column_names)
    return data


def get_periods(column: Any) -> Any:
    """Return a pandas or Arrow column of periods as a pandas series, or None for any other column."""
    arrow_type = getattr(column, "type", None)
    if getattr(arrow_type, "extension_name", None) == "pandas.period":
        column = column.to_pandas()
    return column if str(getattr(column, "dtype", "")).startswith("period[") else None
