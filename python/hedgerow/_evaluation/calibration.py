"""Checking a regressor's prediction intervals on held-out rows."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr
from sklearn.base import BaseEstimator, is_classifier

from hedgerow._bootstrap.intervals import Interval
from hedgerow._data.alignment import check_same_index, order_outputs
from hedgerow._data.arrays import as_numbers
from hedgerow._data.vectors import read_finite_vector, read_probability_levels, read_sample_weight
from hedgerow._ensemble.conformal import TOO_FEW_ROWS_PREFIX
from hedgerow._estimator.meta_estimators import predict_interval, predict_quantiles
from hedgerow._evaluation.scoring_rules import NORMAL_SCORES, compute_proper_scores
from hedgerow._metrics.api import score_interval
from hedgerow._metrics.proportions import proportion_interval
from hedgerow._summary import SummaryMixin, SummaryTable
from hedgerow._utils.types import Array, BoolArray, FloatArray, TableLike, VectorLike
from hedgerow._utils.validation import check_confidence_level
from hedgerow._utils.warnings import suppress_warnings, warn

_BATCH_SIZE = 2**12  # rows; it limits the memory of the scoring rules' temporary arrays
_MIN_FINITE_KNOTS = 3  # the median, and one quantile on each side
_MEDIAN_CONFIDENCE_LEVEL = 1e-9  # an interval at this level approximates the median
_N_COVERAGE_RESAMPLES = 999


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(SummaryMixin):
    """The result of `calibration`.

    For a model with several outputs, every attribute except `levels` and `n_rows` has a leading axis of outputs.

    Attributes
    ----------
    levels : ndarray of shape (n_levels,)
        The confidence levels that were checked.
    coverage : ndarray of shape (n_levels,)
        The fraction of y inside the intervals of each level, bounds included.
    coverage_interval : Interval
        A 95% confidence interval for `coverage`. A level outside it indicates poor calibration.
    width : ndarray of shape (n_levels,)
        The mean interval width.
    interval_score : ndarray of shape (n_levels,)
        `width` plus 2 / (1 - level) times the mean distance from y to its interval. Lower is better.
    crps : float
        The mean continuous ranked probability score, in the units of y. Lower is better.
    log_density : float
        The mean log predictive density of y. Higher is better.
    n_rows : int
        The number of rows that were checked.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(size=(600, 1))
    >>> y = 3 * X[:, 0] + rng.normal(size=600)
    >>> model = hr.GaussianProcessRegressor(optimize="map").fit(X[:100], y[:100])
    >>> result = hr.calibration(model, X[100:], y[100:], [0.5, 0.9])
    >>> result.levels, result.n_rows
    (array([0.5, 0.9]), 500)
    >>> print(f"{result.crps:.1f}")
    0.5
    """

    levels: FloatArray
    coverage: FloatArray
    coverage_interval: Interval
    width: FloatArray
    interval_score: FloatArray
    crps: float | FloatArray
    log_density: float | FloatArray
    n_rows: int

    def _create_summary_table(self) -> SummaryTable:
        columns = {
            "coverage": self.coverage,
            "low": self.coverage_interval.low,
            "high": self.coverage_interval.high,
            "width": self.width,
            "interval_score": self.interval_score,
        }
        crps = _format_numbers(self.crps)
        log_density = _format_numbers(self.log_density)
        notes = [f"CRPS {crps}; log density {log_density}; {self.n_rows:,} rows"]
        if self.coverage.ndim == 1:
            return SummaryTable("level", self.levels.tolist(), columns, notes)
        n_outputs = len(self.coverage)
        output_indices = np.arange(n_outputs).repeat(len(self.levels))
        return SummaryTable("level", self.levels.tolist() * n_outputs, {"output": output_indices, **columns}, notes)


class _Statistics(NamedTuple):
    """The fields of a Calibration that depend on the output."""

    coverage: FloatArray
    coverage_low: FloatArray
    coverage_high: FloatArray
    width: FloatArray
    interval_score: FloatArray
    crps: float | FloatArray
    log_density: float | FloatArray


def calibration(
    model: object,
    X: TableLike,
    y: VectorLike,
    confidence_levels: ArrayLike = (0.5, 0.8, 0.9, 0.95),
    *,
    sample_weight: VectorLike | None = None,
    groups: VectorLike | None = None,
    **options: Any,
) -> Calibration:
    """Check a fitted regressor's prediction intervals on held-out rows.

    Parameters
    ----------
    model : object
        A fitted model with `predict_quantiles` or `predict_interval`, or a pipeline, search or target transformer
        around one.
    X : table of shape (n_rows, n_features)
        Rows that the model was not fitted on.
    y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The observed targets.
    confidence_levels : float or array-like, default=(0.5, 0.8, 0.9, 0.95)
        The levels of the central intervals to check, each between 0 and 1.
    sample_weight : array-like of shape (n_rows,), default=None
        The weight of each row in all means.
    groups : array-like of shape (n_rows,), default=None
        The cluster of each row. `coverage_interval` then comes from resampling entire clusters.
    **options
        Passed to the model's prediction method, such as `of="mean"` if y is noise-free, or `exposure`.

    Returns
    -------
    Calibration
        The coverage, width and interval score at each level, the CRPS and the log density.

    Raises
    ------
    TypeError
        If `model` is a classifier.

    Notes
    -----
    The CRPS and the log density come from 21 quantiles, interpolated linearly in the normal score. This is exact for a
    normal predictive distribution, and approximate for others. Where several quantiles equal y, as for counts, the
    probability of that value replaces the density.

    References
    ----------
    Gneiting, T. and Raftery, A. E. (2007). Strictly proper scoring rules, prediction, and estimation.

    Examples
    --------
    >>> import hedgerow as hr
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(2000, noise=1, random_state=0)
    >>> forest = hr.RandomForestRegressor(30, random_state=0).fit(X[:1000], y[:1000])
    >>> hr.calibration(forest, X[1000:], y[1000:], [0.5, 0.9]).coverage.round(1)
    array([0.5, 0.9])
    """
    if isinstance(model, BaseEstimator) and is_classifier(model):
        raise TypeError(
            "calibration checks a regressor. For a classifier, use score_interval with 'log_loss' or 'brier'."
        )
    requested_levels = read_probability_levels(confidence_levels, "confidence_levels").ravel().tolist()
    levels = np.array([check_confidence_level(level) for level in requested_levels])
    check_same_index({"X": X, "y": y, "sample_weight": sample_weight, "groups": groups, **options})
    quantiles = _predict_symmetric_quantiles(model, X, _compute_quantile_levels(levels), options)
    targets = as_numbers(order_outputs(y, getattr(model, "_output_names", None), "y"), "y")
    if targets.shape[:1] != quantiles.shape[:1] or targets.size != math.prod(quantiles.shape[:-1]):
        raise ValueError(f"y has shape {targets.shape}, and the model's predictions have {quantiles.shape[:-1]}.")
    n_rows = len(targets)
    weights = None if sample_weight is None else read_sample_weight(sample_weight, n_rows)

    quantiles_by_output = quantiles.reshape(n_rows, -1, quantiles.shape[-1]).swapaxes(0, 1)
    targets_by_output = targets.reshape(n_rows, -1).T
    statistics_by_output = [
        _evaluate_output(output_quantiles, read_finite_vector(output_targets, "y"), levels, weights, groups)
        for output_quantiles, output_targets in zip(quantiles_by_output, targets_by_output, strict=True)
    ]
    statistics = _stack_outputs(statistics_by_output) if quantiles.ndim > 2 else statistics_by_output[0]
    if np.isinf(statistics.width).any():
        warn("The model has too few rows to bound some of these levels, so their widths are infinite.")
    return Calibration(
        levels=levels,
        coverage=statistics.coverage,
        coverage_interval=Interval(statistics.coverage_low, statistics.coverage_high),
        width=statistics.width,
        interval_score=statistics.interval_score,
        crps=statistics.crps,
        log_density=statistics.log_density,
        n_rows=n_rows,
    )


def _format_numbers(values: float | FloatArray) -> str:
    return ", ".join(f"{value:.6g}" for value in np.ravel(values))


def _compute_quantile_levels(confidence_levels: FloatArray) -> FloatArray:
    """Return the levels of the lower bounds, of NORMAL_SCORES, and of the upper bounds in reverse order."""
    lower_levels = np.concatenate([(1 - confidence_levels) / 2, ndtr(NORMAL_SCORES[NORMAL_SCORES < 0])])
    return np.concatenate([lower_levels, [0.5], 1 - lower_levels[::-1]])


def _predict_symmetric_quantiles(
    model: object, X: TableLike, levels: FloatArray, options: dict[str, Any]
) -> FloatArray:
    """Return quantiles on the last axis. `levels` must be symmetric about its middle entry, which is 0.5."""
    with suppress_warnings(TOO_FEW_ROWS_PREFIX):  # `levels` includes tails that the user did not request
        if hasattr(model, "predict_interval") and not hasattr(model, "predict_quantiles"):
            quantiles = _predict_quantiles_from_intervals(model, X, levels, options)
        else:
            sorted_levels, level_indices = np.unique(levels, return_inverse=True)
            quantiles = np.asarray(predict_quantiles(model, X, sorted_levels, **options))[..., level_indices]
    if np.isnan(quantiles).any():
        raise ValueError("The model's intervals contain NaN.")
    return np.asarray(quantiles, dtype=np.float64)


def _predict_quantiles_from_intervals(
    model: object, X: TableLike, levels: FloatArray, options: dict[str, Any]
) -> Array:
    lower_levels = levels[: len(levels) // 2 + 1]  # including the median
    confidence_levels = np.maximum(1 - 2 * lower_levels, _MEDIAN_CONFIDENCE_LEVEL).tolist()
    bounds = np.stack([predict_interval(model, X, level, **options) for level in confidence_levels], axis=-1)
    lower_quantiles = bounds[..., 0, :]
    upper_quantiles = bounds[..., 1, -2::-1]  # reversed, without the median
    return np.concatenate([lower_quantiles, upper_quantiles], axis=-1)


def _evaluate_output(
    quantiles: FloatArray, y: FloatArray, levels: FloatArray, weights: FloatArray | None, groups: VectorLike | None
) -> _Statistics:
    """`quantiles` has a row for each y, and a column for each of `_compute_quantile_levels(levels)`."""
    n_levels = len(levels)
    lower_bounds = quantiles[:, :n_levels]
    upper_bounds = quantiles[:, : -n_levels - 1 : -1]
    distances_below: FloatArray = lower_bounds - y[:, None]
    distances_above: FloatArray = y[:, None] - upper_bounds
    distances = distances_below.clip(0) + distances_above.clip(0)
    is_covered = distances == 0
    coverage_low, coverage_high = _compute_coverage_interval(is_covered, weights, groups)
    crps, log_density = _compute_mean_scores(quantiles[:, n_levels:-n_levels], y, weights)
    width = _average_rows(upper_bounds - lower_bounds, weights)
    return _Statistics(
        coverage=_average_rows(is_covered, weights),
        coverage_low=coverage_low,
        coverage_high=coverage_high,
        width=width,
        interval_score=width + 2 / (1 - levels) * _average_rows(distances, weights),
        crps=crps,
        log_density=log_density,
    )


def _stack_outputs(statistics_by_output: list[_Statistics]) -> _Statistics:
    return _Statistics._make(np.array(values) for values in zip(*statistics_by_output, strict=True))


def _average_rows(values: Array, weights: FloatArray | None) -> FloatArray:
    if weights is None:
        return np.asarray(values.mean(axis=0))
    is_weighted = weights > 0  # an infinite value with zero weight would give NaN
    return np.asarray(np.average(values[is_weighted], axis=0, weights=weights[is_weighted]))


def _compute_coverage_interval(
    is_covered: BoolArray, weights: FloatArray | None, groups: VectorLike | None
) -> tuple[FloatArray, FloatArray]:
    """Return the lower and upper 95% bounds of the mean of each column of `is_covered`."""
    n_rows = len(is_covered)
    if weights is None and groups is None:
        interval = proportion_interval(is_covered.sum(axis=0), n_rows)
        return np.asarray(interval.low), np.asarray(interval.high)
    intervals = []
    for column in is_covered.T:
        result = score_interval(
            np.ones(n_rows, bool),
            column,
            "accuracy",
            sample_weight=weights,
            groups=groups,
            n_resamples=_N_COVERAGE_RESAMPLES,
            rng=0,
        )
        intervals.append(result.confidence_interval)
    low, high = np.transpose(intervals)
    return low, high


def _compute_mean_scores(quantiles: FloatArray, y: FloatArray, weights: FloatArray | None) -> tuple[float, float]:
    """Return the mean CRPS and log density, from the symmetric range of NORMAL_SCORES whose quantiles are finite."""
    is_finite = np.asarray(np.isfinite(quantiles).all(axis=0))
    is_usable = is_finite & is_finite[::-1]
    if is_usable.sum() < _MIN_FINITE_KNOTS:
        return np.inf, -np.inf
    batch_scores = []
    for start in range(0, len(y), _BATCH_SIZE):
        batch = slice(start, start + _BATCH_SIZE)
        sorted_quantiles = np.sort(quantiles[batch, is_usable])
        batch_scores.append(compute_proper_scores(sorted_quantiles, NORMAL_SCORES[is_usable], y[batch]))
    crps, log_density = _average_rows(np.concatenate(batch_scores, axis=1).T, weights)
    return crps, log_density
