"""Materialized resamples in the user's container type, for Python functions and `Scheme.resamples`."""

from collections.abc import Iterator

import narwhals.stable.v2 as nw
import numpy as np

from hedgerow._data.classes import encode_labels
from hedgerow._resampling.draws import Draws, SyntheticDraws
from hedgerow._resampling.samples import Sample
from hedgerow._utils.types import Array, TableLike


def iter_resamples(sample: Sample, draws: Draws) -> Iterator[TableLike]:
    if isinstance(draws, SyntheticDraws):
        return map(sample.wrap_values, np.moveaxis(draws.draw_values(), 0, -1))
    if len(sample.label_columns.get("groups", ())) == 1:
        return _iter_relabeled_resamples(sample, draws)
    return (sample.take_rows(draws.layout.get_rows(units)) for units in draws.draw_units())


def stack_resamples(sample: Sample, draws: Draws) -> Array | None:
    """Return an array's resamples with shape (..., n_replicates, n_rows), or None if their lengths can differ."""
    if isinstance(draws, SyntheticDraws):
        return draws.draw_values().reshape(*sample.data.shape[1:], draws.n_replicates, -1)
    if draws.layout.has_clusters:
        return None
    units = draws.draw_units()
    if isinstance(units, list):
        return None
    return np.asarray(np.moveaxis(sample.data, 0, -1).take(draws.layout.get_rows(units), axis=-1))


def _iter_relabeled_resamples(sample: Sample, draws: Draws) -> Iterator[TableLike]:
    """Yield frames in which each repeated cluster has a new label, so that a group-by counts every copy."""
    (column_name,) = sample.label_columns["groups"]
    layout = draws.layout
    row_labels, new_labels = _create_copy_labels(sample.labels["groups"], layout.n_units)
    _, cluster_ends = layout.rows_by_unit
    cluster_sizes = np.diff(cluster_ends, prepend=0)
    for clusters in draws.draw_units():
        _, first_occurrences = np.unique(clusters, return_index=True)
        is_copy = np.ones(len(clusters), dtype=bool)
        is_copy[first_occurrences] = False
        rows = layout.get_rows(clusters)
        frame = sample.take_rows(rows)
        if is_copy.any():
            draw_indices = np.repeat(np.arange(len(clusters)), cluster_sizes[clusters])
            labels = np.where(is_copy[draw_indices], new_labels[draw_indices], row_labels[rows])
            frame = _replace_column(frame, column_name, labels)
        yield frame


def _create_copy_labels(row_labels: Array, n_labels: int) -> tuple[Array, Array]:
    """Return `row_labels` as numbers or strings, and `n_labels` unused labels of the same type."""
    distinct_labels, _ = encode_labels(row_labels, "groups")
    if row_labels.dtype.kind in "iuf":
        return row_labels, int(distinct_labels[-1]) + 1 + np.arange(n_labels)
    if not all(isinstance(label, str) for label in distinct_labels):
        row_labels = row_labels.astype(str)
    return row_labels, np.array([f"copy {index} of a cluster" for index in range(n_labels)], dtype=object)


def _replace_column(frame: TableLike, name: str, values: Array) -> TableLike:
    narwhals_frame = nw.from_native(frame, eager_only=True)
    items = values.tolist() if values.dtype.kind == "O" else values
    column = nw.new_series(name, items, backend=narwhals_frame.implementation)
    return narwhals_frame.with_columns(column).to_native()
