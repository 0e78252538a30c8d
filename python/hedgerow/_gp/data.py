"""One output's training data in the form that solvers take: sorted points, merged replicates and standardized y."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from hedgerow import _core
from hedgerow._gp.trend import JointTrend, Trend
from hedgerow._utils.types import BoolArray, FloatArray, IntArray

# Variances are reported in the square of the scale, which must be representable as a double too.
_MAX_SCALE = 1e140
# Residuals about the trend that are under this fraction of the largest deviation of y are rounding errors.
_ZERO_RESIDUAL_TOLERANCE = 1e-13
# Heuristics that distinguish accidental duplicates from replicates: at most this fraction of the repeated points may
# have conflicting y, and only if y has too many distinct values for the others to agree by coincidence.
_MAX_CONFLICT_FRACTION = 0.25
_MAX_DISCRETE_VALUES = 10


class Observations(NamedTuple):
    """The rows of one output, in the user's order and units."""

    X: FloatArray
    y: FloatArray
    noise_variances: FloatArray | None = None  # the argument `noise_variance`, which adds to the fitted noise

    def select(self, rows: IntArray) -> Observations:
        noise_variances = None if self.noise_variances is None else self.noise_variances[rows]
        return Observations(self.X[rows], self.y[rows], noise_variances)

    def concatenate(self, other: Observations) -> Observations:
        """Append `other`. If it has no noise variances, its rows get the mean of these."""
        X = np.concatenate([self.X, other.X])
        y = np.concatenate([self.y, other.y])
        if self.noise_variances is None and other.noise_variances is None:
            return Observations(X, y)
        old_noise = np.zeros(len(self.y)) if self.noise_variances is None else self.noise_variances
        new_noise = np.full(len(other.y), old_noise.mean()) if other.noise_variances is None else other.noise_variances
        return Observations(X, y, np.concatenate([old_noise, new_noise]))


class PointStatistics(NamedTuple):
    """Sufficient statistics of the rows at each point, for standardized y."""

    means: FloatArray
    counts: FloatArray
    sums_of_squares: FloatArray  # about the means
    noise_variances: FloatArray  # of one row


class _Grouping(NamedTuple):
    points: FloatArray
    noise_variances: FloatArray | None  # by point
    point_indices: IntArray  # by row
    row_order: IntArray | slice  # sorts the rows by point


