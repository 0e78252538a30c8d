"""Scales and standard deviations that neither overflow nor underflow. Values are rescaled before they are squared."""

import math

import numpy as np

from hedgerow._utils.types import FloatArray

MIN_SCALE = 1e-300  # replaces a divisor of zero, and has a finite reciprocal
MIN_POSITIVE_FLOAT = math.ulp(0.0)
_MIN_SCALE_EXPONENT = -1000  # 2^1000, the reciprocal of the smallest scale, is finite


def compute_max_abs(values: FloatArray, axis: int, *, keepdims: bool = False) -> FloatArray:
    """Return the largest absolute value along `axis`, and at least `MIN_SCALE`, for use as a divisor."""
    max_abs: FloatArray = np.maximum(np.abs(values).max(axis=axis, keepdims=keepdims), MIN_SCALE)
    return max_abs


def round_up_to_power_of_two(magnitudes: FloatArray) -> FloatArray:
    """Return the smallest power of two above each magnitude, or 1 for zero. Division by it is exact."""
    _, exponents = np.frexp(magnitudes)
    powers: FloatArray = np.ldexp(1.0, exponents)
    return powers


def round_down_to_power_of_two(magnitude: float) -> float:
    """Return the largest power of two that does not exceed `magnitude`, or 1/2 for zero. Its reciprocal is finite."""
    _, exponent = math.frexp(magnitude)
    return math.ldexp(1, max(exponent - 1, _MIN_SCALE_EXPONENT))


def compute_std(values: FloatArray, probabilities: FloatArray | None = None) -> float:
    """Return the sample standard deviation of a vector, or that of a distribution with the given `probabilities`.

    It is NaN if any value is NaN, and otherwise infinite if any value is infinite.
    """
    minimum = float(values.min())
    maximum = float(values.max())
    if math.isnan(minimum):
        return math.nan
    if math.isinf(minimum) or math.isinf(maximum):
        return math.inf
    if minimum == maximum:
        return 0.0
    half_range = max(maximum / 2 - minimum / 2, MIN_POSITIVE_FLOAT)
    midrange = minimum / 2 + maximum / 2
    deviations = (values - midrange) / half_range
    if probabilities is None:
        deviations -= deviations.mean()
        variance = np.einsum("i,i", deviations, deviations) / (len(deviations) - 1)
    else:
        deviations -= np.einsum("i,i", probabilities, deviations)
        variance = np.einsum("i,i,i", probabilities, deviations, deviations)
    return math.sqrt(variance) * half_range


def compute_finite_std(values: FloatArray) -> FloatArray:
    """Return the sample standard deviations of the finite values along the last axis."""
    is_finite = np.isfinite(values)
    counts = is_finite.sum(axis=-1, keepdims=True)
    halves = np.where(is_finite, values / 2, 0)  # a difference of halves cannot overflow
    first_finite = np.take_along_axis(halves, is_finite.argmax(axis=-1)[..., None], axis=-1)
    offsets = np.where(is_finite, halves - first_finite, 0)
    scale = compute_max_abs(offsets, axis=-1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled = offsets / scale
        deviations = np.where(is_finite, scaled - scaled.sum(axis=-1, keepdims=True) / counts, 0)
        variances = (deviations**2).sum(axis=-1, keepdims=True) / (counts - 1)
        return np.asarray(2 * (scale * np.sqrt(variances))[..., 0])


def compute_standard_error_of_sum(terms: FloatArray) -> FloatArray:
    """Return the standard errors of sums over the last axis, whose terms are independent and centered."""
    scale = compute_max_abs(terms, axis=-1, keepdims=True)
    variances = ((terms / scale) ** 2).sum(axis=-1) / (1 - 1 / terms.shape[-1])
    return np.asarray(scale[..., 0] * np.sqrt(variances))
