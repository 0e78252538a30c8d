"""Autoregressions by Burg's method, which is less biased than the Yule-Walker equations and is always stable."""

import math

import numpy as np

from hedgerow._utils.types import FloatArray

# Heuristic limits, for a series scaled to [-1, 1], at which the prediction errors are only rounding error.
_MIN_ENERGY_PER_ROW = 1e-24
_MIN_VARIANCE_RATIO = 1e-16


def fit_autoregression(series: FloatArray, order: int | None) -> FloatArray:
    """Return the coefficients of a centered series, from lag 1 on. If `order` is None, it minimizes the AICc."""
    n_rows = len(series)
    # Heuristic: the search tries up to 10 log10(n) lags, with at least three rows per coefficient.
    max_order = min(int(10 * math.log10(n_rows)), (n_rows - 3) // 3) if order is None else order
    forward_errors = series / (np.abs(series).max() or 1)
    backward_errors = forward_errors
    log_variance = 0.0  # of the innovations, relative to the series
    coefficients_by_order = [np.zeros(0)]
    aicc_by_order = [_compute_aicc(log_variance, 0, n_rows)]
    for current_order in range(1, max_order + 1):
        forward = forward_errors[1:]
        backward = backward_errors[:-1]
        reflection = _estimate_reflection_coefficient(forward, backward, n_rows)
        forward_errors = forward - reflection * backward
        backward_errors = backward - reflection * forward

        previous = coefficients_by_order[-1]  # the Levinson-Durbin recursion
        coefficients_by_order.append(np.append(previous - reflection * previous[::-1], reflection))
        log_variance += math.log(max(1 - reflection**2, _MIN_VARIANCE_RATIO))
        aicc_by_order.append(_compute_aicc(log_variance, current_order, n_rows))
    return coefficients_by_order[int(np.argmin(aicc_by_order)) if order is None else order]


def _estimate_reflection_coefficient(forward_errors: FloatArray, backward_errors: FloatArray, n_rows: int) -> float:
    forward_energy = np.einsum("i,i", forward_errors, forward_errors)
    backward_energy = np.einsum("i,i", backward_errors, backward_errors)
    energy = float(forward_energy + backward_energy)
    if not energy > _MIN_ENERGY_PER_ROW * n_rows:
        return 0.0
    return 2 * float(np.einsum("i,i", forward_errors, backward_errors)) / energy


def _compute_aicc(log_variance: float, order: int, n_rows: int) -> float:
    return n_rows * log_variance + 2 * (order + 1) * n_rows / max(n_rows - order - 2, 1)
