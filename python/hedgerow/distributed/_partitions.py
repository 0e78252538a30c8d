"""Splitting users' data into partitions of consecutive rows."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hedgerow._data.arrays import as_array
from hedgerow._data.third_party import make_indexable, take_subset
from hedgerow._utils.types import TableLike
from hedgerow.distributed._cluster import (
    Client,
    Delayed,
    compute_tasks,
    create_constant,
    create_task,
    dask,
    is_dask_collection,
)

# Heuristics for a table in memory: about 2 MiB of float64 values in each partition.
_VALUES_PER_PARTITION = 2**18
_MIN_ROWS_PER_PARTITION = 2**10


class AlignedPartitions(NamedTuple):
    tasks: list[tuple[Delayed | None, ...]]  # for each partition, the same rows of every input
    row_counts: list[int]


def split_rows(data: TableLike, name: str) -> list[Delayed]:
    """Return a task for each partition. The partitions of a table in memory depend only on its shape."""
    if isinstance(data, dask.array.Array):
        if data.ndim == 0:
            raise ValueError(f"{name} must have rows; got a single value.")
        single_chunk_axes = dict.fromkeys(range(1, data.ndim), -1)
        return list(data.rechunk(single_chunk_axes).to_delayed().ravel())
    if is_dask_collection(data):
        if not _is_dask_frame(data):
            raise TypeError(f"{name} must be a Dask array, frame or series; got {type(data).__name__}.")
        return list(data.to_delayed())

    data = make_indexable(data)
    n_rows, *row_shape = getattr(data, "shape", None) or (len(data),)
    partition_size = max(_VALUES_PER_PARTITION // (math.prod(row_shape) or 1), _MIN_ROWS_PER_PARTITION)
    starts = range(0, max(n_rows, 1), partition_size)
    return [
        create_constant(take_subset(data, np.arange(start, min(start + partition_size, n_rows)))) for start in starts
    ]


def align_partitions(client: Client, inputs: Mapping[str, TableLike]) -> AlignedPartitions:
    """Split all `inputs`, which are keyed by argument name, at the partition boundaries of the first one."""
    first_name, first_input = next(iter(inputs.items()))
    frames = {name: data for name, data in inputs.items() if _is_dask_frame(data)}
    if first_name in frames and len(frames) > 1:
        tasks_by_name = _split_frames_jointly(frames)
    else:
        tasks_by_name = {first_name: split_rows(first_input, first_name)}

    if isinstance(first_input, dask.array.Array) and not np.isnan(first_input.shape[0]):
        row_counts = list(first_input.chunks[0])
    else:
        row_counts = compute_tasks(client, [create_task(len, task) for task in tasks_by_name[first_name]])
    tasks_by_input = [
        tasks_by_name.get(name) or _split_by_row_counts(data, name, row_counts) for name, data in inputs.items()
    ]
    return AlignedPartitions(list(zip(*tasks_by_input, strict=True)), row_counts)


def _is_dask_frame(data: object) -> bool:
    """A Dask series counts as a frame."""
    return is_dask_collection(data) and hasattr(data, "map_partitions") and hasattr(data, "index")


def _split_frames_jointly(frames: dict[str, TableLike]) -> dict[str, list[Delayed]]:
    """Use a single Dask expression. Separate ones could each shuffle the rows, or fuse the files, differently."""
    if len({frame.npartitions for frame in frames.values()}) > 1:
        raise ValueError(f"{' and '.join(frames)} have different numbers of partitions. Take them from one frame.")
    first_frame, *other_frames = frames.values()
    zipped = first_frame.map_partitions(
        _pack_partitions, *other_frames, meta=(None, object), enforce_metadata=False, transform_divisions=False
    )
    tuple_tasks = zipped.to_delayed()
    return {name: [task[index] for task in tuple_tasks] for index, name in enumerate(frames)}


def _pack_partitions(*partitions: TableLike) -> tuple[TableLike, ...]:
    return partitions


def _split_by_row_counts(data: TableLike, name: str, row_counts: list[int]) -> Sequence[Delayed | None]:
    if data is None:
        return [None] * len(row_counts)
    n_rows = sum(row_counts)
    if is_dask_collection(data):
        data = data.to_dask_array() if _is_dask_frame(data) else data.copy()
        if np.isnan(data.shape[0]):
            data = data.compute_chunk_sizes()
        _check_row_count(data, name, n_rows)
        return split_rows(data.rechunk({0: tuple(row_counts)}), name)
    if not hasattr(data, "iloc"):  # a pandas object keeps its index, which is checked against the partition's
        data = as_array(data, name)
    _check_row_count(data, name, n_rows)
    boundaries = np.cumsum(row_counts[:-1], dtype=int)
    return [create_constant(take_subset(data, rows)) for rows in np.split(np.arange(n_rows), boundaries)]


def _check_row_count(data: TableLike, name: str, n_rows: int) -> None:
    if data.shape[:1] != (n_rows,):
        raise ValueError(f"{name} has shape {data.shape}, but {n_rows:,} rows are expected.")
