"""The worker tasks that summarize the partitions of a training set, and shuffle their rows into shards."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgerow._data import Schema, Table, read_query_table
from hedgerow._data.arrays import as_array
from hedgerow._data.classes import encode_classes, encode_labels
from hedgerow._data.feature_matrix import as_float64, get_columns
from hedgerow._data.partitions import PartitionSummary, join_partitions, summarize_partition
from hedgerow._data.raw_column import canonicalize_label
from hedgerow._data.vectors import read_finite_vector, read_label_vector, read_sample_weight
from hedgerow._forest.parameters import CategoricalFeatures
from hedgerow._forest.targets import split_outputs
from hedgerow._resampling.reading import check_same_rows
from hedgerow._resampling.samples import Sample
from hedgerow._utils.types import Array, FloatArray, IntArray, TableLike, VectorLike
from hedgerow.distributed._cluster import annotate_errors

type GroupHashes = NDArray[np.uint64]

# float64 represents every integer up to this magnitude.
_MAX_EXACT_INTEGER = 2**53


class SummaryOptions(NamedTuple):
    is_classification: bool
    categorical_features: CategoricalFeatures
    max_group_hashes: int


class TrainingPartitionSummary(NamedTuple):
    """One partition's contribution to a `DatasetSummary`."""

    columns: PartitionSummary
    n_outputs: int
    classes: list[Array]
    class_counts: IntArray
    group_hashes: GroupHashes


class DatasetSummary(NamedTuple):
    """What all shards must agree on before any tree is fitted."""

    schema: Schema
    n_outputs: int
    classes: list[Array]  # the labels of each output; empty in regression
    class_counts: IntArray  # of the first output
    group_hashes: GroupHashes  # sorted and distinct; complete if there are fewer than max_group_hashes


class ShufflePlan(NamedTuple):
    dataset: DatasetSummary
    n_shards: int
    assigns_groups_by_rank: bool  # round-robin over dataset.group_hashes, rather than by hash modulo n_shards
    seed: int
    model_name: str  # for error messages


class ShardChunk(NamedTuple):
    """The rows that one partition sends to one shard."""

    records: Array  # a single structured array: thousands of small ones spill slowly and fragment a worker's memory
    y: Array  # (n_rows, n_outputs)
    sample_weight: FloatArray | None
    group_hashes: GroupHashes | None


def summarize_training_partition(
    options: SummaryOptions,
    partition_index: int,
    X: TableLike,
    y: VectorLike,
    sample_weight: VectorLike,
    groups: VectorLike,
) -> TrainingPartitionSummary:
    with annotate_errors(f"partition {partition_index}"):
        inputs = {"X": X, "y": y, "sample_weight": sample_weight, "groups": groups}
        check_same_rows([Sample(data, name) for name, data in inputs.items() if data is not None])
        outputs = split_outputs(as_array(y, "y"))
        classes = []
        class_counts = np.empty(0, np.intp)
        if options.is_classification:
            encoded = [encode_classes(read_label_vector(column, name), name) for column, name in outputs]
            classes = [labels for labels, _ in encoded]
            _, first_output_codes = encoded[0]
            class_counts = np.bincount(first_output_codes)
        columns = summarize_partition(X, options.categorical_features)
        group_hashes = np.empty(0, np.uint64)
        if groups is not None:
            group_hashes = np.unique(_hash_groups(groups))[: options.max_group_hashes]
    return TrainingPartitionSummary(columns, len(outputs), classes, class_counts, group_hashes)


def merge_summaries(
    summaries: Sequence[TrainingPartitionSummary], categorical_features: CategoricalFeatures
) -> DatasetSummary:
    schema = join_partitions([summary.columns for summary in summaries], categorical_features)
    labels_by_output = zip(*(summary.classes for summary in summaries), strict=True)
    encoded = [encode_classes(np.concatenate(labels), "y") for labels in labels_by_output]
    class_counts = np.concatenate([summary.class_counts for summary in summaries])
    if encoded:
        _, first_output_codes = encoded[0]
        class_counts = np.bincount(first_output_codes, class_counts).astype(np.int64)
    return DatasetSummary(
        schema=schema,
        n_outputs=summaries[0].n_outputs,
        classes=[labels for labels, _ in encoded],
        class_counts=class_counts,
        group_hashes=np.unique(np.concatenate([summary.group_hashes for summary in summaries])),
    )


