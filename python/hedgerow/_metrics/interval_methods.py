"""Interval methods for metrics, and limits on the default interval of a loss.

Resamples contain only the types of row that were observed, so they understate the uncertainty where errors are few.
Wilson's bound for a count of zero lies z^2 rows away. The generalized bound therefore splits z^2 in two: one part adds
unseen rows of the type that changes the metric most, and the rest multiplies the bootstrap variance. It uses the split
that gives the widest interval.
"""

import math
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from hedgerow._bootstrap.distribution import BootstrapDistribution, OutputDistribution
from hedgerow._bootstrap.interval_methods import MAX_VARIANCE_DEFICIT, ClosedFormMethod, IntervalMethod
from hedgerow._bootstrap.intervals import STANDARD_NORMAL, BoundLevels, Interval, ScalarOrArray
from hedgerow._core import compute_wilson_bound
from hedgerow._resampling.statistic import StabilizingTransform
from hedgerow._utils.numerics import MIN_SCALE
from hedgerow._utils.types import FloatArray, IntArray

# The effect of unseen rows is evaluated at these counts, and interpolated. The second is about z^2 at 95%.
ADDED_ROW_COUNTS = np.array([1.0, 4.0])
NEGLIGIBLE_VARIATION = 1e-15  # in a metric of order 1, this is rounding error
_Z_FRACTIONS = np.sin(np.linspace(0, math.pi / 2, 17))  # the grid of splits: the fraction of z left to the resamples
_MIN_ADDED_ROWS = 1e-7  # avoids a division by zero
_MIN_PVALUE = 1e-308  # about the smallest normal float


class WilsonParameters(NamedTuple):
    """What the generalized Wilson interval needs besides the replicates."""

    min_score: float
    max_score: float
    # (down or up, ADDED_ROW_COUNTS, n_outputs): the largest change of each output that so many unseen rows can cause.
    max_shifts: FloatArray
    # For each output, the number of independent rows of which it is a proportion, or 0 if it is not one.
    n_trials: FloatArray | None = None
    n_independent_units: float = math.inf  # on which the bootstrap variance is based
    is_symmetric: bool = False
    optimism: FloatArray | None = None  # an upward bias of each output that the replicates do not show

    def interpolate_shift(self, index: int, is_upward: bool, n_added: FloatArray | float) -> FloatArray:
        """Adding r rows to n changes a proportion by a multiple of r / (n + r), so 1 / shift is linear in 1 / r."""
        inverse_shifts = 1 / np.maximum(self.max_shifts[int(is_upward), :, index], MIN_SCALE)
        slope = max(inverse_shifts[0] - inverse_shifts[1], 0) / (1 / ADDED_ROW_COUNTS[0] - 1 / ADDED_ROW_COUNTS[1])
        intercept = max(inverse_shifts[0] - slope / ADDED_ROW_COUNTS[0], 0)
        return np.asarray(1 / (intercept + slope / np.maximum(n_added, _MIN_ADDED_ROWS)))


class GeneralizedWilsonMethod(IntervalMethod):
    name = "wilson"

    def __init__(self, parameters: WilsonParameters) -> None:
        self._parameters = parameters

    @property
    def has_monte_carlo_error(self) -> bool:
        n_trials = self._parameters.n_trials
        return n_trials is None or not n_trials.all()

    def compute_bound(self, output: OutputDistribution, level: float) -> float:
        parameters = self._parameters
        z = STANDARD_NORMAL.inv_cdf(level)
        if parameters.n_trials is not None and parameters.n_trials[output.index]:
            return float(compute_wilson_bound(output.estimate, parameters.n_trials[output.index], z))
        n_units = max(min(output.n_independent_units, parameters.n_independent_units), 2)
        variance_deficit = min(max(output.variance_deficit, 1 / n_units), MAX_VARIANCE_DEFICIT)
        standard_error = output.replicates.std / math.sqrt(1 - variance_deficit)
        bias = 0 if parameters.is_symmetric else output.replicates.compute_bias(output.estimate)
        t_quantiles = float(stdtrit(n_units - 1, level)) * _Z_FRACTIONS
        sampling_margins = self._compute_sampling_margins(output.estimate, bias, standard_error, t_quantiles)
        unseen_margins = parameters.interpolate_shift(output.index, z > 0, z * z * (1 - _Z_FRACTIONS**2))
        margin = float((sampling_margins + unseen_margins).max())
        # A bias only widens the interval. Its effect vanishes with z, which keeps the bound continuous in the level.
        margin += max(-bias if z > 0 else bias, 0) * min(abs(z), 1)
        if z < 0 and parameters.optimism is not None:
            margin += parameters.optimism[output.index] * min(-z, 1)
        return min(max(output.estimate + math.copysign(margin, z), parameters.min_score), parameters.max_score)

    def warn_if_degenerate(self, distribution: BootstrapDistribution, is_cdf: bool) -> None:
        pass

    def _compute_sampling_margins(
        self, estimate: float, bias: float, standard_error: float, quantiles: FloatArray
    ) -> FloatArray:
        """Return the distances to Wilson's bounds, with as many trials as would give `standard_error`."""
        parameters = self._parameters
        score_range = parameters.max_score - parameters.min_score
        proportion = (estimate - parameters.min_score) / score_range
        if parameters.is_symmetric or not (0 < proportion < 1 and standard_error > NEGLIGIBLE_VARIATION):
            return np.abs(quantiles) * standard_error
        mean_proportion = proportion + bias / score_range
        trial_variance = max(proportion * (1 - proportion), mean_proportion * (1 - mean_proportion))
        n_trials = trial_variance * (score_range / standard_error) ** 2
        return np.asarray(score_range * np.abs(compute_wilson_bound(proportion, n_trials, quantiles) - proportion))


