"""The uncalibrated predictive distribution: a weighted mean of six quantile curves, which suit different data.

The first candidate is the quantiles of y among the row's neighbors, which adapt to bounds, ties and multiple modes.
Each of the other five is a location-scale model: the prediction, plus a local scale times the quantiles of all
standardized residuals. The scales are a constant, the standard deviation between members, the local error scale, its
square, and a separate error scale for each sign. The square compensates for wide neighborhoods, which attenuate the
differences between rows.
"""

from typing import NamedTuple

import numpy as np

from hedgerow._ensemble.conformal import CalibrationSet, ScoreDistribution
from hedgerow._ensemble.local_statistics import (
    KNOT_LEVELS,
    KNOT_SCORES,
    MAX_SCALED_RESIDUAL,
    MEDIAN_KNOT,
    LocalStatistics,
    compute_residual_scale,
)
from hedgerow._utils.types import FloatArray

# Heuristics, in units of the residual scale.
_MIN_LOCAL_SCALE = 0.02  # added to each local scale, since residuals are divided by it
_MIN_SLOPE = 0.002  # makes a curve strictly increasing, and so invertible
_MIN_TAIL_SLOPE = 0.5  # beyond the outer knots; half of the row's mean slope on that side is added

# Heuristics for the optimization of the candidates' weights.
_MAX_OPTIMIZATION_ROWS = 2000
_N_STEPS = 24
_PRIOR_ROW_COUNT = 0.5  # the strength of the Dirichlet prior, in rows
_PRIOR_DAMPING = 5  # limits what the prior adds to a weight in one step to the reciprocal of this
_MIN_GRADIENT_NORM = 1e-12

# Without these weights the central knots, whose pinball loss is largest, would dominate the tails.
_KNOT_WEIGHTS = 1 / np.sqrt(np.minimum(KNOT_LEVELS, 1 - KNOT_LEVELS))
# The order of the candidates is: neighbors, constant scale, member standard deviation, and then the error scales.
_CONSTANT_SCALE_CANDIDATE = 1
_N_UNCAPPED_CANDIDATES = 3  # those before the error scales, which are estimated from capped residuals


class QuantileCurves:
    """For each row, an increasing, piecewise linear function from a normal score to a scaled residual."""

    def __init__(self, knot_values: FloatArray) -> None:
        self.knot_values = knot_values  # (n_knots, n_rows)
        mean_slopes = np.abs(knot_values[[0, -1]] - knot_values[MEDIAN_KNOT]) / KNOT_SCORES[-1]
        tail_slopes = mean_slopes / 2 + _MIN_TAIL_SLOPE
        inner_slopes = np.maximum(np.diff(knot_values, axis=0) / np.diff(KNOT_SCORES)[:, None], _MIN_SLOPE)
        self._slopes = np.concatenate([tail_slopes[:1], inner_slopes, tail_slopes[1:]])  # segment i ends at knot i

    def evaluate(self, scores: FloatArray) -> FloatArray:
        """Return every curve's value at every score, with shape (n_scores, n_rows)."""
        segments = np.searchsorted(KNOT_SCORES, scores, side="right")
        knots = np.maximum(segments - 1, 0)
        return np.asarray(self.knot_values[knots] + self._slopes[segments] * (scores - KNOT_SCORES[knots])[:, None])

    def invert(self, values: FloatArray) -> FloatArray:
        """Return, for each row i, the score at which its curve equals `values[i]`."""
        rows = np.arange(len(values))
        segments = (self.knot_values <= values).sum(axis=0)
        knots = np.maximum(segments - 1, 0)
        return np.asarray(KNOT_SCORES[knots] + (values - self.knot_values[knots, rows]) / self._slopes[segments, rows])


class _LocalScale(NamedTuple):
    """Each row's scale for negative and for positive residuals."""

    lower: FloatArray
    upper: FloatArray


