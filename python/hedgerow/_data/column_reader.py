"""Reading one column of any container as numbers, labels or times."""

import datetime
import sys
from collections.abc import Iterable
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from hedgerow._data.arrays import as_numbers, find_missing
from hedgerow._data.containers import decode_dictionary, get_periods, is_pandas_like
from hedgerow._data.integers import MIN_ROUNDED_MAGNITUDE, read_exact_numbers, read_integers
from hedgerow._data.raw_column import MISSING_CODE, Label, RawColumn, canonicalize_label
from hedgerow._data.text import is_number
from hedgerow._utils.types import Array, BoolArray

type Column = Array | nw.Series[Any]


def read_column(column: Column, name: str, as_categories: bool) -> RawColumn:
    """Read a 1-D array or a series. With `as_categories`, values of any type are labels."""
    if isinstance(column, np.ndarray):
        return _read_array(column, name, as_categories)
    native = column.to_native()
    pandas_dtype = native.dtype if is_pandas_like(native) else None
    if hasattr(getattr(pandas_dtype, "pyarrow_dtype", None), "ordered"):
        # narwhals cannot determine the dtype of an ordered Arrow dictionary inside pandas.
        arrow_column = nw.from_native(native.array.__arrow_array__(), series_only=True)
        return read_column(arrow_column, name, as_categories)
    if hasattr(pandas_dtype, "categories"):  # narwhals would copy all the categories to determine the dtype
        return _factorize_series(column)
    return _read_series(column, name, as_categories)


def read_declared_order(column: Column) -> tuple[Label, ...]:
    """Return all the categories of an ordered dtype, including those that no row has, or () for other dtypes."""
    if isinstance(column, np.ndarray):
        return ()
    native = column.to_native()
    if is_pandas_like(native) and hasattr(native.dtype, "categories"):
        return tuple(map(canonicalize_label, native.cat.categories.tolist())) if native.cat.ordered else ()
    if column.implementation.is_polars():
        dtype = column.dtype
        return tuple(dtype.categories) if isinstance(dtype, nw.Enum) else ()
    if hasattr(getattr(native, "dtype", None), "pyarrow_dtype"):
        native = native.array.__arrow_array__()
    if not getattr(getattr(native, "type", None), "ordered", False):
        return ()
    labels = (label for chunk in native.chunks for label in chunk.dictionary.to_pylist())
    return tuple(dict.fromkeys(map(canonicalize_label, labels)))


def _read_series(series: nw.Series[Any], name: str, as_categories: bool) -> RawColumn:
    dtype = series.dtype
    if isinstance(dtype, nw.String | nw.Categorical | nw.Enum) and not _has_object_dtype(series):
        return _factorize_series(series)._replace(is_text=isinstance(dtype, nw.String))
    if dtype.is_nested():
        raise TypeError(f"{name} holds {dtype} values. Expand it into scalar columns, or drop it.")
    if dtype.is_numeric() or dtype == nw.Boolean:
        return _read_numeric_series(series, dtype, name, as_categories)
    if dtype == nw.Unknown and (periods := get_periods(series.to_native())) is not None:
        values = periods if as_categories else periods.dt.start_time
        return _read_array(values.to_numpy(), name, as_categories)
    raw = _read_array(series.to_numpy(), name, as_categories)
    if not getattr(dtype, "time_zone", None):
        return raw
    # `to_numpy` converts to UTC and drops the time zone.
    if raw.kind == "dates":
        return raw._replace(kind="dates with a time zone")
    return raw._replace(labels=tuple(f"{label}Z" for label in raw.labels))


def _read_numeric_series(series: nw.Series[Any], dtype: nw.dtypes.DType, name: str, as_categories: bool) -> RawColumn:
    if dtype in (nw.Int128, nw.UInt128):  # NumPy has no such dtype
        return _read_array(np.array(series.to_list(), dtype=object), name, as_categories)
    if dtype.is_integer() and series.null_count():
        integers = series.fill_null(0).to_numpy()
        is_missing = series.is_null().to_numpy()
        if as_categories:
            return _factorize_array(np.where(is_missing, np.nan, integers.astype(object)))
        return RawColumn("numbers", read_integers(integers, is_missing, name))
    values = as_numbers(series.to_native(), name)
    if dtype == nw.Decimal and (np.abs(values) >= MIN_ROUNDED_MAGNITUDE).any():
        values = np.array(series.to_list(), dtype=object)
    return _read_array(values, name, as_categories)


def _has_object_dtype(series: nw.Series[Any]) -> bool:
    """narwhals reports a pandas column of objects as String if its first few values are strings."""
    return bool(series.implementation.is_pandas_like() and series.to_native().dtype == object)


def _factorize_series(series: nw.Series[Any]) -> RawColumn:
    """narwhals has no such method, and each library's is many times faster than a conversion to Python strings."""
    native = series.to_native()
    if series.implementation.is_polars():
        strings = native.cast(str)
        labels = strings.drop_nulls().unique()
        codes = strings.cast(sys.modules["polars"].Enum(labels)).to_physical().cast(int).fill_null(MISSING_CODE)
        return _create_categorical(codes.to_numpy(), labels.to_list())
    if series.implementation.is_pyarrow():
        encoded = decode_dictionary(native).dictionary_encode().combine_chunks()
        return _create_categorical(encoded.indices.fill_null(MISSING_CODE).to_numpy(), encoded.dictionary.to_pylist())
    codes, labels = native.factorize()
    return _create_categorical(codes, labels.tolist())


