"""The block length that minimizes the mean squared error of the bootstrap variance of a mean.

See Politis and White (2004), and the correction by Patton, Politis and White (2009).
"""

import math

import numpy as np

from hedgerow._resampling.samples import Sample
from hedgerow._utils.types import FloatArray

# The optimal length is (c (G / g)^2 n)^(1/3), where c = 2 g^2 / D, and the papers' D is 2 g^2 or (4 / 3) g^2.
_GEOMETRIC_LENGTH_CONSTANT = 1
_FIXED_LENGTH_CONSTANT = 1.5
_MIN_INSIGNIFICANT_LAGS = 5  # the papers' lower bound on K_N


def estimate_block_length(samples: list[Sample], has_geometric_lengths: bool = False) -> float:
    """Return the maximum of the columns' optimal lengths. It is an integer unless `has_geometric_lengths`.

    A categorical column is represented by the indicator of its most frequent label.
    """
    n_rows = len(samples[0])
    constant = _GEOMETRIC_LENGTH_CONSTANT if has_geometric_lengths else _FIXED_LENGTH_CONSTANT
    optimal_length = max(
        _estimate_column_length(column, constant)
        for sample in samples
        for column in sample.encode_states(as_indicators=True)
    )
    max_length = math.ceil(min(3 * math.sqrt(n_rows), n_rows / 3))  # heuristic: a resample needs several blocks
    length = max(min(optimal_length, max_length, n_rows - 1), 1)
    return round(length, 2) if has_geometric_lengths else round(length)


def _estimate_column_length(column: FloatArray, constant: float) -> float:
    series = column / (np.abs(column).max() or 1)
    series -= series.mean()
    autocovariances = _compute_autocovariances_in_bandwidth(series)
    bandwidth = len(autocovariances) - 1
    lags = np.arange(1, bandwidth + 1)
    flat_top_window = np.minimum(2 - 2 * lags / bandwidth, 1)
    two_sided_terms = 2 * flat_top_window * autocovariances[1:]
    lag_weighted_sum = float((lags * two_sided_terms).sum())  # G
    long_run_variance = autocovariances[0] + float(two_sided_terms.sum())  # g
    if long_run_variance == 0:
        return 1.0
    return float((constant * (lag_weighted_sum / long_run_variance) ** 2 * len(series)) ** (1 / 3))


def _compute_autocovariances_in_bandwidth(series: FloatArray) -> list[float]:
    """Return n times the autocovariances of a centered series, from lag 0 to the bandwidth.

    The bandwidth is twice the first lag from which several consecutive autocorrelations are insignificant.
    """
    n_rows = len(series)
    n_insignificant = max(_MIN_INSIGNIFICANT_LAGS, int(math.log10(n_rows)))
    max_lag = min(math.ceil(math.sqrt(n_rows)) + n_insignificant, n_rows - 1)
    significance_threshold = 2 * math.sqrt(math.log10(n_rows) / n_rows)
    autocovariances = [float(np.einsum("i,i", series, series))]

    def extend_to_lag(last_lag: int) -> None:
        for lag in range(len(autocovariances), min(last_lag, n_rows - 1) + 1):
            autocovariances.append(float(np.einsum("i,i", series[lag:], series[:-lag])))

    bandwidth = max_lag
    for first_lag in range(1, max_lag - n_insignificant + 1):
        extend_to_lag(first_lag + n_insignificant)
        max_magnitude = max(map(abs, autocovariances[first_lag : first_lag + n_insignificant]))
        if max_magnitude <= significance_threshold * autocovariances[0]:
            bandwidth = min(2 * first_lag, max_lag)
            break
    extend_to_lag(bandwidth)
    return autocovariances[: bandwidth + 1]
