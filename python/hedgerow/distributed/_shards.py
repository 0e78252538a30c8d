"""Fitting a forest on a Dask collection that is never gathered on one machine.

The partitions are summarized, their rows are shuffled into shards, and each shard fits a range of the trees.
"""

import itertools
from typing import NamedTuple

import numpy as np
from sklearn.base import is_classifier

from hedgerow._data import Table
from hedgerow._forest.base import BaseForest, create_parameters, set_fitted_forest
from hedgerow._forest.builder import FitResult, ForestBuilder, ForestState, concatenate_forests
from hedgerow._forest.fitted import FittedForest
from hedgerow._forest.parameters import ForestParameters
from hedgerow._forest.targets import (
    ClassWeight,
    Targets,
    create_class_attributes,
    read_classification_targets,
    read_regression_targets,
)
from hedgerow._utils.progress import open_progress_bar
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import Array, TableLike, VectorLike
from hedgerow._utils.warnings import warn
from hedgerow.distributed._cluster import Client, Delayed, annotate_errors, compute_tasks, create_constant, create_task
from hedgerow.distributed._partitions import align_partitions
from hedgerow.distributed._shuffle import (
    DatasetSummary,
    ShardChunk,
    ShufflePlan,
    SummaryOptions,
    merge_summaries,
    shuffle_partition,
    summarize_training_partition,
)

# Heuristic: with this many groups for each shard, assigning groups by hash is unlikely to leave a shard empty.
_MIN_GROUPS_PER_HASHED_SHARD = 64
# Sampling by group needs two groups.
_MIN_GROUPS_PER_SHARD = 2

# By partition index, the tasks for X, y, sample_weight and groups. Empty partitions are omitted.
type TrainingPartitions = dict[int, tuple[Delayed | None, ...]]


class _ShardOptions(NamedTuple):
    parameters: ForestParameters
    criterion: str
    class_weight: ClassWeight
    n_jobs: int | None  # resolved on the worker


