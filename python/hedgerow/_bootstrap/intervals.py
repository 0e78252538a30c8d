"""The interval type, and the quantile levels and p-values that follow from `alternative`."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from hedgerow._serialization.pickling import reduce_tuple
from hedgerow._utils.validation import check_confidence_level, check_option

# A NumPy float for a scalar statistic, and otherwise an array of the statistic's shape. Only the call determines which.
type ScalarOrArray = Any

ALTERNATIVES = ("two-sided", "less", "greater")
STANDARD_NORMAL = NormalDist()
_COUNT_TOLERANCE = 1e-9  # keeps rounding error in 1 / tail_probability from raising the required count by one


class Interval(NamedTuple):
    """The two bounds of an interval. It unpacks as `low, high`.

    Attributes
    ----------
    low : float or ndarray
        The lower bound, with the shape of the estimate.
    high : float or ndarray
        The upper bound, with the shape of the estimate.

    Examples
    --------
    >>> import hedgerow as hr
    >>> low, high = hr.proportion_interval(81, 263)
    >>> print(f"{low:.2f} {high:.2f}")
    0.26 0.37
    """

    low: ScalarOrArray
    high: ScalarOrArray

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_tuple(self)


class BoundLevels(NamedTuple):
    """For each bound, the probability that the true value lies below it. None marks the open side."""

    low: float | None
    high: float | None

    @property
    def tail_probability(self) -> float:
        """The probability that the true value lies beyond one bound."""
        return self.low or 1 - (self.high or 0)


def compute_bound_levels(confidence_level: float, alternative: str, n_resamples: float = math.inf) -> BoundLevels:
    """Validate the arguments, check that `n_resamples` can resolve the tails, and return the levels of the bounds."""
    tail_probability = 1 - check_confidence_level(confidence_level)
    if check_option("alternative", alternative, ALTERNATIVES) == "two-sided":
        tail_probability /= 2
    min_resamples = max(2, math.ceil(1 / tail_probability - 1 - _COUNT_TOLERANCE))
    if n_resamples < min_resamples:
        raise ValueError(
            f"A {100 * confidence_level:g}% interval needs at least {min_resamples} resamples, and there are "
            f"{n_resamples}. Raise n_resamples or lower confidence_level."
        )
    low = None if alternative == "less" else tail_probability
    high = None if alternative == "greater" else 1 - tail_probability
    return BoundLevels(low, high)


def select_pvalue(less: ScalarOrArray, greater: ScalarOrArray, alternative: str) -> ScalarOrArray:
    """Return the p-value for `alternative`, from those of the two one-sided tests."""
    if alternative == "less":
        return less
    if alternative == "greater":
        return greater
    return np.minimum(2 * np.minimum(less, greater), 1)
