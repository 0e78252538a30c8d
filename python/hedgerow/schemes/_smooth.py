"""The smoothed bootstrap."""

import functools
import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from hedgerow import _core
from hedgerow._resampling.draws import ValueGenerator
from hedgerow._resampling.samples import Sample
from hedgerow._utils.numerics import MIN_SCALE, compute_max_abs
from hedgerow._utils.types import FloatArray
from hedgerow._utils.validation import check_real
from hedgerow.schemes._synthetic import SyntheticScheme, compute_matrix_sqrt

_MAX_BANDWIDTH = 1e300  # so that the noise stays finite
# Silverman's rule of thumb for one column is 0.9 min(std, IQR / 1.34) n^(-1/5).
_SILVERMAN_FACTOR = 0.9
_NORMAL_IQR = 1.34


@dataclass(frozen=True, eq=False, repr=False)
class Smooth(SyntheticScheme):
    """Draw rows with replacement and add normal noise, so that a quantile is not confined to the observed values.

    Parameters
    ----------
    bandwidth : float, array-like of shape (n_columns,) or None, default=None
        The standard deviation of the noise, for all columns or for each. With None, the noise's covariance is
        proportional to the data's, and narrower than by Silverman's rule so as not to bias intervals. The values are
        then shrunk toward their means, which preserves the data's means and covariances.

    References
    ----------
    Silverman and Young (1987). The bootstrap: to smooth or not to smooth?

    Examples
    --------
    >>> import hedgerow as hr
    >>> next(hr.schemes.Smooth(bandwidth=0.1).resamples([10, 20, 30], rng=0)).round(1).tolist()
    [30.0, 9.8, 29.9]
    """

    bandwidth: ArrayLike | None = None

    _IS_TIME_SERIES: ClassVar[bool] = False
    _PREFERRED_METHOD: ClassVar[str | None] = "percentile"

    def __post_init__(self) -> None:
        if self.bandwidth is not None:
            for bandwidth in np.ravel(self.bandwidth).tolist():
                check_real("bandwidth", bandwidth, 0, _MAX_BANDWIDTH)

    def _create_generator(self, columns: list[FloatArray], sample: Sample, seed: int) -> ValueGenerator:
        if self.bandwidth is None:
            centers, noise_matrix = _fit_kernel_density(np.array(columns))
        elif np.size(self.bandwidth) in (1, len(columns)):
            centers = np.array(columns)
            noise_matrix = np.eye(len(columns)) * np.ravel(self.bandwidth)
        else:
            raise ValueError(
                f"bandwidth must be one number, or one for each of the {len(columns)} columns; "
                f"got {np.size(self.bandwidth)} numbers."
            )
        return functools.partial(_core.draw_smoothed, seed, centers, noise_matrix)


def _fit_kernel_density(columns: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the kernels' centers, (n_columns, n_rows) as `columns` is, and the square root of their covariance."""
    n_columns, n_rows = columns.shape
    means = columns.mean(axis=1, keepdims=True)
    deviations = columns - means
    scales = compute_max_abs(deviations, axis=1, keepdims=True)
    scaled = deviations / scales
    covariance = np.cov(scaled, ddof=0).reshape(n_columns, -1)

    # The interquartile range prevents heavy tails from inflating the bandwidth.
    interquartile_ranges = np.ptp(np.quantile(scaled, [0.25, 0.75], axis=1), axis=0)
    robust_std_ratios = interquartile_ranges / _NORMAL_IQR / np.sqrt(covariance.diagonal() + MIN_SCALE)
    min_ratio = robust_std_ratios[robust_std_ratios > 0].min(initial=1)
    # Silverman's exponent would be -1 / (n_columns + 4).
    relative_bandwidth = _SILVERMAN_FACTOR * min_ratio * n_rows ** (-1 / (n_columns + 2))

    shrinkage = 1 / math.hypot(1, relative_bandwidth)
    noise_matrix = shrinkage * relative_bandwidth * scales * compute_matrix_sqrt(covariance)
    return means + shrinkage * deviations, noise_matrix
