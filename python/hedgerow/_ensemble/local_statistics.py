"""Per-row statistics of an ensemble's predictions and errors, from which predictive distributions are built."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from hedgerow._utils.numerics import MIN_SCALE, compute_max_abs
from hedgerow._utils.types import FloatArray, IntArray

# A predictive distribution is represented by its quantiles at these standard normal scores.
KNOT_SCORES = np.linspace(-2, 2, 9)
KNOT_LEVELS = ndtr(KNOT_SCORES)
MEDIAN_KNOT = len(KNOT_SCORES) // 2

# In units of the residual scale. Heuristic: without a cap, one outlier in y would widen every interval near it.
MAX_SCALED_RESIDUAL = 20
_RESIDUAL_SCALE_LEVEL = 0.75
# A residual below this fraction of the range of y is rounding error.
_RESIDUAL_TOLERANCE = 1e-15


class LocalStatistics(NamedTuple):
    """The uncalibrated statistics of one real output at some rows. All but `n_members` are in the units of y."""

    mean: FloatArray
    member_std: FloatArray
    n_members: FloatArray  # the number of members that predict the row
    error_scale: FloatArray  # the typical magnitude of the out-of-bag residuals near the row
    lower_error_scale: FloatArray  # the same for the negative residuals
    upper_error_scale: FloatArray  # the same for the positive residuals
    quantiles: FloatArray  # (n_knots, n_rows): the quantiles of y among the row's neighbors

    def select_rows(self, indices: IntArray) -> LocalStatistics:
        return LocalStatistics(*(field[..., indices] for field in self))


# Takes the queries and the number of threads.
type LocalStatisticsPredictor[Queries] = Callable[[Queries, int], LocalStatistics]


class MemberSummary(NamedTuple):
    means: FloatArray
    stds: FloatArray
    counts: FloatArray


def summarize_member_predictions(predictions: FloatArray) -> MemberSummary:
    """Reduce the first axis, which indexes the members, and ignore NaN."""
    counts = np.count_nonzero(~np.isnan(predictions), axis=0).astype(np.float64)
    means = np.nansum(predictions, axis=0) / counts
    centered = np.nan_to_num(predictions - means)
    scale = compute_max_abs(centered, axis=0)  # so that the squares cannot overflow
    scaled_variances = ((centered / scale) ** 2).sum(axis=0) / np.maximum(counts - 1, 1)
    return MemberSummary(means, scale * np.sqrt(scaled_variances), counts)


def compute_residual_scale(residuals: FloatArray, y: FloatArray) -> float:
    """Return the upper quartile of the magnitudes of the nonzero residuals. The result is always positive."""
    tolerance = max(_RESIDUAL_TOLERANCE * float(np.ptp(y)), MIN_SCALE)
    magnitudes = np.abs(residuals)
    magnitudes = magnitudes[magnitudes > tolerance]
    if not len(magnitudes):
        return tolerance
    return float(np.quantile(magnitudes, _RESIDUAL_SCALE_LEVEL, method="lower"))


def compute_residual_cap(residuals: FloatArray, y: FloatArray) -> float:
    """Return the magnitude to which residuals are clipped before local error scales are estimated from them."""
    return MAX_SCALED_RESIDUAL * compute_residual_scale(residuals, y)
