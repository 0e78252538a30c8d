"""The interval methods (Efron and Tibshirani 1993, chapters 12 to 14 and 18).

To add a method, subclass `IntervalMethod` and list an instance in `INTERVAL_METHODS`. Its one-sided intervals,
p-values and Monte Carlo errors follow from `compute_bound`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import ClassVar

import numpy as np
lazy from scipy.special import stdtrit

from hedgerow._bootstrap.distribution import BootstrapDistribution, OutputDistribution
from hedgerow._bootstrap.intervals import STANDARD_NORMAL, BoundLevels, ScalarOrArray
from hedgerow._core import compute_wilson_bound
from hedgerow._resampling.statistic import TwoProportions
from hedgerow._utils.types import FloatArray
from hedgerow._utils.validation import check_option
from hedgerow._utils.warnings import warn

MAX_VARIANCE_DEFICIT = 0.5  # heuristic: the correction for few units at most doubles the variance
_N_BISECTIONS = 40
_MIN_EXACT_PVALUE = 1e-12  # the resolution of the bisection, about 2^-40
_NULL_TOLERANCE = 1e-14  # relative: a bound that differs from the null value by rounding error equals it
_COUNT_TOLERANCE = 1e-6  # keeps the error of the bisection from lowering a count of replicates by one


class IntervalMethod(ABC):
    name: ClassVar[str]
    uses_pivots: ClassVar[bool] = False  # so the replicates should be drawn together with their standard errors

    @property
    def has_monte_carlo_error(self) -> bool:
        return True

    @abstractmethod
    def compute_bound(self, output: OutputDistribution, level: float) -> float:
        """Return the bound that the true value lies below with probability `level`."""

    def compute_bounds(self, distribution: BootstrapDistribution, level: float) -> ScalarOrArray:
        return distribution.reshape_outputs([self.compute_bound(output, level) for output in distribution.outputs])

    def compute_standard_error(self, distribution: BootstrapDistribution) -> ScalarOrArray:
        return distribution.reshape_outputs([output.replicates.std for output in distribution.outputs])

    def compute_one_sided_pvalues(self, distribution: BootstrapDistribution, nulls: FloatArray) -> FloatArray:
        """Invert the bounds. Return (2, *nulls.shape), for the alternatives "less" and "greater"."""
        n_resamples = distribution.drawn.replicates.shape[-1]
        pvalues = []
        for output, null in zip(distribution.outputs, nulls.ravel().tolist(), strict=True):
            for side in (-1, 1):
                tail_probability = self._find_tail_probability(output, null, side)
                if distribution.probabilities is None:
                    pvalues.append(_compute_monte_carlo_pvalue(tail_probability, n_resamples))
                else:
                    pvalues.append(max(tail_probability, _MIN_EXACT_PVALUE))
        return np.moveaxis(np.reshape(pvalues, (*nulls.shape, 2)), -1, 0)

    def warn_if_degenerate(self, distribution: BootstrapDistribution, is_cdf: bool) -> None:
        """Warn if the replicates cannot support an interval. Methods that do not rely on them override this."""
        _, outputs, minima, maxima = distribution.drawn
        is_constant = [low == high for low, high in zip(minima, maxima, strict=True)]
        # Points of a distribution function outside the range of the data are always constant.
        is_degenerate = all(is_constant) if is_cdf else any(is_constant)
        if is_degenerate:
            warn(
                "Every resample gave the same value, so the interval has no width. "
                "The data show no variation in this statistic, which does not prove that there is none."
            )
        elif not all(low <= output.estimate <= high for low, output, high in zip(minima, outputs, maxima, strict=True)):
            warn("Every resample falls on one side of the estimate, so the bootstrap does not suit this statistic.")

    def warn_if_unbounded(self, distribution: BootstrapDistribution, levels: BoundLevels) -> None:  # noqa: B027
        """Warn if the method gives an infinite bound where others would not."""

    def _find_tail_probability(self, output: OutputDistribution, null: float, side: int) -> float:
        """Return the largest tail probability whose lower (`side` 1) or upper (-1) bound does not exclude `null`."""
        low = 0.0
        high = 1.0
        for _ in range(_N_BISECTIONS):
            middle = (low + high) / 2
            bound = self.compute_bound(output, middle if side > 0 else 1 - middle)
            if side * bound <= side * null + _NULL_TOLERANCE * abs(null):
                low = middle
            else:
                high = middle
        return low


class PercentileMethod(IntervalMethod):
    name = "percentile"

    def compute_bound(self, output: OutputDistribution, level: float) -> float:
        return output.replicates.compute_quantile(level)


class BasicMethod(IntervalMethod):
    name = "basic"

    def compute_bound(self, output: OutputDistribution, level: float) -> float:
        return output.estimate + (output.estimate - output.replicates.compute_quantile(1 - level))


class NormalMethod(IntervalMethod):
    name = "normal"

    def compute_bound(self, output: OutputDistribution, level: float) -> float:
        return output.estimate + STANDARD_NORMAL.inv_cdf(level) * output.replicates.std


class StudentTMethod(IntervalMethod):
    """Student's t quantile times the bootstrap standard error, corrected for few units."""

    name = "t"

    def compute_bound(self, output: OutputDistribution, level: float) -> float:
        standard_error = output.replicates.std / math.sqrt(1 - min(output.variance_deficit, MAX_VARIANCE_DEFICIT))
        if output.transform:
            with np.errstate(divide="ignore", invalid="ignore"):
                standard_error *= output.transform.derivative(np.float64(output.estimate))
        degrees_of_freedom = max(output.n_independent_units - 1, 1)
        return _shift_estimate(output, float(stdtrit(degrees_of_freedom, level)), standard_error)


