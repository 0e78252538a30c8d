"""Validation of scalar arguments. `name` is the argument's name, for the error message."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import TypeGuard

import numpy as np

from hedgerow._utils.types import FloatArray


def is_integer(value: object) -> TypeGuard[int]:
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def is_real(value: object) -> TypeGuard[float]:
    return type(value) in (float, int) or (isinstance(value, Real) and not isinstance(value, bool))


def check_integer(name: str, value: object, low: int, high: float = math.inf) -> int:
    if not is_integer(value) or not low <= value <= high:
        valid_range = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        error_type = ValueError if is_real(value) else TypeError
        raise error_type(f"{name} must be an integer {valid_range}; got {value!r}.")
    return int(value)


def coerce_integral_float(value: object) -> object:
    """Convert a count such as 1e4 to an int, as SciPy does. Other values are returned unchanged."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def check_real(name: str, value: object, low: float, high: float = math.inf) -> float:
    if not is_real(value) or not low <= value <= high:
        valid_range = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        error_type = ValueError if is_real(value) else TypeError
        raise error_type(f"{name} must be a number {valid_range}; got {value!r}.")
    return float(value)


def check_bool(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_option(name: str, value: object, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")
    return value


def check_confidence_level(level: object) -> float:
    if not is_real(level) or not 0 < level < 1:
        raise ValueError(f"confidence_level must lie strictly between 0 and 1, as in 0.95; got {level!r}.")
    return float(level)


def compute_interval_levels(confidence_level: object) -> FloatArray:
    """Return the quantile levels of the two bounds of an equal-tailed interval."""
    tail_probability = (1 - check_confidence_level(confidence_level)) / 2
    return np.array([tail_probability, 1 - tail_probability])


def includes_noise(of: object) -> bool:
    """Validate the argument `of`, and return whether the predicted quantity is a noisy observation."""
    return check_option("of", of, ("observation", "mean")) == "observation"
