"""The marginal distribution of a column, for scoring how unusual a single value is."""

import functools
from typing import NamedTuple, Self

import numpy as np

from hedgerow._data.arrays import find_missing
from hedgerow._utils.types import Array, BoolArray, FloatArray

_MAX_QUANTILES = 1024
# Values are clipped to this magnitude, so that their differences are finite.
_MAX_MAGNITUDE = 1e300
# Added to each count, so that an unseen category has a finite surprisal.
_PSEUDO_COUNT = 0.5
# Heuristics for numeric columns. A window's start moves in this many steps from the value to one window below it.
_WINDOW_STEPS = 4
# The column's scale is the range without one quantile in this many at each end: from 5% to 95%.
_QUANTILES_PER_TRIMMED_QUANTILE = 20
# Surprisal grows logarithmically beyond this fraction of the scale.
_REFERENCE_DISTANCE = 0.05


class Marginal(NamedTuple):
    """Surprisal is -log(probability) for categories, and a log nearest-neighbor distance for numbers."""

    values: FloatArray  # the fraction of rows in each category, or ascending quantiles of the observed numbers
    is_categorical: bool
    missing_fraction: float
    n_rows: int
    mean_surprisal: float = 0.0  # over the training rows

    @classmethod
    def from_column(cls, column: Array, is_categorical: bool) -> Self:
        numbers = _convert_to_float(column, is_categorical)
        is_missing = np.isnan(numbers)
        observed = np.sort(numbers[~is_missing])
        n_rows = len(column)
        values = np.bincount(observed.astype(np.intp)) / n_rows if is_categorical else _compute_quantiles(observed)
        uncentered = cls(values, is_categorical, missing_fraction=1 - len(observed) / n_rows, n_rows=n_rows)
        return uncentered._replace(mean_surprisal=float(uncentered.compute_surprisal(column, is_missing).mean()))

    def compute_surprisal(self, column: Array, is_missing_in_input: BoolArray) -> FloatArray:
        """Return each value's surprisal, minus the training mean.

        A category that has no code, and was not missing in the user's input, is one that the training data lacked.
        """
        numbers = _convert_to_float(column, self.is_categorical)
        if not len(self.values):
            return np.zeros(len(numbers))
        is_missing = np.isnan(numbers)
        numbers = np.where(is_missing, 0, numbers)
        smoothing = _PSEUDO_COUNT / self.n_rows
        if self.is_categorical:
            # An ordered categorical can have codes above the largest one in the training rows.
            fractions = np.append(self.values, 0).take(numbers.astype(np.intp), mode="clip")
            probabilities = np.where(is_missing, self.missing_fraction * is_missing_in_input, fractions)
            surprisals = -np.log(probabilities + smoothing)
        else:
            missing_surprisal = -np.log(self.missing_fraction + smoothing) / 2
            distances = self._compute_relative_distances(numbers)
            surprisals = np.where(is_missing, missing_surprisal, np.log1p(distances / _REFERENCE_DISTANCE))
        return np.asarray(surprisals - self.mean_surprisal)

    def _compute_relative_distances(self, numbers: FloatArray) -> FloatArray:
        """Return the radius around each number that contains sqrt(n) quantiles, divided by the column's scale.

        The radius is approximated by its minimum over a few windows of consecutive quantiles.
        """
        quantiles = self.values
        window_size = int(np.sqrt(len(quantiles) - 1))
        window_lows = quantiles[: len(quantiles) - window_size]
        window_highs = quantiles[window_size:]
        order = numbers.argsort()
        ranks = np.empty(len(numbers), np.intp)
        ranks[order] = np.searchsorted(quantiles, numbers[order])  # several times faster on sorted input

        def compute_radii(step: int) -> FloatArray:
            starts = ranks - window_size * step // _WINDOW_STEPS
            lows = window_lows.take(starts, mode="clip")
            highs = window_highs.take(starts, mode="clip")
            return np.maximum(numbers - lows, highs - numbers)

        radii = functools.reduce(np.minimum, map(compute_radii, range(_WINDOW_STEPS + 1)))
        n_trimmed = len(quantiles) // _QUANTILES_PER_TRIMMED_QUANTILE
        trimmed_range = quantiles[-1 - n_trimmed] - quantiles[n_trimmed]
        full_range = quantiles[-1] - quantiles[0]
        with np.errstate(over="ignore"):
            return np.asarray(np.minimum(radii / (trimmed_range or full_range or 1), _MAX_MAGNITUDE))


def _compute_quantiles(sorted_values: FloatArray) -> FloatArray:
    # These are midpoints of adjacent values, so that a saved model contains no value of a continuous column.
    midpoints = sorted_values[:-1] / 2 + sorted_values[1:] / 2 if len(sorted_values) > 1 else sorted_values
    indices = np.linspace(0, len(midpoints) - 1, min(len(midpoints), _MAX_QUANTILES))
    return midpoints[indices.round().astype(np.intp)]


def _convert_to_float(column: Array, is_categorical: bool) -> FloatArray:
    """Return clipped values, with NaN for missing ones."""
    is_missing = find_missing(column)
    if is_categorical:
        is_missing = is_missing | (column < 0)
    return np.where(is_missing, np.nan, column.astype(np.float64).clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE))
