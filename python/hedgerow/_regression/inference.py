"""Tests and intervals for the coefficients of a regression. `RegressionResult` delegates to this module."""

import math

import numpy as np

from hedgerow._bootstrap.empirical import EmpiricalDistribution
from hedgerow._bootstrap.hypothesis_tests import TestResult
from hedgerow._bootstrap.intervals import BoundLevels, Interval, compute_bound_levels
from hedgerow._regression.pivots import TAIL_BY_ALTERNATIVE, PivotPolynomials
from hedgerow._regression.resamplers import Resampler
from hedgerow._utils.types import FloatArray
from hedgerow._utils.warnings import warn

# Heuristic: a coefficient gives a warning if its effective number of clusters is below both of these.
_MIN_EFFECTIVE_CLUSTERS = 2.5
_MIN_EFFECTIVE_FRACTION = 0.25  # of the number of clusters
_MAX_LISTED_NAMES = 5  # in a warning


class RegressionInference:
    def __init__(self, resampler: Resampler, pivots_by_index: dict[int, PivotPolynomials] | None = None) -> None:
        self.resampler = resampler
        self.pivots_by_index = pivots_by_index or {}  # those computed so far
        self._fit = resampler.fit
        self._estimate = resampler.fit.coefficients

    def compute_replicates(self) -> FloatArray:
        deviations = self._fit.directions @ self.resampler.coordinate_deviations.T
        return np.asarray(self._estimate[:, None] + self._fit.scales[:, None] * deviations)

    def compute_standard_errors(self, replicates: FloatArray) -> FloatArray:
        # An enumeration is the full distribution. Explicit weights make its variance divide by n, and not by n - 1.
        weights = np.ones(replicates.shape[1]) if self.resampler.is_exact else None
        return np.array([EmpiricalDistribution(row, weights).std for row in replicates])

    def compute_levels(self, confidence_level: float, alternative: str) -> BoundLevels:
        n_resamples = math.inf if self.resampler.is_exact else self.resampler.n_resamples
        return compute_bound_levels(confidence_level, alternative, n_resamples)

    def test_coefficient(self, index: int, null: float, alternative: str) -> TestResult:
        (pivots,) = self._get_pivots([index])
        curves = pivots.create_curves()
        offset = float((self._estimate[index] - null) / self._fit.scales[index])
        error_factor = math.sqrt(self.resampler.variance_factor)
        return TestResult(
            statistic=curves.compute_t_statistic(offset) / error_factor,
            pvalue=curves.compute_pvalue(offset, TAIL_BY_ALTERNATIVE[alternative]),
            null_distribution=curves.compute_pivots(offset) / error_factor,
            is_exact=pivots.is_exact,
        )

    def compute_pvalues(self) -> list[float]:
        """Return each coefficient's two-sided p-value for a null value of 0."""
        offsets = self._estimate / self._fit.scales
        return [
            pivots.create_curves().compute_pvalue(offset, TAIL_BY_ALTERNATIVE["two-sided"])
            for pivots, offset in zip(self._get_all_pivots(), offsets.tolist(), strict=True)
        ]

    def invert_tests(self, confidence_level: float, alternative: str) -> Interval:
        """Return the range of null values that the test does not reject."""
        levels = self.compute_levels(confidence_level, alternative)
        curves = [pivots.create_curves() for pivots in self._get_all_pivots()]
        tail = TAIL_BY_ALTERNATIVE[alternative]
        bounds = self._create_open_bounds()
        for index, side in enumerate((1, -1)):  # a positive offset gives a null value below the estimate
            if levels[index] is not None:
                offsets = [curve.find_bound_offset(side, confidence_level, tail) for curve in curves]
                bounds[index] = self._estimate - self._fit.scales * offsets
        return Interval(*bounds)

    def compute_quantile_interval(self, replicates: FloatArray, levels: BoundLevels, is_basic: bool) -> Interval:
        """Return the percentile interval, or with `is_basic` its reflection about the estimate."""
        distributions = [EmpiricalDistribution(row) for row in replicates]
        bounds = self._create_open_bounds()
        for index, level in enumerate(levels):
            if level is not None:
                quantile_level = 1 - level if is_basic else level
                quantiles = np.array([distribution.compute_quantile(quantile_level) for distribution in distributions])
                bounds[index] = 2 * self._estimate - quantiles if is_basic else quantiles
        return Interval(*bounds)

    def _create_open_bounds(self) -> FloatArray:
        return np.repeat([[-np.inf], [np.inf]], len(self._estimate), axis=1)

    def _get_all_pivots(self) -> list[PivotPolynomials]:
        return self._get_pivots(list(range(len(self._estimate))))

    def _get_pivots(self, indices: list[int]) -> list[PivotPolynomials]:
        missing = [index for index in indices if index not in self.pivots_by_index]
        if missing:
            self.pivots_by_index.update(zip(missing, self.resampler.compute_pivots(missing), strict=True))
            self._warn_if_few_clusters(missing)
        return [self.pivots_by_index[index] for index in indices]

    def _warn_if_few_clusters(self, indices: list[int]) -> None:
        min_count = min(_MIN_EFFECTIVE_CLUSTERS, self.resampler.n_clusters * _MIN_EFFECTIVE_FRACTION)
        names = [
            self._fit.names[index]
            for index in indices
            if self.resampler.compute_effective_cluster_count(index) < min_count
        ]
        if names:
            warn(
                f"Only one or two clusters or rows determine {names[:_MAX_LISTED_NAMES]}, so their tests and intervals "
                "are unreliable."
            )
