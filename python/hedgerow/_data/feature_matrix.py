"""The three layouts in which the core reads features: a 2-D array, a tuple of columns, or a sparse matrix."""

from typing import Any

import numpy as np

from hedgerow._serialization.records import CustomState
from hedgerow._utils.resources import check_memory
from hedgerow._utils.types import Array, FloatArray


class SparseMatrix(CustomState):
    """A matrix in compressed sparse row format, with ascending `indices` in each row. The core reads the fields."""

    def __init__(self, indptr: Array, indices: Array, data: Array, n_columns: int) -> None:
        # The core reads the indices in place, and arrays that come from a buffer or a network may be misaligned.
        self.indptr = np.require(indptr, np.int64, ["C", "A"])
        self.indices = np.require(indices, np.int32, ["C", "A"])
        self.data = data
        self.n_columns = n_columns

    def __reduce__(self) -> tuple[type, tuple[Array, Array, Array, int]]:
        return SparseMatrix, (self.indptr, self.indices, self.data, self.n_columns)

    def _set_stored_state(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(SparseMatrix(**state)))


type FeatureMatrix = Array | tuple[Array, ...] | SparseMatrix


def count_rows(features: FeatureMatrix) -> int:
    if isinstance(features, SparseMatrix):
        return len(features.indptr) - 1
    return len(features[0] if isinstance(features, tuple) else features)


def get_arrays(features: FeatureMatrix) -> tuple[Array, ...]:
    """Return the arrays that store the matrix."""
    if isinstance(features, SparseMatrix):
        return features.indptr, features.indices, features.data
    return features if isinstance(features, tuple) else (features,)


def get_columns(features: FeatureMatrix) -> tuple[Array, ...]:
    """Return dense columns, which are views unless the matrix is sparse."""
    dense = to_dense(features)
    return dense if isinstance(dense, tuple) else tuple(dense.T)


def copy_matrix(features: FeatureMatrix) -> FeatureMatrix:
    if isinstance(features, SparseMatrix):
        return SparseMatrix(features.indptr.copy(), features.indices.copy(), features.data.copy(), features.n_columns)
    return tuple(map(np.array, features)) if isinstance(features, tuple) else np.array(features)


def take_rows(features: FeatureMatrix, rows: Array | slice) -> FeatureMatrix:
    if isinstance(features, SparseMatrix):
        return _take_sparse_rows(features, rows)
    return tuple(column[rows] for column in features) if isinstance(features, tuple) else features[rows]


def to_dense(features: FeatureMatrix) -> Array | tuple[Array, ...]:
    if not isinstance(features, SparseMatrix):
        return features
    n_rows = count_rows(features)
    check_memory(features.data.itemsize * n_rows * features.n_columns, "A dense copy of X", "Pass fewer rows.")
    dense = np.zeros((n_rows, features.n_columns), features.data.dtype)
    row_indices = np.repeat(np.arange(n_rows), np.diff(features.indptr))
    dense[row_indices, features.indices] = features.data
    return dense


def as_float64(column: Array) -> FloatArray:
    """Convert a column to doubles. Large nullable integers are stored as durations, whose NaT becomes NaN."""
    if column.dtype.kind == "m":
        column = column / np.timedelta64(1, "ns")
    return np.asarray(column, dtype=np.float64)


def _take_sparse_rows(matrix: SparseMatrix, rows: Array | slice) -> SparseMatrix:
    source_starts = matrix.indptr[:-1][rows]
    row_lengths = matrix.indptr[1:][rows] - source_starts
    indptr = np.concatenate([[0], np.cumsum(row_lengths)])
    entries = np.repeat(source_starts - indptr[:-1], row_lengths) + np.arange(indptr[-1])
    return SparseMatrix(indptr, matrix.indices[entries], matrix.data[entries], matrix.n_columns)