class DeLongMethod(ClosedFormMethod):
    """The normal interval for one ROC AUC, or for a difference of two. It draws no resamples."""

    name = "delong"

    def __init__(self, standard_error: float, is_paired: bool) -> None:
        self._standard_error = standard_error
        self._min_score = -float(is_paired)

    def compute_bound(self, output: OutputDistribution, level: float) -> float:
        return self._compute_normal_bound(output.estimate, level)

    def compute_bounds(self, distribution: BootstrapDistribution, level: float) -> ScalarOrArray:
        return self._compute_normal_bound(distribution.estimate, level)

    def compute_standard_error(self, distribution: BootstrapDistribution) -> ScalarOrArray:
        return np.float64(self._standard_error)

    def compute_one_sided_pvalues(self, distribution: BootstrapDistribution, nulls: FloatArray) -> FloatArray:
        z = float(distribution.estimate - nulls) / self._standard_error
        return np.array([max(math.erfc(side * z / math.sqrt(2)) / 2, _MIN_PVALUE) for side in (-1, 1)])

    def _compute_normal_bound(self, estimate: float, level: float) -> np.float64:
        bound = estimate + STANDARD_NORMAL.inv_cdf(level) * self._standard_error
        return np.float64(np.clip(bound, self._min_score, 1))


class LossLimits(NamedTuple):
    """Limits on the pessimistic bound of a loss's default interval.

    A good classifier's loss comes from a few confident errors. A test set may have none, so the bound is at least as
    far out as unseen rows would move the loss. If it has one, the resamples without it have extreme t statistics, so
    the bound is at most as far out as z standard errors and z^2 more copies of the worst row would move it.
    """

    transform: StabilizingTransform
    exponent: float  # see Loss.exponent
    relative_error: float  # of the summed losses: the root of their sum of squares, over their sum
    max_unit_fraction: float  # of the summed losses, in one row or cluster
    max_score: float
    unseen_rows: WilsonParameters | None  # for a loss of probabilities

    def limit_interval(self, interval: Interval, estimate: float, levels: BoundLevels) -> Interval:
        is_lower_better = self.exponent > 0
        level = levels.high if is_lower_better else levels.low
        if level is None:
            return interval
        z = abs(STANDARD_NORMAL.inv_cdf(level))
        max_shift = self.exponent * math.log1p(z * self.relative_error + z * z * self.max_unit_fraction)
        with np.errstate(over="ignore"):
            outer_limit = self.transform.inverse(self.transform.forward(estimate) + max_shift)
        if not is_lower_better:
            return Interval(max(interval.low, outer_limit), interval.high)
        min_shift = self.unseen_rows.interpolate_shift(0, is_upward=True, n_added=z * z) if self.unseen_rows else 0
        high = max(min(interval.high, outer_limit), estimate + min_shift)
        return Interval(interval.low, np.minimum(high, self.max_score))


def compute_effective_count(weights: FloatArray | None, clusters: IntArray | None, n_rows: int) -> float:
    """Return Kish's effective sample size of the rows, or of the clusters if there are any."""
    unit_weights = weights if clusters is None else np.bincount(clusters, weights)
    if unit_weights is None:
        return n_rows
    return float(unit_weights.sum() ** 2 / np.square(unit_weights).sum())


def compute_mean_shifts(down: FloatArray | float, up: FloatArray | float, n_trials: FloatArray | float) -> FloatArray:
    """Return `max_shifts` for a mean of `n_trials` values, if an unseen value can lie `down` below it or `up` above."""
    added_fractions = ADDED_ROW_COUNTS[:, None] / (n_trials + ADDED_ROW_COUNTS[:, None])
    return np.array([added_fractions * down, added_fractions * up])