def shuffle_partition(
    plan: ShufflePlan, partition_index: int, X: TableLike, y: VectorLike, sample_weight: VectorLike, groups: VectorLike
) -> list[ShardChunk]:
    """Return one partition's rows for each shard."""
    table = read_query_table(X, plan.dataset.schema, model_name=plan.model_name)
    records = _convert_to_records(table)
    read_output = read_label_vector if plan.dataset.classes else read_finite_vector
    with annotate_errors(f"partition {partition_index}"):
        targets = np.column_stack([read_output(column, name) for column, name in split_outputs(as_array(y, "y"))])
        weights = None if sample_weight is None else read_sample_weight(sample_weight, table.n_rows)
    if groups is None:
        group_hashes = None
        shards = _assign_rows(plan, partition_index, targets)
    else:
        group_hashes = _hash_groups(groups)
        shards = _assign_groups(plan, group_hashes)

    order = shards.astype(np.min_scalar_type(plan.n_shards)).argsort(kind="stable")  # small integers get a radix sort
    boundaries = np.bincount(shards, minlength=plan.n_shards).cumsum()[:-1]
    return [
        ShardChunk(
            records=records.take(rows),
            y=targets[rows],
            sample_weight=None if weights is None else weights[rows],
            group_hashes=None if group_hashes is None else group_hashes[rows],
        )
        for rows in np.split(order, boundaries)
    ]


def _assign_rows(plan: ShufflePlan, partition_index: int, targets: Array) -> IntArray:
    """Return each row's shard: round-robin in random order, stratified by the class of the first output."""
    n_rows = len(targets)
    order = np.random.default_rng((plan.seed, partition_index)).permutation(n_rows)
    if plan.dataset.classes:
        _, class_codes = encode_labels(targets[order, 0], "y")
        order = order[class_codes.argsort(kind="stable")]
    first_shard = plan.seed % plan.n_shards + partition_index
    shards = np.empty(n_rows, np.intp)
    shards[order] = (np.arange(n_rows) + first_shard) % plan.n_shards
    return shards


def _assign_groups(plan: ShufflePlan, group_hashes: GroupHashes) -> IntArray:
    """Return each row's shard, which depends only on its group."""
    keys = plan.dataset.group_hashes.searchsorted(group_hashes) if plan.assigns_groups_by_rank else group_hashes
    return (keys % plan.n_shards).astype(np.intp)


def _hash_groups(groups: VectorLike) -> GroupHashes:
    """Return a hash of each row's group label that is the same on every worker, and the same for 1 and 1.0."""
    labels, codes = encode_labels(read_label_vector(groups, "groups"), "groups")
    texts = (repr(canonicalize_label(label)).removesuffix(".0") for label in labels)
    digests = b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.asarray(np.frombuffer(digests, "<u8")[codes])


def _convert_to_records(table: Table) -> Array:
    """64-bit columns become float64. Otherwise the key encoding of large integers could differ between shards."""
    columns = []
    for index, column in enumerate(get_columns(table.features)):
        converted = as_float64(column) if column.itemsize == 8 else column
        is_rounded = column.dtype.kind in "ium" and (np.abs(converted) > _MAX_EXACT_INTEGER).any()
        if is_rounded and len(np.unique(column)) > len(np.unique(converted)):
            raise ValueError(
                f"Column {table.schema.format_column(index)} of X has distinct integers that are equal as 64-bit "
                "floats, which Dask partitions are read as. Subtract an offset, or cast the column to floats."
            )
        columns.append(converted)
    return np.asarray(np.rec.fromarrays(columns))
