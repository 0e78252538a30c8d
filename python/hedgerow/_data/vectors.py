"""Reading and validating 1-D arguments: targets, labels, weights and probability levels."""

import numpy as np

from hedgerow._data.arrays import as_array, as_numbers, as_vector, describe_non_finite, find_missing
from hedgerow._utils.types import Array, FloatArray, VectorLike
from hedgerow._utils.validation import is_real


def read_finite_vector(data: VectorLike, name: str, n_rows: int | None = None) -> FloatArray:
    values = as_vector(as_numbers(data, name), name, n_rows).astype(np.float64, copy=False)
    is_finite = np.isfinite(values)
    if not is_finite.all():
        row = np.argmin(is_finite)
        raise ValueError(
            f"{name} contains {describe_non_finite(values[row])} at row {row}. Drop the row or fill the value."
        )
    return values


def read_label_vector(data: VectorLike, name: str, n_rows: int | None = None) -> Array:
    """Return labels of any dtype, none of which is missing or infinite."""
    labels = as_vector(as_array(data, name), name, n_rows)
    if labels.dtype.kind == "f":
        read_finite_vector(labels, name)
    elif (is_missing := find_missing(labels)).any():
        raise ValueError(f"{name} contains a missing label (NaN) at row {np.argmax(is_missing)}. Drop the row.")
    return labels


def read_sample_weight(sample_weight: VectorLike, n_rows: int) -> FloatArray:
    """Return a non-negative weight for each row. A scalar applies to all rows."""
    if is_real(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = read_finite_vector(sample_weight, "sample_weight", n_rows)
    if weights.min() < 0:
        raise ValueError(f"sample_weight is negative at row {np.argmin(weights)}. Weights must be zero or more.")
    return weights


def read_probability_levels(levels: VectorLike, name: str) -> FloatArray:
    """Return quantile or confidence levels in [0, 1], as a 0-D or 1-D array."""
    array = np.array(as_numbers(levels, name), dtype=np.float64)
    if array.ndim > 1 or array.size == 0 or not ((array >= 0) & (array <= 1)).all():
        raise ValueError(f"{name} must be a number or a list of numbers from 0 to 1; got {levels!r}.")
    return array
