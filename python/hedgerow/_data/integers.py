"""Integers and decimals with more digits than a double has."""

import numpy as np

from hedgerow._utils.types import Array, BoolArray, FloatArray

MAX_EXACT_INTEGER = 2**53  # a double has a 53-bit significand
MIN_ROUNDED_MAGNITUDE = 2**43  # from here on, a double does not resolve three decimal places
NAT_AS_INTEGER = -(2**63)


def read_integers(integers: Array, is_missing: BoolArray, name: str) -> Array:
    """Return doubles with NaN or, where those would round, 64-bit integers. `integers` is 0 where `is_missing`."""
    minimum = int(integers.min())
    maximum = int(integers.max())
    if max(-minimum, maximum) <= MAX_EXACT_INTEGER:
        return np.where(is_missing, np.nan, integers.astype(np.float64))
    if minimum > NAT_AS_INTEGER and maximum < 2**63:  # the core reads nullable integers as durations
        return np.where(is_missing, NAT_AS_INTEGER, integers.astype(np.int64)).view("m8[ns]")
    if minimum >= 0 and maximum < 2**64 and not is_missing.any():
        return integers.astype(np.uint64)
    _check_distinct_as_floats(integers[~is_missing].tolist(), name)
    return np.where(is_missing, np.nan, integers.astype(np.float64))


def read_exact_numbers(objects: Array, rounded: FloatArray, name: str) -> Array:
    """Return Decimals or other exact numbers as their `rounded` values, or as integers if rounding loses digits."""
    if not (np.abs(rounded[np.isfinite(rounded)]) >= MIN_ROUNDED_MAGNITUDE).any():
        return rounded
    is_missing = np.isnan(rounded)
    present_values = objects[~is_missing].tolist()
    if np.isinf(rounded).any() or any(value != int(value) for value in present_values):
        _check_distinct_as_floats(present_values, name)
        return rounded
    integers = np.zeros(len(objects), dtype=object)
    integers[~is_missing] = list(map(int, present_values))
    return read_integers(integers, is_missing, name)


def _check_distinct_as_floats(values: list[float], name: str) -> None:
    value_by_float: dict[float, float] = {}
    for value in values:
        other_value = value_by_float.setdefault(float(value), value)
        if other_value != value and abs(value) >= MIN_ROUNDED_MAGNITUDE:
            raise ValueError(
                f"{name} has distinct values, such as {other_value} and {value}, that are equal as 64-bit floats. "
                "Subtract an offset, cast the column to floats, or give it a categorical dtype."
            )
