"""Converting users' arrays, series and lists to NumPy arrays."""

import sys
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from hedgerow._data.containers import decode_dictionary, is_frame, is_series, is_sparse
from hedgerow._utils.types import Array, BoolArray, TableLike, VectorLike

# The dtypes that the core reads in place, at any stride.
NATIVE_DTYPES = frozenset(map(np.dtype, "?bBhHiIlLqQfd"))


def as_array(data: TableLike, name: str) -> Array:
    """Convert to an array whose dtype follows the values."""
    if type(data) is np.ndarray:
        return data
    if (numbers := get_series_numbers(data)) is not None:
        return numbers
    if is_series(data):
        return _convert_series(nw.from_native(data, series_only=True))
    if is_frame(data):
        return np.asarray(nw.from_native(data).to_numpy())
    if is_sparse(data):
        raise TypeError(f"{name} is sparse, and a dense array is required. Convert it with {name}.toarray().")
    if isinstance(data, np.ma.MaskedArray) and data.mask.any():
        missing_value: Any = np.nan if data.dtype.kind in "biuf" else None
        return np.where(data.mask, missing_value, data.data)
    try:
        return _convert_array_like(data)
    except ValueError as error:
        raise ValueError(f"{name} is not a regular array: {error}") from None


def as_numbers(data: TableLike, name: str) -> Array:
    """Convert to an array with one of the NATIVE_DTYPES. Such an array is not copied."""
    if type(data) is np.ndarray and data.dtype in NATIVE_DTYPES:
        return data
    if is_series(data) and get_series_numbers(data) is None:
        return _convert_series_to_numbers(nw.from_native(data, series_only=True), name)
    array = as_array(data, name)
    kind = array.dtype.kind
    if kind in "biu":
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    if kind == "f":
        return array if array.dtype in NATIVE_DTYPES else array.astype(np.float64)
    if kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {array.dtype}.")
    if kind == "O":
        return _convert_objects_to_numbers(array, name)
    if kind in "UST" and array.ndim:
        return _convert_objects_to_numbers(array.astype(object), name)
    raise ValueError(f"{name} must hold numbers; got dtype {array.dtype}.")


def as_vector(values: Array, name: str, n_rows: int | None = None) -> Array:
    """Check that there is one value per row. A single column counts as a vector."""
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} must be 1-D, with one value per row; got shape {values.shape}.")
    if n_rows is not None and len(values) != n_rows:
        raise ValueError(f"{name} has {len(values)} values for {n_rows} rows: their numbers are inconsistent.")
    return values


def get_series_numbers(data: VectorLike) -> Array | None:
    """Return the array inside a pandas series with one of the NATIVE_DTYPES, or None for anything else."""
    if not is_series(data):
        return None
    dtype = getattr(data, "dtype", None)
    return data.to_numpy() if isinstance(dtype, np.dtype) and dtype in NATIVE_DTYPES else None


def find_missing(values: Array) -> BoolArray:
    """Return the mask of NaN, NaT, None and pandas' NA."""
    if values.dtype.kind != "O":
        return np.asarray(values != values)
    if "pandas" in sys.modules:
        return np.asarray(sys.modules["pandas"].isna(values))
    return np.asarray((values != values) | np.equal(values, None))


def describe_non_finite(value: float) -> str:
    return "NaN" if np.isnan(value) else "infinity"


def _convert_array_like(data: TableLike) -> Array:
    array = np.asarray(data)
    if not isinstance(data, list | tuple) or array.dtype.kind not in "US":
        return array
    # NumPy converts a list that mixes text with numbers or NaN entirely to text.
    objects = np.array(data, dtype=object)
    is_all_text = all(isinstance(item, str | bytes) for item in objects.flat)
    return array if is_all_text else objects


def _convert_series(series: nw.Series[Any]) -> Array:
    if series.implementation.is_pyarrow():  # a dictionary array's `to_numpy` can replace nulls by labels
        series = nw.from_native(decode_dictionary(series.to_native()), series_only=True)
    elif series.implementation.is_polars() and series.dtype in (nw.Int128, nw.UInt128):
        return np.array(series.to_list())
    return np.asarray(series.to_numpy())


def _convert_series_to_numbers(series: nw.Series[Any], name: str) -> Array:
    if series.dtype.is_numeric() or series.dtype == nw.Boolean:
        if series.null_count():
            series = series.cast(nw.Float64)
    elif series.dtype not in (nw.Object, nw.Categorical, nw.Enum, nw.String):
        raise TypeError(f"{name} holds {series.dtype} values, not numbers. Encode it as numbers or drop it.")
    return as_numbers(_convert_series(series), name)


def _convert_objects_to_numbers(objects: Array, name: str) -> Array:
    objects = np.where(find_missing(objects), np.nan, objects)
    try:
        return objects.astype(np.float64)
    except (TypeError, ValueError) as error:
        _check_text_is_numeric(objects, name)
        raise type(error)(f"{name} must hold numbers: {error}. Convert it, or drop it.") from None


def _check_text_is_numeric(objects: Array, name: str) -> None:
    for index, value in np.ndenumerate(np.atleast_1d(objects)):
        if not isinstance(value, str | bytes):
            continue
        try:
            float(value)
        except ValueError:
            raise ValueError(
                f"{name} must hold numbers, but holds the text {value!r} at row {index[0]}. Correct the value or drop "
                f"the row, or encode {name} as numbers."
            ) from None