def fit_on_shards(
    client: Client, forest: BaseForest, X: TableLike, *, y: VectorLike, sample_weight: VectorLike, groups: VectorLike
) -> None:
    _check_shard_support(forest)
    parameters = create_parameters(forest)
    n_trees = parameters.check_tree_count()
    partitions = _split_training_data(client, X, {"y": y, "sample_weight": sample_weight, "groups": groups})
    plan = _plan_shuffle(client, forest, partitions, max_shards=min(len(partitions), n_trees), seed=parameters.seed)

    plan_task = create_constant(plan)
    chunks_by_partition = [
        create_task(shuffle_partition, plan_task, index, *inputs, n_results=plan.n_shards)
        for index, inputs in partitions.items()
    ]
    chunks_by_shard = zip(*chunks_by_partition, strict=True)
    options = _ShardOptions(parameters, forest.criterion, getattr(forest, "class_weight", None), forest.n_jobs)
    options_task = create_constant(options)
    tree_boundaries = [n_trees * shard // plan.n_shards for shard in range(plan.n_shards + 1)]
    shard_tasks = [
        create_task(_fit_shard, options_task, plan_task, first_tree, end_tree, *chunks)
        for (first_tree, end_tree), chunks in zip(itertools.pairwise(tree_boundaries), chunks_by_shard, strict=True)
    ]
    with open_progress_bar(parameters.check_verbose(), plan.n_shards, "shard") as report_progress:
        completed_counts = itertools.count(1)

        def report_shard(_index: int) -> None:
            if report_progress:
                report_progress(next(completed_counts))

        states = compute_tasks(client, shard_tasks, report_shard)

    dataset = plan.dataset
    n_classes = [len(labels) for labels in dataset.classes]
    fitted = FittedForest.from_trees_only(concatenate_forests(states), dataset.n_outputs, n_classes, parameters.seed)
    set_fitted_forest(
        forest,
        FitResult(fitted),
        dataset.schema,
        target_attributes=create_class_attributes(dataset.classes) if dataset.classes else {},
        output_names=None,
        label_statistics={},
    )


def _check_shard_support(forest: BaseForest) -> None:
    unsupported_options = {
        "warm_start": forest.warm_start,
        "oob_score": forest.oob_score,
        f"split={forest.split!r}": forest.split != "axis",
        f"leaf={forest.leaf!r}": forest.leaf != "constant",
    }
    for option, is_requested in unsupported_options.items():
        if is_requested:
            raise ValueError(
                f"A forest that is fitted on Dask partitions cannot have {option}. Pass a table in memory."
            )


def _split_training_data(client: Client, X: TableLike, row_arguments: dict[str, VectorLike]) -> TrainingPartitions:
    """An argument that names columns of X is replaced by those columns, which are dropped from X."""
    if row_arguments["y"] is None:
        raise ValueError("A forest requires y to be passed, but the target y is None.")
    column_names = list(getattr(X, "columns", ()))
    resolved_arguments = dict(row_arguments)
    dropped_columns: list[str] = []
    for argument, value in row_arguments.items():
        if isinstance(value, str) and value not in column_names:
            raise ValueError(f"{argument} is {value!r}, but X has no column of that name.")
        names = value if isinstance(value, list) else [value]
        if names and all(isinstance(name, str) and name in column_names for name in names):
            resolved_arguments[argument] = X[value]
            dropped_columns += names
    features = X.drop(columns=dropped_columns) if dropped_columns else X
    tasks, row_counts = align_partitions(client, {"X": features} | resolved_arguments)
    if not any(row_counts):
        raise ValueError("X is empty: it has no rows.")
    return {index: inputs for index, inputs in enumerate(tasks) if row_counts[index]}


def _plan_shuffle(
    client: Client, forest: BaseForest, partitions: TrainingPartitions, *, max_shards: int, seed: int
) -> ShufflePlan:
    max_group_hashes = _MIN_GROUPS_PER_HASHED_SHARD * max_shards
    options = create_constant(SummaryOptions(is_classifier(forest), forest.categorical_features, max_group_hashes))
    tasks = [create_task(summarize_training_partition, options, index, *inputs) for index, inputs in partitions.items()]
    dataset = merge_summaries(compute_tasks(client, tasks), forest.categorical_features)

    n_shards = max_shards
    n_groups = len(dataset.group_hashes)
    has_few_groups = 0 < n_groups < max_group_hashes
    if has_few_groups:
        n_shards = min(n_shards, max(n_groups // _MIN_GROUPS_PER_SHARD, 1))
    if dataset.classes and dataset.class_counts.min() < n_shards:
        warn(
            f"A class has only {dataset.class_counts.min()} row(s) for {n_shards} shards, so most trees are fitted "
            "without it. Use fewer partitions."
        )
    return ShufflePlan(
        dataset=dataset,
        n_shards=n_shards,
        assigns_groups_by_rank=has_few_groups,
        seed=seed,
        model_name=type(forest).__name__,
    )


def _fit_shard(
    options: _ShardOptions, plan: ShufflePlan, first_tree: int, end_tree: int, *chunks: ShardChunk
) -> ForestState:
    y = np.concatenate([chunk.y for chunk in chunks])
    if not len(y):
        raise ValueError("X has too few rows or groups for so many partitions. Use fewer, or pass a table in memory.")
    sample_weight = _concatenate_optional([chunk.sample_weight for chunk in chunks])
    groups = _concatenate_optional([chunk.group_hashes for chunk in chunks])
    records = np.concatenate([chunk.records for chunk in chunks])
    columns = tuple(records[name] for name in records.dtype.names or ())
    table = Table(columns, len(y), plan.dataset.schema)
    with annotate_errors("one shard of the shuffled rows"):
        targets = _read_shard_targets(options, plan.dataset, y, sample_weight)
        builder = ForestBuilder.from_parameters(table, targets, options.parameters, groups=groups)
    return builder.build_batch(first_tree, end_tree, resolve_thread_count(options.n_jobs))


def _read_shard_targets(
    options: _ShardOptions, dataset: DatasetSummary, y: Array, sample_weight: Array | None
) -> Targets:
    if dataset.n_outputs == 1:
        y = y[:, 0]
    if not dataset.classes:
        return read_regression_targets(y, len(y), criterion=options.criterion, sample_weight=sample_weight)
    targets, _ = read_classification_targets(
        y,
        len(y),
        criterion=options.criterion,
        sample_weight=sample_weight,
        class_weight=options.class_weight,
        classes=dataset.classes,
    )
    return targets


def _concatenate_optional(arrays: list[Array | None]) -> Array | None:
    """Either all of `arrays` are None, or none is."""
    present = [array for array in arrays if array is not None]
    return np.concatenate(present) if present else None