@dataclass(frozen=True)
class TrainingData:
    """Rows grouped by point. Standardized y is `(y - y_offset) / y_scale`."""

    points: FloatArray  # sorted, so that no result depends on the row order; `partial_fit` appends unsorted points
    noise_variances: FloatArray | None  # by point
    y: FloatArray  # by row
    point_indices: IntArray  # by row
    trend: Trend | JointTrend
    y_offset: float
    y_scale: float
    has_zero_residuals: bool  # y equals the trend, so `y_scale` is arbitrary
    counts_duplicates: bool = True  # if False, a point with no noise variance counts as one row
    has_original_rows: bool = True  # format version 1 stored only each point's mean

    @classmethod
    def from_observations(
        cls, observations: Observations, trend: Trend | JointTrend, merge_replicates: bool = True
    ) -> Self:
        grouping = _group_rows(observations, merge_replicates)
        y_offset, y_scale, has_zero_residuals = _fit_standardization(observations, grouping.row_order, trend)
        return cls(
            points=grouping.points,
            noise_variances=grouping.noise_variances,
            y=observations.y.copy(),
            point_indices=grouping.point_indices,
            trend=trend,
            y_offset=y_offset,
            y_scale=y_scale,
            has_zero_residuals=has_zero_residuals,
        )

    @property
    def n_points(self) -> int:
        return len(self.points)

    @property
    def has_replicates(self) -> bool:
        return len(self.y) > len(self.points)

    @property
    def n_effective_rows(self) -> float:
        """The number of rows that the likelihood counts."""
        return float(self.statistics.counts.sum()) if self.has_replicates else len(self.y)

    @property
    def observations(self) -> Observations:
        noise_variances = None if self.noise_variances is None else self.noise_variances[self.point_indices]
        return Observations(self.points[self.point_indices], self.y, noise_variances)

    @cached_property
    def statistics(self) -> PointStatistics:
        y = self.y - self.y_offset
        y /= self.y_scale
        if self.point_indices.max() != self.n_points - 1:
            raise ValueError(f"point_indices does not match the {self.n_points} training points.")
        zeros = _broadcast_scalar(0.0, self.n_points)
        noise_variances = zeros if self.noise_variances is None else self.noise_variances / self.y_scale**2
        if len(y) == self.n_points:
            means = y if _is_increasing(self.point_indices) else _sum_by_point(self.point_indices, y)
            return PointStatistics(means, _broadcast_scalar(1.0, self.n_points), zeros, noise_variances)
        order = np.argsort(y)  # so that sums do not depend on the row order
        point_indices = self.point_indices[order]
        y = y[order]
        counts = np.bincount(point_indices).astype(np.float64)
        means = _sum_by_point(point_indices, y) / counts
        sums_of_squares = _sum_by_point(point_indices, np.square(y - means[point_indices]))
        if not self.counts_duplicates:
            counts = np.where(noise_variances > 0, counts, 1)
        return PointStatistics(means, counts, sums_of_squares, noise_variances)

    def drop_accidental_duplicates(self) -> Self:
        """Drop exact duplicates of rows, as from a join or a resample, which would imply that there is no noise.

        Duplicates are assumed to be accidental if all repeated points agree in y, or if most do and y is not discrete.
        """
        if not self.has_replicates or self.noise_variances is not None:
            return self
        unique_rows = np.unique(self.point_indices + 1j * self.y, return_index=True)[1]
        n_repeated = (np.bincount(self.point_indices) > 1).sum()
        n_conflicting = (np.bincount(self.point_indices[unique_rows]) > 1).sum()
        if n_conflicting > _MAX_CONFLICT_FRACTION * n_repeated:
            return self
        if n_conflicting and len(np.unique(self.y)) <= _MAX_DISCRETE_VALUES:
            return self
        return replace(self, y=self.y[unique_rows], point_indices=self.point_indices[unique_rows])

    def ignore_duplicates(self) -> Self:
        """Count each noiseless point once, as interpolation requires. Raise if its rows differ in y."""
        if self.has_replicates:
            first_rows = np.unique(self.point_indices, return_index=True)[1][self.point_indices]
            is_noiseless = self.statistics.noise_variances[self.point_indices] == 0
            conflicts = np.flatnonzero((self.y != self.y[first_rows]) & is_noiseless)
            if len(conflicts):
                raise ValueError(
                    f"Rows {first_rows[conflicts[0]]} and {conflicts[0]} have the same X but different y, so noise=0 "
                    "cannot interpolate both. Use noise='fit', or average them."
                )
        return replace(self, counts_duplicates=False)

    def lacks_scale_for(self, new_observations: Observations) -> bool:
        """Whether y, or a column in which `new_observations` vary, is constant here and so has no fitted scale."""
        is_constant = (self.points == self.points[0]).all(axis=0)
        return self.has_zero_residuals or bool((self.points[0] != new_observations.X)[:, is_constant].any())

    def extend(self, new_observations: Observations, merge_replicates: bool) -> Self:
        """Append rows. Existing points keep their indices and statistics, so their factorization stays valid."""
        observations = self.observations.concatenate(new_observations)
        _check_y_magnitude(float(np.abs(observations.y - self.y_offset).max()))
        point_indices = self._assign_points(observations, merge_replicates)
        point_observations = observations.select(np.unique(point_indices, return_index=True)[1])
        trend = self.trend
        if isinstance(trend, Trend) and not trend.has_all_terms:  # the new rows may identify an omitted term
            trend = Trend.from_points(trend.degree, observations.X, trend.columns)
        data = replace(
            self,
            points=point_observations.X,
            noise_variances=point_observations.noise_variances,
            y=observations.y,
            point_indices=point_indices,
            trend=trend,
        )
        return data if self.counts_duplicates else data.ignore_duplicates()

    def _assign_points(self, observations: Observations, merge_replicates: bool) -> IntArray:
        """Return the point index of each row. A new row joins an existing point only as an ignored duplicate."""
        n_old_rows = len(self.y)
        needs_new_point = np.arange(len(observations.y)) >= n_old_rows
        if not self.counts_duplicates:
            needs_new_point &= False if observations.noise_variances is None else observations.noise_variances > 0
        keyed_observations = observations._replace(X=np.column_stack([observations.X, needs_new_point]))
        groups = _group_rows(keyed_observations, merge_replicates).point_indices
        group_points = np.full(groups.max() + 1, -1, dtype=np.int32)
        group_points[groups[:n_old_rows]] = self.point_indices
        is_new_group = group_points < 0
        group_points[is_new_group] = self.n_points + np.arange(is_new_group.sum())
        return np.concatenate([self.point_indices, group_points[groups[n_old_rows:]]])

    def create_native_observations(self, subset: IntArray | slice) -> _core.Observations:
        """Return the core's copy of the points in `subset`."""
        statistics = self.statistics
        points = self.points[subset]
        return _core.Observations(
            points=points,
            trend_basis=self.trend.compute_basis(points),
            y=statistics.means[subset],
            replicate_counts=statistics.counts[subset] if self.has_replicates else None,
            within_sum_squares=statistics.sums_of_squares[subset] if self.has_replicates else None,
            noise_variances=None if self.noise_variances is None else statistics.noise_variances[subset],
        )


