"""The Poisson bootstrap over partitions."""

import functools
import itertools
from collections.abc import Mapping
from typing import NamedTuple

from hedgerow._bootstrap.interval_methods import check_method
from hedgerow._bootstrap.intervals import compute_bound_levels
from hedgerow._bootstrap.result import BootstrapResult
from hedgerow._bootstrap.streaming import StreamingBootstrap
from hedgerow._resampling.draws import derive_seed
from hedgerow._resampling.statistic import StatisticLike
from hedgerow._utils.random import create_seed
from hedgerow._utils.types import SeedLike, TableLike
from hedgerow.distributed._cluster import (
    Client,
    Delayed,
    annotate_errors,
    compute_tasks,
    create_constant,
    create_task,
    is_dask_collection,
    use_client,
)
from hedgerow.distributed._partitions import AlignedPartitions, align_partitions
from hedgerow.stats._contrasts import Difference

# The interval methods that need no second pass over the data.
_STREAMING_METHODS = ("auto", "percentile", "basic", "normal", "t", "bc", "wilson")
# The number of streams that one task of the tree reduction merges (heuristic).
_MERGE_FAN_IN = 16


class _StreamOptions(NamedTuple):
    statistic: StatisticLike
    n_resamples: int
    seed: int
    paired: bool | None
    nan_policy: str

    def create_stream(self, first_row: int = 0) -> StreamingBootstrap:
        return StreamingBootstrap(
            self.statistic,
            self.n_resamples,
            self.seed,
            paired=self.paired,
            nan_policy=self.nan_policy,
            first_row=first_row,
        )


def bootstrap(
    data: TableLike,
    statistic: StatisticLike,
    *,
    client: Client | None = None,
    paired: bool | None = None,
    n_resamples: int = 9999,
    confidence_level: float = 0.95,
    method: str = "auto",
    alternative: str = "two-sided",
    nan_policy: str = "raise",
    rng: SeedLike = None,
) -> BootstrapResult:
    """Compute a bootstrap confidence interval from partitioned data, without gathering it.

    A row's Poisson weights depend only on the seed and its index in the full data, so the result is the same for any
    number of workers. If no row has missing values, the replicates equal those of `hedgerow.bootstrap` with
    `scheme=Poisson()`, up to rounding.

    Parameters
    ----------
    data : Dask array, series or frame, or a tuple of them
        The sample or samples. Data in memory is also accepted.
    statistic : str or Statistic
        A statistic that `StreamingBootstrap` supports: a mean, variance, standard deviation, ratio or correlation, or a
        difference of those.
    client : dask.distributed.Client, default=None
        The cluster's client. None uses the current one.
    paired : bool or None, default=None
        Whether the rows of several samples correspond. A difference of two samples of equal length requires it.
    n_resamples : int, default=9999
        The number of resamples.
    confidence_level : float, default=0.95
        The coverage probability of the interval.
    method : {"auto", "percentile", "basic", "normal", "t", "bc", "wilson"}, default="auto"
        The interval method, as in `StreamingBootstrap.result`.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        Whether the interval is two-sided, or has only an upper or a lower bound.
    nan_policy : {"raise", "omit"}, default="raise"
        Whether a row with a missing value raises an error or is omitted.
    rng : int, numpy.random.Generator or None, default=None
        The source of randomness.

    Returns
    -------
    BootstrapResult
        The estimate, its standard error and its confidence interval.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import dask.array as da
    >>> from dask.distributed import Client
    >>> with Client(processes=False, dashboard_address="127.0.0.1:0") as client:  # doctest: +SKIP
    ...     result = hr.distributed.bootstrap(da.arange(1000, chunks=250), "mean", rng=0, client=client)
    ...     print(round(result.estimate, 1))
    499.5
    """
    samples = _name_samples(data)
    seed = create_seed("rng", rng)
    statistic = StreamingBootstrap(statistic, n_resamples, seed, nan_policy=nan_policy)._statistic
    # Validate the interval's arguments before any work is sent to the cluster.
    check_method(method, _STREAMING_METHODS)
    compute_bound_levels(confidence_level, alternative, n_resamples)
    options = _StreamOptions(statistic, n_resamples, seed, paired, nan_policy)
    with use_client(client) as client:
        if isinstance(statistic, Difference) and len(samples) == 2 and not paired:
            stream = _compute_unpaired_difference(client, samples, statistic, options)
        else:
            (stream,) = compute_tasks(client, [_create_reduction(align_partitions(client, samples), options)])
    return stream.result(confidence_level, method, alternative)


def _name_samples(data: TableLike) -> dict[str, TableLike]:
    """Return the samples, keyed by their names for error messages."""
    is_list_of_collections = isinstance(data, list) and len(data) > 0 and is_dask_collection(data[0])
    if isinstance(data, tuple) or is_list_of_collections:
        return {f"data[{index}]": sample for index, sample in enumerate(data)}
    return {"data": data}


def _compute_unpaired_difference(
    client: Client, samples: Mapping[str, TableLike], difference: Difference, options: _StreamOptions
) -> StreamingBootstrap:
    """Resample two samples independently, each with its own partitions and seed."""
    first, second = (align_partitions(client, {name: sample}) for name, sample in samples.items())
    if options.paired is None and sum(first.row_counts) == sum(second.row_counts):
        raise ValueError("The samples have equal lengths, so pass paired=True or paired=False.")
    tasks = []
    for index, partitions in enumerate((first, second)):
        sample_options = options._replace(
            statistic=difference.inner, seed=derive_seed(options.seed, index), paired=None
        )
        tasks.append(_create_reduction(partitions, sample_options))
    streams: list[StreamingBootstrap] = compute_tasks(client, tasks)
    return streams[0]._contrast_with(streams[1], is_relative=difference.is_relative)


def _create_reduction(partitions: AlignedPartitions, options: _StreamOptions) -> Delayed:
    """Return a task for the stream of all partitions. The merge order is fixed, so rounding is deterministic."""
    n_rows = sum(partitions.row_counts)
    if n_rows < 2:
        raise ValueError(f"A sample has {n_rows} rows, and resampling needs at least 2.")
    options_task = create_constant(options)
    first_rows = itertools.accumulate(partitions.row_counts[:-1], initial=0)
    streams = [
        create_task(_resample_partition, options_task, first_row, *samples)
        for first_row, samples in zip(first_rows, partitions.tasks, strict=True)
    ]
    while len(streams) > 1:
        batches = itertools.batched(streams, _MERGE_FAN_IN, strict=False)
        streams = [create_task(_merge_streams, options_task, *batch) for batch in batches]
    return streams[0]


def _resample_partition(options: _StreamOptions, first_row: int, *samples: TableLike) -> StreamingBootstrap:
    stream = options.create_stream(first_row)
    if not any(len(sample) for sample in samples):
        return stream
    with annotate_errors(f"the partition that starts at row {first_row:,}"):
        return stream.update(samples if len(samples) > 1 else samples[0])


def _merge_streams(options: _StreamOptions, *streams: StreamingBootstrap) -> StreamingBootstrap:
    """Merge into a new stream, because a task that is retried needs its inputs unmodified."""
    return functools.reduce(StreamingBootstrap.merge, streams, options.create_stream())
