"""Fitting a forest on a cluster."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from hedgerow import _core
from hedgerow._forest.base import BaseForest, fit_estimator
from hedgerow._forest.builder import ForestBuilder, ForestState, concatenate_forests
from hedgerow._utils.progress import ProgressCallback
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import Array, TableLike, VectorLike
from hedgerow.distributed._cluster import (
    Client,
    create_constant,
    gather_results,
    get_worker,
    is_dask_collection,
    use_client,
)
from hedgerow.distributed._shards import fit_on_shards


class _TreeBatch(NamedTuple):
    worker: str | None  # an address, or None if the cluster has no worker yet
    first_tree: int
    end_tree: int


def fit[Forest: BaseForest](
    forest: Forest,
    X: TableLike,
    y: VectorLike,
    sample_weight: VectorLike = None,
    groups: VectorLike = None,
    *,
    client: Client | None = None,
) -> Forest:
    """Fit a random forest or extra trees on the workers of a cluster.

    A table in memory is sent to every worker, and gives exactly the forest that `forest.fit` would. A Dask array or
    frame is never gathered on one machine: its rows are shuffled into as many shards as it has partitions, and each
    tree is fitted on one shard. That forest has no out-of-bag results, intervals or Shapley values.

    Parameters
    ----------
    forest : RandomForestRegressor, RandomForestClassifier, ExtraTreesRegressor or ExtraTreesClassifier
        The estimator, which is fitted in place. With a Dask X, it cannot have `warm_start`, `oob_score`, oblique splits
        or leaf models.
    X : array-like, data frame, sparse matrix, Dask array or Dask frame of shape (n_rows, n_columns)
        The features.
    y : array-like, Dask collection, str or list of str
        The targets. If X is a Dask frame, this may name its columns, which are then excluded from the features.
    sample_weight : array-like, Dask collection or str, default=None
        The weights, as in `forest.fit`, or the name of a column of a Dask frame X.
    groups : array-like, Dask collection or str, default=None
        The group labels, as in `forest.fit`, or the name of a column of a Dask frame X. A group stays in one shard.
    client : dask.distributed.Client, default=None
        The cluster's client. None uses the current one.

    Returns
    -------
    estimator
        `forest`, fitted.

    Examples
    --------
    >>> import hedgerow as hr
    >>> from dask.distributed import Client
    >>> forest = hr.RandomForestRegressor(bootstrap=False)
    >>> with Client(processes=False, dashboard_address="127.0.0.1:0") as client:  # doctest: +SKIP
    ...     hr.distributed.fit(forest, [[0], [1]], [10, 20], client=client).predict([[1]])
    array([20.])
    """
    if not isinstance(forest, BaseForest):
        raise TypeError(f"forest must be one of hedgerow's random forests or extra trees; got {forest!r}.")
    with use_client(client) as client:
        if is_dask_collection(X):
            fit_on_shards(client, forest, X, y=y, sample_weight=sample_weight, groups=groups)
            return forest
        if any(isinstance(argument, str) for argument in (y, sample_weight, groups)):
            raise TypeError(
                "y, sample_weight and groups can be column names only if X is a Dask frame. For a table in memory, "
                "pass their values."
            )
        fit_estimator(
            forest,
            X,
            _materialize_collection(client, y),
            sample_weight=_materialize_collection(client, sample_weight),
            groups=_materialize_collection(client, groups),
            build_trees=functools.partial(_build_trees_on_workers, client, forest.n_jobs),
        )
        return forest


def _materialize_collection(client: Client, data: VectorLike) -> VectorLike:
    return client.compute(data).result() if is_dask_collection(data) else data


def _build_trees_on_workers(
    client: Client,
    n_jobs: int | None,
    builder: ForestBuilder,
    initial_forest: _core.Forest | None,
    n_trees: int,
    _n_local_threads: int,
    report_progress: ProgressCallback,
) -> _core.Forest:
    """The distributed equivalent of `ForestBuilder.build_trees`."""
    batches = _assign_batches(client, initial_forest.n_trees if initial_forest else 0, n_trees)
    initial_states = [initial_forest.get_state()] if initial_forest else []
    # In a warm start, the new trees must encode the columns as the existing ones do.
    key_encodings = initial_states[0]["codings"] if initial_states else None
    inputs = client.compute(create_constant((builder, key_encodings)))
    futures = [
        client.submit(
            _build_batch,
            inputs,
            batch.first_tree,
            batch.end_tree,
            n_jobs,
            pure=False,
            workers=batch.worker,
            allow_other_workers=batch.worker is not None,
        )
        for batch in batches
    ]
    n_completed_trees = 0

    def report_batch(index: int) -> None:
        nonlocal n_completed_trees
        n_completed_trees += batches[index].end_tree - batches[index].first_tree
        if report_progress:
            report_progress(n_completed_trees)

    return concatenate_forests(initial_states + gather_results(client, futures, report_batch))


def _assign_batches(client: Client, first_tree: int, end_tree: int) -> list[_TreeBatch]:
    """Give each worker one batch, in proportion to its threads. More batches would each rank the table again."""
    thread_counts = client.nthreads() or {None: 1}
    cumulative_fractions = np.cumsum([0, *thread_counts.values()]) / sum(thread_counts.values())
    boundaries = first_tree + np.rint(cumulative_fractions * (end_tree - first_tree)).astype(int)
    ranges = itertools.pairwise(boundaries.tolist())
    return [
        _TreeBatch(worker, start, end)
        for worker, (start, end) in zip(thread_counts, ranges, strict=True)
        if start < end
    ]


def _build_batch(
    inputs: tuple[ForestBuilder, Array | None], first_tree: int, end_tree: int, n_jobs: int | None
) -> ForestState:
    builder, key_encodings = inputs
    n_threads = get_worker().state.nthreads if n_jobs is None else resolve_thread_count(n_jobs)
    return builder.build_batch(first_tree, end_tree, n_threads, key_encodings)
