"""Out-of-bag rows as a conformal calibration set, and the weighted distribution of their conformity scores."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._ensemble.fitted import FittedEnsemble
from hedgerow._utils.numerics import MIN_SCALE
from hedgerow._utils.types import BoolArray, FloatArray, IntArray
from hedgerow._utils.warnings import warn

TOO_FEW_ROWS_PREFIX = "The out-of-bag rows"
# 39 rows support a 95% interval exactly, and must not lose it to rounding.
_ROUNDING_MARGIN = 1 + 1e-9
_MIN_DEGREES_OF_FREEDOM = 1e-9


class CalibrationSet(NamedTuple):
    rows: IntArray  # indices into the training set
    weights: FloatArray  # sum to 1
    groups: IntArray | None

    @classmethod
    def from_out_of_bag(cls, ensemble: FittedEnsemble[Any], n_threads: int, max_rows: int | None = None) -> Self:
        """Select the rows that have positive weight and an out-of-bag prediction."""
        weights = ensemble.row_weights if len(ensemble.row_weights) else np.ones(len(ensemble.y))
        has_prediction = ~np.isnan(ensemble.predict_out_of_bag(n_threads)[:, 0])
        rows: IntArray = np.flatnonzero(has_prediction & (weights > 0))
        if not len(rows):
            raise ValueError("No row was ever out of bag, so the calibration set is empty. Raise n_estimators.")
        weights = weights[rows]
        if max_rows is not None and len(rows) > max_rows:
            rows, weights = _sample_by_priority(rows, weights, max_rows)
        return cls(rows, weights / weights.sum(), ensemble.sampling.get_group_indices(rows))

    def select_rows(self, indices: IntArray) -> CalibrationSet:
        """Return the subset at `indices`, which index this set and not the training set."""
        weights = self.weights[indices]
        groups = None if self.groups is None else self.groups[indices]
        return CalibrationSet(self.rows[indices], weights / weights.sum(), groups)

    def compute_mean(self, values: FloatArray) -> float:
        return float((self.weights * values).sum())


class ScoreDistribution:
    """The weighted empirical distribution of a conformity score over a calibration set."""

    def __init__(self, scores: FloatArray, calibration_set: CalibrationSet) -> None:
        order = np.argsort(scores)
        weights = calibration_set.weights[order]
        self._sorted_scores = scores[order]
        self._midranks = np.cumsum(weights) - weights / 2  # as fractions of the total weight
        # Kish's effective sample size: the equivalent number of independent rows of equal weight.
        self.effective_size = 1 / float((weights**2).sum())
        if calibration_set.groups is not None:
            self.effective_size = _compute_clustered_size(
                self._midranks, weights, calibration_set.groups[order], self.effective_size
            )

    def supports_tail(self, tail_probability: FloatArray | float) -> BoolArray | bool:
        """A new score is the most extreme of n + 1 with probability 1 / (n + 1), so no smaller tail has a bound."""
        return tail_probability * (self.effective_size + 1) * _ROUNDING_MARGIN >= 1

    def compute_quantiles(self, levels: ArrayLike) -> FloatArray:
        """Return interpolated quantiles for a new score, which is below the k-th of n with probability k / (n + 1)."""
        midranks = (np.asarray(levels) * (self.effective_size + 1) - 0.5) / self.effective_size
        return np.asarray(np.interp(midranks, self._midranks, self._sorted_scores))

    def compute_upper_bound(self, level: float) -> float:
        """Return the smallest calibration score s with P(new score <= s) >= level, without interpolation."""
        midrank = (level * (self.effective_size + 1) / _ROUNDING_MARGIN - 0.5) / self.effective_size
        index = int(np.searchsorted(self._midranks, midrank))
        return float(self._sorted_scores[min(index, len(self._sorted_scores) - 1)])


def warn_too_few_rows(effective_size: float, tail_probability: float, consequence: str, qualifier: str = "") -> None:
    """`qualifier` identifies a subset of the rows, such as " of class 'a'"."""
    available_count = math.floor(effective_size * _ROUNDING_MARGIN)
    required_count = math.ceil(1 / tail_probability / _ROUNDING_MARGIN - 1)
    warn(
        f"{TOO_FEW_ROWS_PREFIX}{qualifier} count as {available_count:,} independent rows, given their weights and "
        f"groups, and the requested level needs {required_count:,}. {consequence} "
        "Request a less extreme level, or fit on more rows or groups."
    )


def _sample_by_priority(rows: IntArray, weights: FloatArray, size: int) -> tuple[IntArray, FloatArray]:
    """Priority sampling (Duffield, Lund and Thorup) retains the heavy rows, and the expected weight of the others."""
    priorities = weights / (1 - np.random.default_rng(0).random(len(rows)))
    threshold = np.partition(priorities, -size - 1)[-size - 1]
    is_selected = priorities > threshold
    return rows[is_selected], np.maximum(weights[is_selected], threshold)


def _compute_clustered_size(midranks: FloatArray, weights: FloatArray, groups: IntArray, iid_size: float) -> float:
    """Return the effective sample size under the correlation of the scores within groups.

    It is the variance of a rank statistic over the cluster-robust variance of its mean. It lies between the effective
    number of groups, for identical scores within groups, and `iid_size`, for independent scores.
    """
    n_groups = 1 / float((np.bincount(groups, weights) ** 2).sum())
    degrees_of_freedom = max(n_groups - 1, _MIN_DEGREES_OF_FREEDOM)
    # Groups may differ in location or in scale. Both statistics have mean 0 for uniform ranks.
    location_statistic = midranks - 0.5
    scale_statistic = np.abs(midranks - 0.5) - 0.25
    size = iid_size
    for statistic in (location_statistic, scale_statistic):
        group_sums = np.bincount(groups, weights * statistic)
        variance_of_mean = float((group_sums**2).sum()) * n_groups / degrees_of_freedom
        variance = float((weights * statistic**2).sum())
        size = min(size, variance / max(variance_of_mean, MIN_SCALE))
    return max(size, n_groups)
