"""The calibrated predictive distribution of one real output.

Each out-of-bag row's conformity score is the normal score at which its quantile curve equals its y. The quantiles of
those scores give the score at which to evaluate a query's curve for each level. This is distributional conformal
prediction (Chernozhukov, Wuthrich and Zhu, 2021).
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri

from hedgerow._ensemble.conformal import CalibrationSet, ScoreDistribution, warn_too_few_rows
from hedgerow._ensemble.fitted import FittedEnsemble
from hedgerow._ensemble.local_statistics import KNOT_LEVELS, KNOT_SCORES, MEDIAN_KNOT, LocalStatistics
from hedgerow._ensemble.quantile_curves import QuantileAggregator, QuantileCurves, compute_pinball_loss
from hedgerow._ensemble.support import TargetSupport, estimate_supports
from hedgerow._utils.types import FloatArray

# The standard error of any level is then at most 0.5 / sqrt(2^15), about 0.003.
_MAX_CALIBRATION_ROWS = 2**15
# Replaces an infinite score, which could not be interpolated.
_MAX_SCORE = 1e30
# Intervals are closed, so rounding their bounds to the values of a discrete y over-covers. Heuristic: round only if
# that lowers the pinball loss by this fraction.
_MIN_DISCRETE_IMPROVEMENT = 0.02
# Heuristic: at most this fraction of the out-of-bag error variance is attributed to the smaller number of members.
_MAX_EXCESS_VARIANCE_FRACTION = 0.5
_MIN_HALF_WIDTH = 1e-9
# A standard deviation needs enough rows to calibrate the level one standard deviation below the median.
_STD_TAIL_PROBABILITY = KNOT_LEVELS[MEDIAN_KNOT - 2]
# The probability that is nearest to each knot's level.
_KNOT_PROBABILITIES = np.diff(np.r_[0, (KNOT_LEVELS[1:] + KNOT_LEVELS[:-1]) / 2, 1])

# Heuristics for the variance model's grid. Offsets are relative to the median of the powered mean squares.
_VARIANCE_EXPONENTS = (1, 0.75)
_N_OFFSETS = 7
_MIN_OFFSET_TIMES_ROWS = 10
_MAX_OFFSET = 256
# Heuristics for its robust scale factor. One row's ratio is capped at the larger of these two multiples of the factor.
_MIN_RATIO_CAP = 50
_RATIO_CAP_PER_ROW = 0.25
_INITIAL_FACTOR_LEVEL = 0.9
_N_FACTOR_ITERATIONS = 2


class _CalibrationData(NamedTuple):
    """The targets and the uncalibrated predictions of a calibration set."""

    calibration_set: CalibrationSet
    y: FloatArray
    means: FloatArray
    curves: QuantileCurves
    residual_scale: float

    def scale_residuals(self, values: FloatArray) -> FloatArray:
        return (values - self.means) / self.residual_scale


class PredictiveDistribution[Queries]:
    """The distribution of a new observation of one output, calibrated on the out-of-bag rows."""

    def __init__(self, ensemble: FittedEnsemble[Queries], output: int, n_threads: int) -> None:
        calibration_set = CalibrationSet.from_out_of_bag(ensemble, n_threads, _MAX_CALIBRATION_ROWS)
        statistics, self._predict_statistics = ensemble.fit_local_statistics(output, calibration_set.rows, n_threads)
        y = ensemble.y[calibration_set.rows, output]
        self._aggregator = QuantileAggregator(statistics, y, calibration_set)
        data = _CalibrationData(
            calibration_set=calibration_set,
            y=y,
            means=statistics.mean,
            curves=self._aggregator.compute_curves(statistics),
            residual_scale=self._aggregator.residual_scale,
        )
        residuals = data.scale_residuals(y)
        self._scores = ScoreDistribution(data.curves.invert(residuals), calibration_set)
        shrinkage = _compute_shrinkage(data, self._scores, statistics, ensemble.n_members)

        eligible_y = ensemble.y[ensemble.sampling.find_eligible_rows(len(ensemble.y)), output]
        continuous_support, discrete_support = estimate_supports(
            eligible_y, data.residual_scale, ensemble.CAN_EXTRAPOLATE
        )
        self._calibrator = _QuantileCalibrator.fit(data, self._scores, shrinkage, continuous_support)
        if discrete_support is not None:
            discrete_calibrator = _QuantileCalibrator.fit(data, self._scores, shrinkage, discrete_support)
            max_loss = (1 - _MIN_DISCRETE_IMPROVEMENT) * self._calibrator.compute_loss(data)
            if discrete_calibrator.compute_loss(data) < max_loss:
                self._calibrator = discrete_calibrator

        squared_residuals = residuals**2 * shrinkage**2
        self._variance_model = _VarianceModel.fit(
            _compute_mean_squares(data.curves), squared_residuals, calibration_set
        )

    def predict_quantiles(self, queries: Queries, levels: FloatArray, n_threads: int) -> FloatArray:
        """Return shape (n_levels, n_queries). A level that is too extreme for the calibration set is infinite."""
        statistics = self._predict_statistics(queries, n_threads)
        curves = self._aggregator.compute_curves(statistics)
        quantiles = self._calibrator.compute_quantiles(curves, statistics.mean, self._aggregator.residual_scale, levels)
        tail_probabilities = np.minimum(levels, 1 - levels)
        is_unsupported = ~np.asarray(self._scores.supports_tail(tail_probabilities))
        if is_unsupported.any():
            quantiles[is_unsupported] = np.where(levels[is_unsupported] < 0.5, -np.inf, np.inf)[:, None]
            if tail_probabilities[is_unsupported].any():  # levels 0 and 1 are infinite for any number of rows
                min_tail_probability = tail_probabilities[tail_probabilities > 0].min()
                warn_too_few_rows(self._scores.effective_size, min_tail_probability, "The bounds are infinite.")
        return quantiles

    def predict_std(self, queries: Queries, n_threads: int) -> FloatArray:
        """Return the root mean square difference between a new observation and the prediction."""
        curves = self._aggregator.compute_curves(self._predict_statistics(queries, n_threads))
        variances = self._variance_model.predict(_compute_mean_squares(curves))
        stds: FloatArray = np.sqrt(variances) * self._aggregator.residual_scale
        if not self._scores.supports_tail(_STD_TAIL_PROBABILITY):
            warn_too_few_rows(self._scores.effective_size, _STD_TAIL_PROBABILITY, "The standard deviation is infinite.")
            stds[:] = np.inf
        return stds


class _QuantileCalibrator(NamedTuple):
    """Maps quantile levels to scores. A y on an atom or a bound of the support matches an interval of scores."""

    lower_scores: ScoreDistribution  # the lower bounds of those intervals
    upper_scores: ScoreDistribution
    shrinkage: float
    support: TargetSupport

    @classmethod
    def fit(cls, data: _CalibrationData, scores: ScoreDistribution, shrinkage: float, support: TargetSupport) -> Self:
        """`scores` is the distribution of the scores of y itself, which is reused if every interval is a point."""
        with np.errstate(over="ignore"):
            lower, upper = (
                data.curves.invert(data.scale_residuals(bounds)).clip(-_MAX_SCORE, _MAX_SCORE)
                for bounds in support.compute_preimages(data.y)
            )
        if np.array_equal(lower, upper):
            return cls(scores, scores, shrinkage, support)
        lower_scores = ScoreDistribution(lower, data.calibration_set)
        upper_scores = ScoreDistribution(upper, data.calibration_set)
        return cls(lower_scores, upper_scores, shrinkage, support)

    def compute_quantiles(
        self, curves: QuantileCurves, means: FloatArray, residual_scale: float, levels: FloatArray
    ) -> FloatArray:
        # Any score between these two satisfies P(y < quantile) <= level <= P(y <= quantile).
        min_scores = self._compute_shrunk_scores(self.lower_scores, levels)
        max_scores = self._compute_shrunk_scores(self.upper_scores, levels)
        scores = np.clip(ndtri(levels), min_scores, max_scores)
        return self.support.project_quantiles(means + residual_scale * curves.evaluate(scores), means)

    def compute_loss(self, data: _CalibrationData) -> float:
        quantiles = self.compute_quantiles(data.curves, data.means, data.residual_scale, KNOT_LEVELS)
        return compute_pinball_loss(quantiles, data.y, data.calibration_set.weights)

    def _compute_shrunk_scores(self, scores: ScoreDistribution, levels: FloatArray) -> FloatArray:
        """Shrink the scores or the levels toward the median, whichever does less. For normal errors they agree."""
        median = scores.compute_quantiles([0.5])
        shrunk_scores = median + self.shrinkage * (scores.compute_quantiles(levels) - median)
        scores_at_shrunk_levels = scores.compute_quantiles(ndtr(self.shrinkage * ndtri(levels)))
        return np.where(
            levels < 0.5,
            np.minimum(shrunk_scores, scores_at_shrunk_levels),
            np.maximum(shrunk_scores, scores_at_shrunk_levels),
        )


def _compute_shrinkage(
    data: _CalibrationData, scores: ScoreDistribution, statistics: LocalStatistics, n_members: int
) -> float:
    """Return the ratio of the full ensemble's error scale to the out-of-bag error scale.

    An out-of-bag prediction averages only about a third of the members, so its Monte Carlo variance is larger.
    """
    member_variances = (statistics.member_std / data.residual_scale) ** 2
    excess_variances = member_variances * (1 / statistics.n_members - 1 / n_members)
    lower, upper = data.curves.evaluate(scores.compute_quantiles(KNOT_LEVELS[np.abs(KNOT_SCORES) == 1]))
    error_variances = np.maximum((upper - lower) / 2, _MIN_HALF_WIDTH) ** 2
    excess_fraction = float(np.median(excess_variances / error_variances))
    return float(np.sqrt(1 - min(excess_fraction, _MAX_EXCESS_VARIANCE_FRACTION)))


def _compute_mean_squares(curves: QuantileCurves) -> FloatArray:
    """Return each curve's second moment about the prediction, by quadrature on the knots."""
    knots = zip(_KNOT_PROBABILITIES, curves.knot_values, strict=True)
    return np.asarray(sum(probability * values**2 for probability, values in knots))


