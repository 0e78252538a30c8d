"""The support of y, as estimated from the training rows."""

from typing import NamedTuple

import numpy as np

from hedgerow._utils.types import FloatArray, IntArray

# The observed range is extended on each side by the span of this many extreme rows. With an exponential tail, a new
# value is then outside it with probability 1 / (6 (n + 1)). An extreme value that occurs 6 times is an exact bound.
_N_EXTREME_ROWS = 6
# The fraction of rows whose value occurs once is the Good-Turing estimate of the probability of an unseen value.
# Heuristic: y is discrete if that estimate is below this.
_MAX_UNSEEN_PROBABILITY = 0.05
# A bound that just excludes a frequent value would fail to cover all rows with that value, so it is snapped to it.
# Heuristics: the frequency from which a value is an atom, and the snap distance in units of the residual scale.
_MIN_ATOM_FREQUENCY = 0.01
_SCALED_SNAP_DISTANCE = 0.02
# A mean of equal values can differ from them by rounding.
_RELATIVE_TOLERANCE = 1e-12


class TargetSupport(NamedTuple):
    """Quantiles are clipped to [lower, upper], and snapped to an atom that is within `snap_distance`."""

    lower: float
    upper: float
    atoms: FloatArray  # sorted
    snap_distance: float

    def project_quantiles(self, quantiles: FloatArray, means: FloatArray) -> FloatArray:
        """Project quantiles (n_levels, n_rows) onto the support, except at rows whose mean is outside its bounds."""
        projected = np.clip(quantiles, self.lower, self.upper)
        if len(self.atoms):
            atoms, snap_lower, snap_upper = self._find_nearest_atoms(projected)
            projected = np.where((snap_lower <= projected) & (projected <= snap_upper), atoms, projected)
        tolerance = _RELATIVE_TOLERANCE * np.abs(means)
        is_mean_inside = (self.lower - tolerance <= means) & (means <= self.upper + tolerance)
        return np.where(is_mean_inside, projected, quantiles)

    def compute_preimages(self, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the bounds of the interval that `project_quantiles` maps to each value of `y`."""
        lower = y
        upper = y
        if len(self.atoms):
            _, snap_lower, snap_upper = self._find_nearest_atoms(y)
            is_snapped = (snap_lower <= y) & (y <= snap_upper)
            lower = np.where(is_snapped, snap_lower, y)
            upper = np.where(is_snapped, snap_upper, y)
        return np.where(y <= self.lower, -np.inf, lower), np.where(y >= self.upper, np.inf, upper)

    def _find_nearest_atoms(self, values: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the nearest atom to each value, and the bounds of the interval that is snapped to that atom."""
        half_spacings = np.diff(self.atoms) / 2
        inner_distances = np.minimum(half_spacings, self.snap_distance)
        outer_distance = [self.snap_distance if self.snap_distance < np.inf else 0]
        indices = np.searchsorted(self.atoms[:-1] + half_spacings, values)
        atoms = self.atoms[indices]
        distances_below = np.concatenate([outer_distance, inner_distances])[indices]
        distances_above = np.concatenate([inner_distances, outer_distance])[indices]
        return atoms, atoms - distances_below, atoms + distances_above


def estimate_supports(
    y: FloatArray, residual_scale: float, can_extrapolate: bool
) -> tuple[TargetSupport, TargetSupport | None]:
    """Return a support whose atoms are the frequent values and, if y is discrete, one that rounds to every value."""
    values, counts = np.unique(y, return_counts=True)
    if len(y) < 2 * _N_EXTREME_ROWS:
        return TargetSupport(-np.inf, np.inf, atoms=values[:0], snap_distance=0), None
    lower, upper = _estimate_bounds(values, counts.cumsum(), can_extrapolate)
    frequent_values = values[counts >= max(_N_EXTREME_ROWS, _MIN_ATOM_FREQUENCY * len(y))]
    continuous = TargetSupport(lower, upper, frequent_values, snap_distance=_SCALED_SNAP_DISTANCE * residual_scale)
    is_discrete = len(values) > 1 and (counts == 1).sum() < _MAX_UNSEEN_PROBABILITY * len(y)
    discrete = TargetSupport(lower, upper, values, snap_distance=np.inf) if is_discrete else None
    return continuous, discrete


def _estimate_bounds(values: FloatArray, cumulative_counts: IntArray, can_extrapolate: bool) -> tuple[float, float]:
    """`values` are the sorted distinct values of y."""
    n_rows = cumulative_counts[-1]
    inner_ranks = [_N_EXTREME_ROWS, n_rows + 1 - _N_EXTREME_ROWS]
    inner_lower, inner_upper = values[np.searchsorted(cumulative_counts, inner_ranks)]
    lower = float(2 * values[0] - inner_lower)
    upper = float(2 * values[-1] - inner_upper)
    if can_extrapolate:  # only exact bounds apply
        lower = lower if lower == values[0] else -np.inf
        upper = upper if upper == values[-1] else np.inf
    elif values[0] >= 0:  # a nonnegative y, such as a price, gets nonnegative bounds
        lower = max(lower, 0)
    return lower, upper
