"""The empirical distribution of a vector of replicates."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hedgerow._utils.numerics import compute_std
from hedgerow._utils.types import FloatArray

# Heuristic allowances for rounding error.
_CUMULATIVE_TOLERANCE = 1e-12  # relative, in a cumulative sum of probabilities
_TIE_TOLERANCE_OF_IQR = 1e-11  # times half of the interquartile range
_TIE_TOLERANCE_OF_VALUE = 4e-16  # relative: about twice the machine epsilon


class _SortedValues(NamedTuple):
    values: FloatArray  # without NaN
    cumulative_probabilities: FloatArray | None  # None if the values are equally likely

    def compute_probabilities(self) -> FloatArray | None:
        if self.cumulative_probabilities is None:
            return None
        return np.diff(self.cumulative_probabilities, prepend=0)

    def compute_probability_of_first(self, count: int) -> float:
        """Return the total probability of the `count` smallest values."""
        if self.cumulative_probabilities is None:
            return count / len(self.values)
        return float(self.cumulative_probabilities[count - 1]) if count > 0 else 0.0


class EmpiricalDistribution:
    """Values that are equally likely, or have probabilities proportional to `weights`. NaN is ignored."""

    def __init__(self, values: FloatArray, weights: FloatArray | None = None) -> None:
        self.values = values
        self._weights = weights

    @cached_property
    def _sorted(self) -> _SortedValues:
        if self._weights is None:
            sorted_values = np.sort(self.values)
            if math.isnan(sorted_values[-1]):
                sorted_values = sorted_values[~np.isnan(sorted_values)]
            return _SortedValues(sorted_values, None)
        n_defined = np.count_nonzero(~np.isnan(self.values))
        order = np.argsort(self.values)[:n_defined]
        cumulative_weights = self._weights[order].cumsum()
        return _SortedValues(self.values[order], cumulative_weights / cumulative_weights[-1])

    @cached_property
    def std(self) -> float:
        if self._weights is None:
            std = compute_std(self.values)  # needs no sorting
            if not math.isnan(std):
                return std
        return compute_std(self._sorted.values, self._sorted.compute_probabilities())

    @property
    def robust_scale(self) -> float:
        """Half of the interdecile range, or `std` if that is 0. It is of the order of `std`, and faster to compute."""
        return self.compute_quantile(0.9) / 2 - self.compute_quantile(0.1) / 2 or self.std

    def compute_quantile(self, level: float) -> float:
        """Equally likely values are interpolated linearly. Weighted values use the inverse of the CDF."""
        values, cumulative_probabilities = self._sorted
        if cumulative_probabilities is not None:
            index = int(cumulative_probabilities.searchsorted(level * (1 - _CUMULATIVE_TOLERANCE)))
            return float(values[min(index, len(values) - 1)])
        position = level * (len(values) - 1)
        below = float(values[math.floor(position)])
        above = float(values[math.ceil(position)])
        if math.isinf(below):
            return below
        if math.isinf(above):
            return above
        fraction = position % 1
        return below + (above * fraction - below * fraction)

    def compute_mid_cdf(self, value: float) -> float:
        """Return P(X < value) + P(X = value) / 2, strictly between 0 and 1. Equality allows for rounding error."""
        values = self._sorted.values
        half_iqr = self.compute_quantile(0.75) / 2 - self.compute_quantile(0.25) / 2
        if not math.isfinite(half_iqr):
            half_iqr = 0
        tolerance = _TIE_TOLERANCE_OF_IQR * half_iqr + _TIE_TOLERANCE_OF_VALUE * abs(value)
        below = self._sorted.compute_probability_of_first(int(values.searchsorted(value - tolerance, "left")))
        at_or_below = self._sorted.compute_probability_of_first(int(values.searchsorted(value + tolerance, "right")))
        min_probability = 0.5 / len(values)
        return min(max((below + at_or_below) / 2, min_probability), 1 - min_probability)

    def compute_bias(self, estimate: float) -> float:
        """Return the mean minus `estimate`. Terms are weighted before they are subtracted, which avoids overflow."""
        values = self._sorted.values
        probabilities = self._sorted.compute_probabilities()
        weights = 1 / len(values) if probabilities is None else probabilities
        return float((values * weights - estimate * weights).sum())

    def reweight_randomly(self, rng: np.random.Generator) -> EmpiricalDistribution:
        """Simulate a run with another seed, by a Bayesian bootstrap of the values."""
        values = self._sorted.values
        return EmpiricalDistribution(values, rng.exponential(size=len(values)))
