"""Starting values for periods, from a periodogram of unevenly spaced points. All constants are heuristics."""

import math

import numpy as np
from numpy.polynomial import legendre

from hedgerow._gp.data import TrainingData
from hedgerow._utils.types import FloatArray, IntArray
from hedgerow.kernels._parameters import Parameter

_MAX_BINS = 2**18
_BINS_PER_CYCLE = 8  # at the highest frequency
_ZERO_PADDING_FACTOR = 4
_MAX_CYCLES_ABOVE_NYQUIST = 2000  # limits the cost of searching above the median spacing's Nyquist frequency
_SHORT_SPACING_QUANTILE = 0.03
_MAX_DETREND_DEGREE = 3
_SPACINGS_PER_DETREND_DEGREE = 8
_POINTS_PER_COVARIATE = 4
_N_PEAKS = 8
_MIN_FUNDAMENTAL_AMPLITUDE = 0.8  # relative to the highest peak
_HARMONIC_TOLERANCE = 0.004  # relative


class PeriodInitializer:
    """Collects starting periods. Each plausible period is a narrow local optimum, so it needs a separate start."""

    def __init__(self, data: TrainingData) -> None:
        self._data = data
        self._assigned_periods: list[tuple[int, float]] = []  # (column, period)
        self._alternatives: list[tuple[int, float]] = []  # (index among the free parameters, log period)

    def select_period(self, parameter: Parameter, free_index: int) -> float:
        """Return the user's period, or else the strongest peak that is not a harmonic of a preceding term's period."""
        points = self._data.points
        column = max(parameter.columns, key=lambda j: np.ptp(points[:, j]) > 0)  # the first that varies
        peaks = find_dominant_periods(points, column, self._data.statistics.means)
        low, high = parameter.bounds or (0, math.inf)
        assigned = [period for j, period in self._assigned_periods if j == column]
        candidates = [
            peak for peak in peaks if low <= peak <= high and not any(_is_harmonic(peak, other) for other in assigned)
        ]
        candidates = candidates or peaks
        period = parameter.value or candidates[0]
        self._assigned_periods.append((column, period))
        if parameter.value in (None, 1):  # 1 is scikit-learn's default
            # If the second harmonic is the strongest, the peak is at half the period.
            alternatives = [candidates[0], 2 * candidates[0], *candidates[1:3]]
        else:
            alternatives = candidates[:1]
        self._alternatives += [
            (free_index, math.log(alternative)) for alternative in alternatives if not _is_harmonic(alternative, period)
        ]
        return period

    def create_alternative_starts(self, start: list[float]) -> list[list[float]]:
        """Return a copy of `start` for each alternative period."""
        return [
            [*start[:index], log_period, *start[index + 1 :]]
            for index, log_period in self._alternatives
            if index < len(start)
        ]


def find_dominant_periods(points: FloatArray, column: int, y: FloatArray) -> list[float]:
    """Return the periods of the highest periodogram peaks along a non-constant column, the most plausible first.

    The detrended values are summed in narrow bins, so that one FFT gives every frequency.
    """
    ranges = np.ptp(points, axis=0)
    unit_points = (points - points.min(axis=0)) / np.where(ranges > 0, ranges, 1)
    positions = unit_points[:, column]
    spacings = np.diff(np.unique(positions))
    residuals = _detrend(unit_points, column, y, len(spacings))

    # Evenly spaced points resolve no period under two spacings. Uneven ones do, down to their shortest spacings.
    short_spacing, median_spacing = np.quantile(spacings, [_SHORT_SPACING_QUANTILE, 0.5])
    max_cycles = min(0.5 / short_spacing, max(0.5 / median_spacing, _MAX_CYCLES_ABOVE_NYQUIST))
    n_bins = round(min(_BINS_PER_CYCLE * max_cycles, _MAX_BINS))
    fft_length = _ZERO_PADDING_FACTOR * 2 ** n_bins.bit_length()
    binned_residuals = np.bincount(np.rint(positions * n_bins).astype(np.intp), residuals)
    amplitudes = np.abs(np.fft.rfft(binned_residuals, fft_length))

    frequencies = np.arange(max(fft_length // n_bins, 1), fft_length // _BINS_PER_CYCLE + 1)
    is_peak = amplitudes[frequencies] > amplitudes[frequencies - 1]
    is_peak &= amplitudes[frequencies] >= amplitudes[frequencies + 1]
    peaks = frequencies[is_peak]
    peaks = peaks[np.argsort(-amplitudes[peaks].astype(np.float32), kind="stable")[:_N_PEAKS]]
    if not len(peaks):
        return [float(ranges[column])]
    fundamental = _find_fundamental(peaks, amplitudes)
    ordered_peaks = [fundamental, *peaks[peaks != fundamental]]
    return [float(ranges[column] * fft_length / n_bins / peak) for peak in ordered_peaks]


def _detrend(unit_points: FloatArray, column: int, y: FloatArray, n_spacings: int) -> FloatArray:
    """Remove a cubic in `column` and linear effects of the other columns, which would mask the peaks."""
    degree = min(_MAX_DETREND_DEGREE, n_spacings // _SPACINGS_PER_DETREND_DEGREE)
    covariates = np.delete(unit_points, column, axis=1)[:, : len(y) // _POINTS_PER_COVARIATE]
    basis = np.column_stack([legendre.legvander(2 * unit_points[:, column] - 1, degree), covariates])
    return np.asarray(y - basis @ np.linalg.lstsq(basis, y)[0])


def _find_fundamental(peaks: IntArray, amplitudes: FloatArray) -> int:
    """Return the lowest strong frequency that divides the highest peak's. A pulse train has strong harmonics."""
    highest_peak = peaks[0]
    candidates = peaks[amplitudes[peaks] > _MIN_FUNDAMENTAL_AMPLITUDE * amplitudes[highest_peak]]
    ratios = highest_peak / candidates
    is_divisor = np.abs(highest_peak - np.rint(ratios) * candidates) <= ratios
    return int(candidates[is_divisor].min())


def _is_harmonic(period: float, fundamental_period: float) -> bool:
    ratio = fundamental_period / period
    return abs(ratio - max(round(ratio), 1)) < _HARMONIC_TOLERANCE * fundamental_period / period