class QuantileAggregator:
    """Fits the candidates and their weights. Curves are relative to the prediction, in units of `residual_scale`."""

    def __init__(self, statistics: LocalStatistics, y: FloatArray, calibration_set: CalibrationSet) -> None:
        self.residual_scale = compute_residual_scale(y - statistics.mean, y)

        subset_size = min(len(y), _MAX_OPTIMIZATION_ROWS)
        indices = np.unique(np.linspace(0, len(y) - 1, subset_size).astype(np.intp))
        statistics = statistics.select_rows(indices)
        calibration_set = calibration_set.select_rows(indices)._replace(groups=None)
        residuals = (y[indices] - statistics.mean) / self.residual_scale

        self._standardized_quantiles = []
        for scale in self._compute_local_scales(statistics):
            standardized = residuals / np.where(residuals < 0, scale.lower, scale.upper)
            distribution = ScoreDistribution(standardized, calibration_set)
            self._standardized_quantiles.append(distribution.compute_quantiles(KNOT_LEVELS))

        candidates = np.array(self._compute_candidates(statistics))
        # An outlier in y inflates the curves of a few rows, which must not dominate the loss.
        magnitudes = np.abs(candidates[:_N_UNCAPPED_CANDIDATES]).max(axis=(0, 1))
        row_weights = calibration_set.weights / np.maximum(magnitudes / MAX_SCALED_RESIDUAL, 1)
        self._candidate_weights = _optimize_candidate_weights(candidates, residuals, row_weights)

    def compute_curves(self, statistics: LocalStatistics) -> QuantileCurves:
        knot_values = _MIN_SLOPE * KNOT_SCORES[:, None]
        for weight, candidate in zip(self._candidate_weights, self._compute_candidates(statistics), strict=True):
            knot_values = knot_values + weight * candidate
        return QuantileCurves(knot_values)

    def _compute_local_scales(self, statistics: LocalStatistics) -> list[_LocalScale]:
        member_std = self._normalize_scale(statistics.member_std)
        error_scale = self._normalize_scale(statistics.error_scale)
        symmetric_scales = [np.ones_like(member_std), member_std, error_scale, error_scale**2]
        asymmetric_scale = _LocalScale(
            lower=self._normalize_scale(statistics.lower_error_scale),
            upper=self._normalize_scale(statistics.upper_error_scale),
        )
        return [*(_LocalScale(scale, scale) for scale in symmetric_scales), asymmetric_scale]

    def _normalize_scale(self, scale: FloatArray) -> FloatArray:
        return scale / self.residual_scale + _MIN_LOCAL_SCALE

    def _compute_candidates(self, statistics: LocalStatistics) -> list[FloatArray]:
        """Return the six candidates, each with shape (n_knots, n_rows)."""
        candidates = [(statistics.quantiles - statistics.mean) / self.residual_scale]
        for quantiles, scale in zip(self._standardized_quantiles, self._compute_local_scales(statistics), strict=True):
            negative_knots = np.outer(quantiles[quantiles < 0], scale.lower)
            nonnegative_knots = np.outer(quantiles[quantiles >= 0], scale.upper)
            candidates.append(np.concatenate([negative_knots, nonnegative_knots]))
        return candidates


def compute_pinball_loss(quantiles: FloatArray, y: FloatArray, row_weights: FloatArray) -> float:
    """`quantiles` has shape (n_knots, n_rows). The interval score is the sum of this loss at an interval's bounds."""
    errors = y - quantiles
    losses = errors * (KNOT_LEVELS[:, None] - (errors < 0))
    return float(np.einsum("kn,k,n", losses, _KNOT_WEIGHTS, row_weights))


def _optimize_candidate_weights(candidates: FloatArray, residuals: FloatArray, row_weights: FloatArray) -> FloatArray:
    """Minimize the pinball loss by exponentiated gradient descent. A Dirichlet prior limits overfitting to few rows."""
    weights = np.full(len(candidates), 1 / len(candidates))
    loss_weights = np.outer(_KNOT_WEIGHTS, row_weights)
    capped_residuals = residuals.clip(-MAX_SCALED_RESIDUAL, MAX_SCALED_RESIDUAL)
    baseline_loss = compute_pinball_loss(candidates[_CONSTANT_SCALE_CANDIDATE], capped_residuals, row_weights)
    prior_strength = _PRIOR_ROW_COUNT * float((row_weights**2).sum()) * baseline_loss
    for step in range(_N_STEPS):
        is_overestimate = np.einsum("p,pkn->kn", weights, candidates) > residuals
        gradient = np.einsum("pkn,kn->p", candidates, (is_overestimate - KNOT_LEVELS[:, None]) * loss_weights)
        gradient -= (weights * gradient).sum()
        gradient_norm = np.sqrt((weights * gradient**2).sum())
        step_size = (1 - step / _N_STEPS) / (gradient_norm + _PRIOR_DAMPING * prior_strength + _MIN_GRADIENT_NORM)
        weights = weights * np.exp(np.clip(-step_size * gradient, -1, 1)) + step_size * prior_strength
        weights /= weights.sum()
    return weights