class BiasCorrectedMethod(IntervalMethod):
    name = "bc"

    def get_acceleration(self, output: OutputDistribution) -> float:
        return 0.0

    def compute_bound(self, output: OutputDistribution, level: float) -> float:
        acceleration = self.get_acceleration(output)
        bias_correction = STANDARD_NORMAL.inv_cdf(output.replicates.compute_mid_cdf(output.estimate))
        z = bias_correction + STANDARD_NORMAL.inv_cdf(level)
        if acceleration * z < 1:
            adjusted_level = STANDARD_NORMAL.cdf(bias_correction + z / (1 - acceleration * z))
        else:  # beyond its pole the formula is not monotonic, so the bound stays at the extreme replicate
            adjusted_level = 1.0 if z > 0 else 0.0
        return output.replicates.compute_quantile(adjusted_level)


class BCaMethod(BiasCorrectedMethod):
    name = "bca"

    def get_acceleration(self, output: OutputDistribution) -> float:
        return output.get_acceleration()


class StudentizedMethod(IntervalMethod):
    name = "studentized"
    uses_pivots = True

    def compute_bound(self, output: OutputDistribution, level: float) -> float:
        t_statistics, standard_error = output.get_pivots()
        return _shift_estimate(output, -t_statistics.compute_quantile(1 - level), standard_error)

    def warn_if_unbounded(self, distribution: BootstrapDistribution, levels: BoundLevels) -> None:
        if not has_finite_pivots(distribution, levels):
            warn("Too many resamples have zero variance, so the studentized interval is unbounded. Use method='bca'.")


class DoubleBootstrapMethod(IntervalMethod):
    """The percentile interval, with its levels calibrated by resampling each resample."""

    name = "double"

    def compute_bound(self, output: OutputDistribution, level: float) -> float:
        calibrated_level = output.get_calibration_levels().compute_quantile(level)
        return output.replicates.compute_quantile(calibrated_level)


class DistanceBandMethod(IntervalMethod):
    """A distance is biased upward, but its error is at most the largest error of the functions that it compares."""

    name = "band"

    def compute_bound(self, output: OutputDistribution, level: float) -> float:
        half_width = output.get_max_deviations().compute_quantile(abs(2 * level - 1))
        return min(max(output.estimate + math.copysign(half_width, level - 0.5), 0), 1)

    def warn_if_degenerate(self, distribution: BootstrapDistribution, is_cdf: bool) -> None:
        pass