def _fit_standardization(
    observations: Observations, row_order: IntArray | slice, trend: Trend | JointTrend
) -> tuple[float, float, bool]:
    """Return the offset and the scale of y, and whether its least-squares residuals about the trend are zero."""
    y = observations.y[row_order]
    has_intercept = bool(trend.terms) and isinstance(trend, Trend)  # components have no common intercept
    y_min = float(y.min())
    y_max = float(y.max())
    reference = float(y[0]) if has_intercept else 0.0  # subtracted before the mean, which could overflow
    _check_y_magnitude(max(y_max - reference, reference - y_min))
    residuals = y - reference
    shift = 0.0
    if has_intercept:
        shift = float(residuals.mean())
        residuals -= shift
    offset = reference + shift
    max_deviation = max(y_max - reference - shift, offset - y_min)
    if trend.degree > 0:
        basis = trend.compute_basis(observations.X[row_order])
        residuals -= basis @ np.linalg.lstsq(basis, residuals)[0]
    scale = math.sqrt(np.einsum("i,i", residuals, residuals) / len(y))
    if scale <= _ZERO_RESIDUAL_TOLERANCE * max_deviation:
        return offset, max_deviation or 1.0, True
    return offset, scale, False


def _check_y_magnitude(max_deviation: float) -> None:
    if max_deviation != 0 and not 1 / _MAX_SCALE < max_deviation < _MAX_SCALE:
        raise ValueError(f"y varies by about {max_deviation:.1g}, whose square is outside float64's range. Rescale y.")


def _broadcast_scalar(value: float, size: int) -> FloatArray:
    """A faster `np.broadcast_to(value, size)`."""
    return np.ndarray(size, buffer=np.array([value]), strides=(0,))


def _sum_by_point(point_indices: IntArray, values: FloatArray) -> FloatArray:
    return np.asarray(np.bincount(point_indices, values))


def _is_increasing(values: FloatArray | IntArray) -> bool:
    return bool((values[1:] > values[:-1]).all())


def _group_rows(observations: Observations, merge_replicates: bool) -> _Grouping:
    """Sort the rows. With `merge_replicates`, rows with equal X and noise variance become one point."""
    X, y, noise_variances = observations
    if _is_increasing(X[:, 0]):
        point_noise = None if noise_variances is None else noise_variances.copy()
        return _Grouping(X.copy(), point_noise, np.arange(len(X), dtype=np.int32), slice(None))
    keys = X if noise_variances is None else np.column_stack([X, noise_variances])
    order = keys[:, 0].argsort()
    starts_point = np.ones(len(order), dtype=bool)
    has_ties = (np.diff(keys[order, 0] / 2) == 0).any()
    if has_ties:
        order = np.lexsort((y, *keys.T[::-1]))
    if has_ties and merge_replicates:
        sorted_keys: FloatArray = keys[order]
        differs: BoolArray = sorted_keys[1:] != sorted_keys[:-1]
        starts_point[1:] = differs.any(axis=1)
    point_indices = np.empty(len(order), dtype=np.int32)
    point_indices[order] = starts_point.cumsum() - 1
    first_rows = order[starts_point]
    point_noise = None if noise_variances is None else noise_variances[first_rows]
    return _Grouping(X[first_rows], point_noise, point_indices, order)
