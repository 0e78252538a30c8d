"""Robust measures of each column's dispersion, which set the natural units of length scales."""

from typing import NamedTuple

import numpy as np

from hedgerow._gp.trend import CONSTANT_COLUMN_ULPS
from hedgerow._utils.types import FloatArray

_MIN_INTERDECILE_RATIO = 1e-4  # to the standard deviation; below it, most values are tied and the range is ignored
_SPACING_TOLERANCE = 1e-12  # relative; smaller spacings are ties


class ColumnScales(NamedTuple):
    """Two measures of each column's dispersion. Both are 0 for a constant column."""

    overall: list[float]  # the standard deviation, or the interdecile range if outliers make that smaller
    local: list[float]  # the same without the empty intervals between clusters


def compute_column_scales(points: FloatArray) -> ColumnScales:
    # Halving prevents overflow in differences.
    half_values = np.sort(points, axis=0) / 2
    half_ranges = half_values[-1] - half_values[0]
    is_varying = half_ranges > CONSTANT_COLUMN_ULPS * np.spacing(np.abs(half_values[0]))
    unit_values = (half_values - half_values[0]) / np.where(is_varying, half_ranges, 1)
    half_stds = half_ranges * unit_values.std(axis=0)
    decile = len(half_values) // 10
    half_interdeciles = half_values[-1 - decile] - half_values[decile]
    is_informative = half_interdeciles > _MIN_INTERDECILE_RATIO * half_stds
    overall_scales = 2 * is_varying * np.where(is_informative, np.minimum(half_interdeciles, half_stds), half_stds)

    spacings = np.diff(half_values, axis=0, prepend=half_values[:1])
    is_distinct = spacings > _SPACING_TOLERANCE * np.maximum(np.abs(half_values), half_interdeciles)
    spacings = np.sort(np.where(is_distinct, spacings, 0), axis=0)
    n_spacings = (spacings > 0).sum(axis=0)
    median_spacings = spacings[-1 - n_spacings // 2, np.arange(points.shape[1])]
    local_scales = np.minimum(overall_scales, n_spacings * median_spacings)
    return ColumnScales(overall_scales.tolist(), local_scales.tolist())