class _VarianceModel(NamedTuple):
    """variance = factor * (mean_square ** exponent + offset), where mean_square is that of the row's curve."""

    factor: float
    exponent: float
    offset: float

    @classmethod
    def fit(cls, mean_squares: FloatArray, squared_residuals: FloatArray, calibration_set: CalibrationSet) -> Self:
        """Maximize the normal likelihood on a grid, so that the squared z-scores have mean 1."""
        if not squared_residuals.any():
            return cls(factor=0, exponent=1, offset=0)
        min_offset = min(_MIN_OFFSET_TIMES_ROWS / len(mean_squares), 1)
        relative_offsets = np.geomspace(min_offset, _MAX_OFFSET, _N_OFFSETS)
        candidates = []
        for exponent in _VARIANCE_EXPONENTS:
            powered = mean_squares**exponent
            for offset in float(np.median(mean_squares)) ** exponent * relative_offsets:
                factor = _compute_robust_mean(squared_residuals / (powered + offset), calibration_set)
                deviance = np.log(factor) + calibration_set.compute_mean(np.log(powered + offset))
                candidates.append((deviance, cls(factor, exponent, offset)))
        _, best_model = min(candidates)
        return best_model

    def predict(self, mean_squares: FloatArray) -> FloatArray:
        return np.asarray(self.factor * (mean_squares**self.exponent + self.offset))


def _compute_robust_mean(ratios: FloatArray, calibration_set: CalibrationSet) -> float:
    """Return a winsorized mean of nonnegative ratios, so that no single row dominates it."""
    cap = max(len(ratios) * _RATIO_CAP_PER_ROW, _MIN_RATIO_CAP)
    mean = float(np.quantile(ratios[ratios > 0], _INITIAL_FACTOR_LEVEL, method="higher"))
    for _ in range(_N_FACTOR_ITERATIONS):
        mean = calibration_set.compute_mean(np.minimum(ratios, cap * mean))
    return mean
