"""Decoding of the training rows of a stored forest.

A stored forest has each row's position among the thresholds of each column, in place of its values.
cpp/forest/data/split_positions.hpp describes the format.
"""

import numpy as np
from numpy.typing import NDArray

from hedgerow import _core
from hedgerow._data.feature_matrix import FeatureMatrix, SparseMatrix
from hedgerow._utils.resources import check_memory, resolve_thread_count
from hedgerow._utils.types import Array


def decode_positions(trees: _core.Forest, positions: NDArray[np.uint8], n_rows: int) -> FeatureMatrix:
    """Return surrogate features that reach the same leaves as the training rows."""
    is_sparse = bool(positions[0])
    return _decode_sparse(trees, positions, n_rows) if is_sparse else _decode_dense(trees, positions, n_rows)


def _decode_dense(trees: _core.Forest, positions: NDArray[np.uint8], n_rows: int) -> tuple[Array, ...]:
    n_used_columns = int(trees.find_used_columns().sum())
    check_memory(8.0 * n_rows * n_used_columns, "Decoding the training rows", "Use a machine with more memory.")
    unused_column = np.broadcast_to(0.0, n_rows)
    columns = [unused_column] * trees.n_columns
    for column, _, values in trees.decode_positions(positions, n_rows, resolve_thread_count(None)):
        columns[column] = values
    return tuple(columns)


def _decode_sparse(trees: _core.Forest, positions: NDArray[np.uint8], n_rows: int) -> SparseMatrix:
    decoded = trees.decode_positions(positions, n_rows, resolve_thread_count(None))
    if not decoded:
        return SparseMatrix(
            indptr=np.zeros(n_rows + 1), indices=np.empty(0), data=np.empty(0), n_columns=trees.n_columns
        )
    columns, rows_by_column, values_by_column = zip(*decoded, strict=True)
    rows = np.concatenate(rows_by_column)
    row_major_order = rows.argsort(kind="stable")
    entry_counts = [len(column_rows) for column_rows in rows_by_column]
    return SparseMatrix(
        indptr=np.searchsorted(rows[row_major_order], np.arange(n_rows + 1)),
        indices=np.repeat(columns, entry_counts)[row_major_order],
        data=np.concatenate(values_by_column)[row_major_order],
        n_columns=trees.n_columns,
    )
