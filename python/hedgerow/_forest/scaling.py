"""Robust standardization of numeric columns, for oblique splits and leaf models."""

from typing import NamedTuple, Self

import numpy as np

from hedgerow._data import Table
from hedgerow._data.feature_matrix import FeatureMatrix, SparseMatrix, as_float64, count_rows, get_columns
from hedgerow._utils.types import FloatArray

# Heuristics. Centers and scales are estimated from a subsample of this size.
_MAX_SAMPLE_SIZE = 20_000
# One value in this many is trimmed from each tail, so that a few outliers do not set the scale.
_VALUES_PER_TRIMMED_VALUE = 50
# Standardized values are clipped to this magnitude, which keeps infinite values finite.
_MAX_STANDARDIZED_VALUE = 1e6


class ColumnScaler(NamedTuple):
    """`centers` and `scales` are those of x / 2, whose differences cannot overflow."""

    columns: tuple[int, ...]
    centers: FloatArray  # medians
    scales: FloatArray  # trimmed standard deviations

    @classmethod
    def from_table(cls, table: Table, weights: FloatArray, variant: str) -> Self:
        """Exclude nominal and constant columns, and rows of zero weight. `variant` names the parameter in errors."""
        if isinstance(table.features, SparseMatrix):
            raise ValueError(f"{variant} does not support sparse input. Call X.toarray().")
        eligible_rows = np.flatnonzero(weights) if len(weights) else np.arange(table.n_rows)
        rows = np.random.default_rng(0).permutation(eligible_rows)[:_MAX_SAMPLE_SIZE]
        nominal_columns = table.schema.nominal_columns
        columns = []
        centers = []
        scales = []
        for index, column in enumerate(get_columns(table.features)):
            if index in nominal_columns:
                continue
            values = np.sort(as_float64(column[rows])) / 2
            values = values[np.isfinite(values)]
            if len(values) and values[0] < values[-1]:
                median = values[len(values) // 2]
                columns.append(index)
                centers.append(median)
                scales.append(_compute_trimmed_std(values, median))
        return cls(tuple(columns), np.array(centers, dtype=np.float64), np.array(scales, dtype=np.float64))

    def transform(self, features: FeatureMatrix) -> FloatArray:
        """Return the standardized columns, with shape (len(columns), n_rows). A missing value is NaN."""
        if isinstance(features, np.ndarray):
            values = features.T[list(self.columns)].astype(np.float64, copy=False)
        else:
            columns = get_columns(features)
            values = np.reshape([as_float64(columns[index]) for index in self.columns], (-1, count_rows(features)))
        with np.errstate(over="ignore"):
            standardized = (values / 2 - self.centers[:, None]) / self.scales[:, None]
        return np.clip(standardized, -_MAX_STANDARDIZED_VALUE, _MAX_STANDARDIZED_VALUE)


def _compute_trimmed_std(sorted_values: FloatArray, median: float) -> float:
    """The values are not trimmed if the rest would be constant."""
    n_trimmed = len(sorted_values) // _VALUES_PER_TRIMMED_VALUE
    if sorted_values[n_trimmed] < sorted_values[-1 - n_trimmed]:
        sorted_values = sorted_values[n_trimmed : len(sorted_values) - n_trimmed]
    value_range = sorted_values[-1] - sorted_values[0]  # dividing by it keeps the squares from overflowing
    return float(value_range * np.std((sorted_values - median) / value_range))