def _factorize_array(values: Array) -> RawColumn:
    is_present = ~find_missing(values)
    codes = np.full(len(values), MISSING_CODE)
    if values.dtype.kind == "O":
        code_by_label: dict[object, int] = {}
        present_values = values[is_present].tolist()
        codes[is_present] = [code_by_label.setdefault(value, len(code_by_label)) for value in present_values]
        return _create_categorical(codes, code_by_label)
    labels, present_codes = np.unique(values[is_present], return_inverse=True)
    codes[is_present] = present_codes
    return _create_categorical(codes, labels)


def _create_categorical(codes: Array, labels: Iterable[object]) -> RawColumn:
    canonical_labels = tuple(label if type(label) is str else canonicalize_label(label) for label in labels)
    return RawColumn("categories", codes, canonical_labels)


def _read_array(values: Array, name: str, as_categories: bool) -> RawColumn:
    if as_categories:
        return _factorize_array(values)
    kind = values.dtype.kind
    if kind in "OUST":
        return _read_objects(values.astype(object, copy=False), name)
    if kind in "Mm":
        return RawColumn("dates" if kind == "M" else "durations", values)
    return RawColumn("numbers", as_numbers(values, name))


def _read_objects(values: Array, name: str) -> RawColumn:
    is_missing = find_missing(values)
    present_values = values[~is_missing]
    value_types = set(map(type, present_values))
    if any(issubclass(value_type, str | bytes) for value_type in value_types):
        return _read_objects_with_text(values, present_values, value_types, name)
    if _are_subclasses(value_types, datetime.date, np.datetime64):
        return _read_date_objects(present_values, is_missing, name)
    if _are_subclasses(value_types, datetime.timedelta, np.timedelta64):
        return RawColumn("durations", _scatter_times(present_values, is_missing, "m8[us]"))
    if _are_subclasses(value_types, datetime.time):
        return _read_time_objects(present_values, is_missing, name)
    if "pandas" in sys.modules and _are_subclasses(value_types, sys.modules["pandas"].Period):
        start_times = np.array([period.start_time for period in present_values])
        return RawColumn("dates", _scatter_times(start_times, is_missing, "M8[us]"))
    if _are_subclasses(value_types, Integral):
        return RawColumn("numbers", read_integers(np.where(is_missing, 0, values), is_missing, name))
    numbers = as_numbers(values, name)
    if any(issubclass(value_type, Integral | Decimal) for value_type in value_types):
        numbers = read_exact_numbers(values, numbers, name)
    return RawColumn("numbers", numbers)


def _are_subclasses(value_types: set[type], *base_types: type) -> bool:
    return bool(value_types) and all(issubclass(value_type, base_types) for value_type in value_types)


def _read_objects_with_text(values: Array, present_values: Array, value_types: set[type], name: str) -> RawColumn:
    if _are_subclasses(value_types, str, bytes):
        return _factorize_array(values)._replace(is_text=True)
    strings = [str(canonicalize_label(value)) for value in present_values if isinstance(value, str | bytes)]
    text_example = min(strings, key=is_number)  # the first that is not a number, if there is one
    if is_number(text_example) and _are_subclasses(value_types, str, bytes, Real, Decimal):
        return RawColumn("numbers", as_numbers(values, name))
    other_example = next(value for value in present_values if not isinstance(value, str | bytes))
    raise ValueError(
        f"{name} mixes text, such as {text_example!r}, with other values, such as {other_example!r}. Make missing "
        "values NaN or None, or list the column in categorical_features."
    )


def _read_date_objects(dates: Array, is_missing: BoolArray, name: str) -> RawColumn:
    has_time_zone = [getattr(date, "tzinfo", None) is not None for date in dates]
    if not any(has_time_zone):
        return RawColumn("dates", _scatter_times(dates, is_missing, "M8[us]"))
    if not all(has_time_zone):
        raise ValueError(f"{name} mixes dates that have a time zone with dates that do not.")
    utc_dates = np.array([date.astimezone(datetime.UTC).replace(tzinfo=None) for date in dates])
    return RawColumn("dates with a time zone", _scatter_times(utc_dates, is_missing, "M8[us]"))


def _read_time_objects(times: Array, is_missing: BoolArray, name: str) -> RawColumn:
    if any(time.tzinfo is not None for time in times):
        raise ValueError(f"{name} holds times of day with a time zone. Remove the zone, or add their dates.")
    microseconds = [((time.hour * 60 + time.minute) * 60 + time.second) * 10**6 + time.microsecond for time in times]
    return RawColumn("times of day", _scatter_times(np.array(microseconds), is_missing, "m8[us]"))


def _scatter_times(present_times: Array, is_missing: BoolArray, dtype: str) -> Array:
    """Return a full column, with NaT where `is_missing`."""
    times = np.full(len(is_missing), "NaT", dtype=dtype)
    times[~is_missing] = present_times.astype(dtype)
    return times