class ClosedFormMethod(IntervalMethod):
    """A method whose bounds do not depend on the replicates. It is constructed for one data set."""

    @property
    def has_monte_carlo_error(self) -> bool:
        return False

    def warn_if_degenerate(self, distribution: BootstrapDistribution, is_cdf: bool) -> None:
        pass


class WilsonMethod(ClosedFormMethod):
    name = "wilson"

    def __init__(self, n_trials: int) -> None:
        self._n_trials = n_trials

    def compute_bound(self, output: OutputDistribution, level: float) -> float:
        return float(compute_wilson_bound(output.estimate, self._n_trials, STANDARD_NORMAL.inv_cdf(level)))


class TwoSampleWilsonMethod(ClosedFormMethod):
    """Combines two proportions' Wilson bounds, for a difference (Newcombe 1998) or ratio (Donner and Zou 2012)."""

    name = "wilson"

    def __init__(self, proportions: TwoProportions) -> None:
        self._proportions = proportions

    def compute_bound(self, output: OutputDistribution, level: float) -> float:
        first, n_first = self._proportions.first
        second, n_second = self._proportions.second
        z = STANDARD_NORMAL.inv_cdf(level)
        side = math.copysign(1, level - 0.5)
        first_margin = float(compute_wilson_bound(first, n_first, z)) - first
        second_margin = float(compute_wilson_bound(second, n_second, -z)) - second
        if not self._proportions.is_relative:
            return first - second + side * math.hypot(first_margin, second_margin)
        # Solve (first - r second)^2 = first_margin^2 + r^2 second_margin^2 for r, in the form that does not cancel.
        constant_term = first * first - first_margin**2
        quadratic_term = second * second - second_margin**2
        root_term = first * second + math.sqrt(max((first * second) ** 2 - constant_term * quadratic_term, 0))
        if side > 0:
            return root_term / quadratic_term - 1 if quadratic_term > 0 else math.inf
        return constant_term / root_term - 1 if root_term > 0 else -1


# The methods that apply to any statistic. A `MethodSelector` constructs those that depend on the data.
INTERVAL_METHODS = frozendict(
    (method.name, method)
    for method in (
        PercentileMethod(),
        BasicMethod(),
        NormalMethod(),
        StudentTMethod(),
        BiasCorrectedMethod(),
        BCaMethod(),
        StudentizedMethod(),
        DoubleBootstrapMethod(),
        DistanceBandMethod(),
    )
)
METHOD_NAMES = ("auto", *INTERVAL_METHODS, "wilson")


def check_method(method: object, method_names: Collection[str] = METHOD_NAMES) -> str:
    """Validate the argument `method`, which is case-insensitive, and return it in lower case."""
    return check_option("method", method.lower() if isinstance(method, str) else method, method_names)


def has_finite_pivots(distribution: BootstrapDistribution, levels: BoundLevels, tail_divisor: float = 1) -> bool:
    """Return whether the t statistics are finite at the tail probabilities of `levels`, divided by `tail_divisor`."""
    pivot_levels = [
        (1 - level) / tail_divisor if level > 0.5 else 1 - level / tail_divisor for level in levels if level
    ]
    for output in distribution.outputs:
        t_statistics, _ = output.get_pivots()
        if not all(math.isfinite(t_statistics.compute_quantile(level)) for level in pivot_levels):
            return False
    return True


def _shift_estimate(output: OutputDistribution, n_errors: float, standard_error: float) -> float:
    """Add `n_errors` standard errors on the scale of the transform, so that the bound is in the statistic's range."""
    transform = output.transform
    if not standard_error > 0 or (transform and standard_error == math.inf):
        return output.estimate
    if not transform:
        return output.estimate + n_errors * standard_error
    with np.errstate(over="ignore"):
        return float(transform.inverse(transform.forward(output.estimate) + n_errors * standard_error))


def _compute_monte_carlo_pvalue(tail_probability: float, n_resamples: int) -> float:
    """Count the replicates in the tail, and the data as one more, so that the p-value is never 0."""
    n_extreme = math.floor(tail_probability * (n_resamples - 1) + _COUNT_TOLERANCE)
    if tail_probability > 0:
        n_extreme += 1
    return (n_extreme + 1) / (n_resamples + 1)
