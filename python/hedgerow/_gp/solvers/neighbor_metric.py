"""The metric of Vecchia's neighbor search.

It is derived from the kernel's variogram, so it applies to any kernel. A column's unit is the lag at which its
variogram reaches a common level, and that level is set so that a box of one unit per column contains `n_neighbors`
points. For a kernel with length scales, the units are proportional to them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hedgerow._utils.types import FloatArray
from hedgerow.kernels._program import KernelProgram

# Heuristics.
_SAMPLE_SIZE = 512
_N_BASE_POINTS = 4  # over which the variogram is averaged
_RELATIVE_LAGS = 2.0 ** np.arange(-24, 0.0)  # fractions of a column's range
_RELATIVE_LOG_LEVELS = np.linspace(-30, -0.7, 256)  # up to half the largest sill
_RELATIVE_PERIOD_BOUNDS = (1e-9, 0.5)  # a period outside these fractions of the column's range is ignored
_MIN_AXIS_EXTENT = 0.3  # an axis along which the points extend less does not affect the neighbors
_MAX_LOG_SCALE_CHANGE = 0.35  # between two axes
_MAX_PHASE_DRIFT = 1e-3
# Limits that keep logarithms and exponentials finite.
_MAX_LOG_SCALE = 700
_MAX_HALF_RANGE = 1e307
_VARIOGRAM_BOUNDS = (1e-250, 1e250)
_RELATIVE_ROUNDING_ERROR = 1e-15


class _Axis(NamedTuple):
    """One row of the `axes` array. See MetricAxis in cpp/gp/neighbors/metric.hpp."""

    column: int
    center: float
    scale: float
    max_squared_distance: float = math.inf
    period: float = 0


def fit_metric_axes(
    program: KernelProgram, values: Sequence[float], points: FloatArray, n_neighbors: int
) -> FloatArray:
    """Return an array with the fields of one `_Axis` in each row."""
    sample = _sample_points(points)
    lows, centers, highs = np.quantile(sample, [0.05, 0.5, 0.95], axis=0, method="nearest")
    variogram = _Variogram(program, values, sample, points)
    ranges = variogram.column_ranges
    nominal_columns = program.schema.nominal_columns
    curves = {
        column: variogram.compute_curve(column, ranges[column] * _RELATIVE_LAGS)
        for column in sorted(program.used_columns)
        if ranges[column] > 0
    }
    if not curves:
        return np.array([_Axis(column=0, center=0, scale=0, max_squared_distance=0)], dtype=np.float64)

    log_levels = np.log(max(curve.sill for curve in curves.values())) + _RELATIVE_LOG_LEVELS
    log_counts = np.full(len(log_levels), math.log(len(points)))  # of the points in a box, at each level
    for column, curve in curves.items():
        if column in nominal_columns:
            n_categories = len(np.unique(sample[:, column]))
            log_counts[log_levels < math.log(curve.sill)] -= math.log(n_categories)
        else:
            half_width = highs[column] / 2 - lows[column] / 2 or ranges[column]
            log_counts += np.minimum(curve.compute_log_lags(log_levels) - math.log(half_width), 0)
    increasing_counts = log_counts + 1e-9 * log_levels  # np.interp needs a strictly increasing grid
    log_level = float(np.interp(math.log(n_neighbors), increasing_counts, log_levels))

    axes = []
    for column, curve in curves.items():
        if column in nominal_columns:
            squared_distance = curve.sill / math.exp(log_level)
            axes.append(_Axis(column, 0, math.sqrt(squared_distance), max_squared_distance=squared_distance))
        else:
            periods = _list_periods(program, values, column, ranges[column])
            axes += _create_numeric_axes(variogram, curve, column, centers[column], periods, log_level)
    return np.array(axes, dtype=np.float64)


def has_metric_changed(old_axes: FloatArray, new_axes: FloatArray, points: FloatArray) -> bool:
    """Whether the two metrics would give substantially different neighbors."""
    if old_axes.shape != new_axes.shape:
        return True
    _, _, old_scales, old_limits, old_periods = old_axes.T
    columns, _, new_scales, new_limits, new_periods = new_axes.T
    sample = _sample_points(points)[:, columns.astype(np.intp)]
    half_ranges = np.where(new_periods > 0, 1, np.ptp(sample / 2, axis=0))

    def compute_log_extents(scales: FloatArray, max_squared_distances: FloatArray) -> FloatArray:
        extents = np.minimum(scales * half_ranges, np.sqrt(max_squared_distances))
        return np.log(np.maximum(extents, _MIN_AXIS_EXTENT))

    log_changes = compute_log_extents(new_scales, new_limits) - compute_log_extents(old_scales, old_limits)
    has_period_changed = np.abs(old_periods - new_periods) * half_ranges > _MAX_PHASE_DRIFT * new_periods
    return bool(np.ptp(log_changes) > _MAX_LOG_SCALE_CHANGE or has_period_changed.any())


def _create_numeric_axes(
    variogram: _Variogram, curve: _VariogramCurve, column: int, center: float, periods: list[float], log_level: float
) -> list[_Axis]:
    """Return a circle (two axes) for each period, so that points a period apart are near, and then a linear axis."""
    scale = math.exp(min(-float(curve.compute_log_lags(log_level)), _MAX_LOG_SCALE))
    axes = []
    for period in periods:
        radius = scale * period / (2 * math.pi)
        axes += [_Axis(column, center + phase, radius, period=period) for phase in (0, period / 4)]
    if periods:
        # At multiples of the period, only the kernel's aperiodic terms separate two points.
        n_lags = max(int(math.log2(variogram.column_ranges[column] / max(periods))), 2)
        aperiodic_curve = variogram.compute_curve(column, max(periods) * 2.0 ** np.arange(n_lags))
        scale = min(scale, math.exp(-aperiodic_curve.compute_log_lags(log_level)))
    return [*axes, _Axis(column, center, scale)]


def _list_periods(program: KernelProgram, values: Sequence[float], column: int, column_range: float) -> list[float]:
    low, high = _RELATIVE_PERIOD_BOUNDS
    return [
        value
        for parameter, value in zip(program.parameters, values, strict=True)
        if parameter.traits.is_period and column in parameter.columns and low < value / column_range < high
    ]


def _sample_points(points: FloatArray) -> FloatArray:
    """Sample at random, because every k-th row of a grid may lie on one line."""
    rows = np.random.default_rng(0).choice(len(points), min(len(points), _SAMPLE_SIZE), replace=False)
    return points[np.sort(rows)]


class _VariogramCurve:
    """The running maximum of a variogram at increasing lags along one column."""

    def __init__(self, lags: FloatArray, levels: FloatArray) -> None:
        self._log_lags = np.log(lags)
        self._log_levels = np.log(np.maximum.accumulate(levels))
        self.sill = math.exp(self._log_levels[-1])

    def compute_log_lags(self, log_levels: FloatArray | float) -> FloatArray:
        """Invert the curve. It is extrapolated as a power law: quadratic below, and linear to quadratic above."""
        last_gradient = (self._log_levels[-1] - self._log_levels[-2]) / (self._log_lags[-1] - self._log_lags[-2])
        upper_extension = np.maximum(log_levels - self._log_levels[-1], 0) / np.clip(last_gradient, 1, 2)
        lower_extension = np.minimum(log_levels - self._log_levels[0], 0) / 2
        return np.asarray(np.interp(log_levels, self._log_levels, self._log_lags) + upper_extension + lower_extension)


class _Variogram:
    """Var(f(x + lag) - f(x)), averaged over a few base points x."""

    def __init__(self, program: KernelProgram, values: Sequence[float], sample: FloatArray, points: FloatArray) -> None:
        self._kernel = program.create_native_kernel()
        self._values = values
        self._base_points = sample[(2 * np.arange(_N_BASE_POINTS) + 1) * len(sample) // (2 * _N_BASE_POINTS)]
        half_minima = points.min(axis=0) / 2
        half_maxima = points.max(axis=0) / 2
        self._midpoints = half_minima + half_maxima
        self.column_ranges = np.minimum(half_maxima - half_minima, _MAX_HALF_RANGE) * 2

    def compute_curve(self, column: int, lags: FloatArray) -> _VariogramCurve:
        min_level, max_level = _VARIOGRAM_BOUNDS
        levels = np.zeros(len(lags))
        for base_point in self._base_points:
            points = np.tile(base_point, (1 + len(lags), 1))
            # Step toward the midpoint, to stay in the kernel's domain.
            points[1:, column] += lags if base_point[column] < self._midpoints[column] else -lags
            variances = self._kernel.compute_diagonal(self._values, points, include_white_noise=False)
            covariances = self._kernel.compute_matrix(self._values, points[:1], points[1:], n_threads=1)[0]
            floor = _RELATIVE_ROUNDING_ERROR * variances[0] + min_level
            levels += np.fmax(variances[0] + variances[1:] - 2 * covariances, floor) / _N_BASE_POINTS
        return _VariogramCurve(lags, np.minimum(levels, max_level))
