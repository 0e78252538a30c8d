"""Converting encoded values back to Python objects of the types that a user's column holds."""

import datetime
import sys
from collections.abc import Iterable
from decimal import Decimal
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from hedgerow._data.arrays import find_missing
from hedgerow._data.containers import get_periods, is_pandas_like
from hedgerow._data.encoding import Encoding
from hedgerow._data.formatting import HALF_DAY
from hedgerow._data.labels import normalize_categories
from hedgerow._data.raw_column import canonicalize_label
from hedgerow._utils.types import Array

_MICROSECONDS_PER_DAY = 86400e6


def decode_values(encoded: Array, encoding: Encoding) -> list[Any]:
    """Invert `encoding`, giving numbers, canonical labels, or objects of the `datetime` module."""
    if encoding.kind == "numbers":
        return list(encoded.tolist())
    if encoding.is_categorical:
        return [encoding.categories[code] for code in encoded.astype(np.intp).tolist()]
    durations = np.timedelta64(encoding.origin, "D") + np.round(encoded * _MICROSECONDS_PER_DAY).astype("m8[us]")
    if encoding.kind == "durations":
        return list(durations.tolist())
    dates = (np.datetime64(0, "us") + durations).tolist()
    if encoding.kind == "times of day":
        return [date.time() for date in dates]
    if encoding.kind == "dates with a time zone":
        return [date.replace(tzinfo=datetime.UTC) for date in dates]
    return list(dates)


def restore_labels(labels: list[Any], originals: Iterable[object]) -> list[Any]:
    """Replace each canonical label by the object of `originals` that it represents, with its type and spelling."""
    candidates = np.fromiter(originals, object)
    objects = candidates[~find_missing(candidates)].tolist()
    canonical_labels = list(map(canonicalize_label, objects))
    object_by_label = dict(zip(normalize_categories(canonical_labels), objects, strict=True))
    object_by_label.update(zip(canonical_labels, objects, strict=True))  # exact matches take precedence
    return [object_by_label.get(label, label) for label in labels]


def cast_like_series(values: list[Any], series: nw.Series[Any], encoding: Encoding) -> list[Any]:
    """Cast decoded values so that `series` can store them."""
    if encoding.categories:
        return _restore_series_labels(values, series)
    dtype = series.dtype
    if dtype in (nw.Int128, nw.UInt128):
        return _cast_values(values, int)
    if dtype.is_integer():
        limits = np.iinfo(str(dtype).lower())
        return [min(max(round(value), limits.min), limits.max) for value in values]
    if isinstance(dtype, nw.Decimal):
        return [Decimal(f"{value:.{dtype.scale}f}") for value in _cast_values(values, Decimal)]
    if (periods := get_periods(series.to_native())) is not None:
        return _round_to_periods(values, periods.dt.freq)
    if dtype == nw.Object:
        return cast_like_objects(values, series.drop_nulls().to_list())
    if dtype == nw.Boolean:
        return _cast_values(values, bool)
    return _cast_values(values, datetime.date) if dtype == nw.Date else values


def cast_like_objects(values: list[Any], objects: list[Any]) -> list[Any]:
    """Cast decoded values to the type of `objects`, if those have one type."""
    object_type = _find_common_type(objects)
    if "pandas" in sys.modules and object_type is sys.modules["pandas"].Period:
        return _round_to_periods(values, objects[0].freq)
    return _cast_values(values, object_type)


def _restore_series_labels(labels: list[Any], series: nw.Series[Any]) -> list[Any]:
    native = series.to_native()
    if str(getattr(native, "dtype", "")).startswith("dictionary"):  # narwhals cannot determine this dtype
        return restore_labels(labels, dict.fromkeys(native.dropna().tolist()))
    dtype = series.dtype
    if is_pandas_like(native) and native.dtype == "category":
        originals = native.cat.categories
    elif isinstance(dtype, nw.Enum):
        originals = dtype.categories
    else:
        originals = dict.fromkeys(series.to_list())
    restored = restore_labels(labels, originals)
    if dtype in (nw.Date, nw.Datetime):  # a date that this series does not contain is still in its canonical form
        restored = [datetime.datetime.fromisoformat(label) if isinstance(label, str) else label for label in restored]
    return _cast_values(restored, datetime.date) if dtype == nw.Date else restored


def _round_to_periods(dates: list[Any], frequency: object) -> list[Any]:
    """Return the pandas periods that start nearest to `dates`."""
    periods = []
    for date in dates:
        period = sys.modules["pandas"].Period(date, frequency)
        is_in_second_half = date - period.start_time > period.end_time - date
        periods.append(period + 1 if is_in_second_half else period)
    return periods


def _find_common_type(objects: list[Any]) -> type | None:
    object_types = set(map(type, objects))
    if object_types and all(issubclass(object_type, Integral | np.bool_) for object_type in object_types):
        return bool if object_types <= {bool, np.bool_} else int
    return object_types.pop() if len(object_types) == 1 else None


def _cast_values(values: list[Any], target_type: type | None) -> list[Any]:
    """Round numbers and times to a coarser type. For any other `target_type`, return them unchanged."""
    if target_type in (bool, int):
        return [target_type(round(value)) for value in values]
    if target_type is datetime.date:
        return [(value + HALF_DAY).date() if isinstance(value, datetime.datetime) else value for value in values]
    if target_type is Decimal:
        return [Decimal(repr(value)) for value in values]
    return values
