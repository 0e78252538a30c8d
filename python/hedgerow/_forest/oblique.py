"""Oblique splits. Sparse random projections are appended to the table, and split like any other numeric column."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from hedgerow._data import Table
from hedgerow._data.feature_matrix import get_columns
from hedgerow._forest.scaling import ColumnScaler
from hedgerow._utils.resources import check_memory
from hedgerow._utils.types import FloatArray, IntArray

# Heuristics that trade the variety of directions against time and memory.
_PROJECTIONS_PER_COLUMN = 30
_MIN_PROJECTIONS = 64
_MAX_PROJECTIONS = 2000
_MAX_PROJECTED_VALUES = 5 * 10**7  # n_rows * n_projections
_MIN_TERMS = 2
_MAX_TERMS = 4
# An estimate of the peak memory for one projected value, including the intermediate float64 array.
_BYTES_PER_PROJECTED_VALUE = 18.0


class Projections(NamedTuple):
    scaler: ColumnScaler
    columns: IntArray  # (n_projections, n_terms): indices into scaler.columns
    weights: FloatArray  # (n_projections, n_terms): 0 for an unused term

    @classmethod
    def draw(cls, table: Table, sample_weights: FloatArray, seed: int) -> Self:
        """Draw sums of 2 to 4 standardized columns, with standard normal weights."""
        scaler = ColumnScaler.from_table(table, sample_weights, "split='oblique'")
        n_columns = len(scaler.columns)
        n_projections = _compute_projection_count(table.n_rows, n_columns)
        shape = (n_projections, min(n_columns, _MAX_TERMS))

        rng = np.random.default_rng(seed)
        columns = np.array([rng.choice(n_columns, shape[1], replace=False) for _ in range(n_projections)], np.intp)
        term_counts = rng.integers(_MIN_TERMS, _MAX_TERMS + 1, size=(n_projections, 1))
        is_used = np.arange(shape[1]) < term_counts
        return cls(scaler, columns.reshape(shape), rng.standard_normal(shape) * is_used)

    @property
    def n_projections(self) -> int:
        return len(self.weights)

    def append_to(self, table: Table) -> Table:
        """Return `table` with a float32 column for each projection, which is missing wherever one of its terms is."""
        n_bytes = _BYTES_PER_PROJECTED_VALUE * table.n_rows * self.n_projections
        check_memory(n_bytes, "The projections of X", "Pass fewer rows.")
        projected = (self._create_matrix() @ self.scaler.transform(table.features)).astype(np.float32)
        return table._replace(features=(*get_columns(table.features), *projected))

    def redistribute_importances(self, importances: FloatArray) -> FloatArray:
        """Add each projection's importance to its columns, in proportion to their squared weights."""
        n_columns = len(importances) - self.n_projections
        column_importances = importances[:n_columns].copy()
        normalized_importances = importances[n_columns:] / np.square(self.weights).sum(axis=1)
        column_importances[list(self.scaler.columns)] += self._create_matrix().power(2).T @ normalized_importances
        return column_importances

    def _create_matrix(self) -> csr_array:
        projections, terms = self.weights.nonzero()
        coordinates = (projections, self.columns[projections, terms])
        shape = (self.n_projections, len(self.scaler.columns))
        return csr_array((self.weights[projections, terms], coordinates), shape)


def _compute_projection_count(n_rows: int, n_columns: int) -> int:
    if n_columns < _MIN_TERMS:
        return 0
    count = min(_PROJECTIONS_PER_COLUMN * n_columns, _MAX_PROJECTIONS, _MAX_PROJECTED_VALUES // n_rows)
    return max(count, _MIN_PROJECTIONS)
