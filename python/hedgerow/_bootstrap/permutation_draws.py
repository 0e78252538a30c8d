"""Permutations in the form of draws, so that the bootstrap's driver can evaluate them. Replicate 0 is the data."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from hedgerow import _core
from hedgerow._bootstrap.problem import ResamplingProblem, is_native
from hedgerow._data.arrays import as_array
from hedgerow._data.classes import encode_labels
from hedgerow._resampling.draws import Draws, SyntheticDraws, create_full_sample_draws
from hedgerow._resampling.layouts import Layout, create_cluster_layouts, create_stratified_layout
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.statistic import Statistic
from hedgerow._utils.types import FloatArray, IntArray, TableLike
from hedgerow.stats._contrasts import Difference

_MAX_EXACT_PERMUTATIONS = 10**9
_MAX_BINOMIAL_ORDER = 64  # comb(n, 64) already exceeds the limit above, and higher orders are slow to compute


class Permutations(NamedTuple):
    samples: list[Sample]
    draws: list[Draws]  # of each sample
    is_exact: bool


def permute_sample_labels(problem: ResamplingProblem, seed: int, max_permutations: float) -> Permutations:
    """Each sample draws from the pool of all rows. The sources share a seed, so their draws partition the pool."""
    components = problem.samples
    if len(components) == 1:  # a sign flip exchanges a row with its negation
        sample = components[0]
        values = np.column_stack(sample.columns)
        components = [sample.replace_data(sample.wrap_values(sign * values)) for sign in (1, -1)]
    sizes = [len(component) for component in components]
    row_labels = np.repeat(np.arange(len(components)), sizes)
    pool = _pool_samples(components, is_numeric=is_native(problem.statistic))
    if problem.paired:
        pool.labels = {"strata": np.tile(np.arange(sizes[0]), len(components))}
    layout = create_cluster_layouts([pool])[0][0] if "groups" in pool.labels else create_stratified_layout(pool)
    unit_labels = np.empty(layout.n_units, np.intp)
    unit_labels[slice(None) if layout.unit_indices is None else layout.unit_indices] = row_labels
    n_replicates, is_exact = _count_permutations(layout, unit_labels, max_permutations)

    samples = []
    draws = []
    for label, sample in enumerate(problem.samples):
        pooled_sample = pool.replace_data(pool.data)
        pooled_sample.name = sample.name
        pooled_sample.member_rows = np.flatnonzero(row_labels == label)
        samples.append(pooled_sample)
        source = _core.make_permutation_source(seed, layout.stratum_ends, unit_labels, label, is_exact)
        resample_size = None if layout.has_clusters else sizes[label]
        draws.append(Draws(source, layout, resample_size, n_replicates=n_replicates))
    return Permutations(samples, draws, is_exact)


def permute_pairings(problem: ResamplingProblem, seed: int, max_permutations: float) -> Permutations:
    """Permute the second column, or the second sample, against the first."""
    samples = problem.samples
    layout = create_stratified_layout(samples[0])
    row_labels = np.arange(layout.n_rows)
    n_replicates, is_exact = _count_permutations(layout, row_labels, max_permutations)
    source = _core.make_permutation_source(seed, layout.stratum_ends, row_labels, None, is_exact)
    permuted = Draws(source, layout, layout.n_rows, n_replicates=n_replicates)
    statistic = problem.statistic
    if isinstance(statistic, Statistic):
        if len(samples) > 1 or isinstance(statistic, Difference) or statistic.n_columns != 2:
            raise ValueError(f"{statistic!r} does not depend on how rows are paired.")
        return Permutations(samples, [_permute_second_column(samples[0], permuted)], is_exact)
    if len(samples) > 2:
        raise ValueError(f"permutation_type='pairings' takes one or two samples, and data holds {len(samples)}.")
    if len(samples) == 1:
        return Permutations(samples, [permuted], is_exact)
    return Permutations(samples, [*create_full_sample_draws([permuted]), permuted], is_exact)


def _permute_second_column(sample: Sample, permuted: Draws) -> SyntheticDraws:
    first_column, second_column = sample.columns

    def generate_values(first_replicate: int, n_replicates: int, n_threads: int) -> FloatArray:
        batch = permuted.replace_fields(first_replicate=first_replicate, n_replicates=n_replicates, n_threads=n_threads)
        values = np.empty((2, n_replicates, len(sample)))
        values[0] = first_column
        values[1] = second_column[permuted.layout.get_rows(np.asarray(batch.draw_units()))]
        return values

    return SyntheticDraws(
        source=permuted.source,
        layout=permuted.layout,
        resample_size=len(sample),
        n_replicates=permuted.n_replicates,
        generator=generate_values,
        columns=slice(2),
    )


def _count_permutations(layout: Layout, unit_labels: IntArray, max_permutations: float) -> tuple[int, bool]:
    """Return the number of replicates, including the data, and whether they are all of the distinct permutations."""
    limit = min(max_permutations, _MAX_EXACT_PERMUTATIONS)
    n_permutations = 1  # a product of one multinomial coefficient per stratum
    for end, stratum_size in zip(layout.stratum_ends, layout.stratum_sizes.tolist(), strict=True):
        stratum_labels = unit_labels[end - stratum_size : end]
        n_remaining = stratum_size
        for label_count in np.bincount(stratum_labels - stratum_labels[0]).tolist():
            n_permutations *= math.comb(n_remaining, min(label_count, n_remaining - label_count, _MAX_BINOMIAL_ORDER))
            n_remaining -= label_count
            if n_permutations > limit:
                if max_permutations == math.inf:
                    raise ValueError("There are over a billion permutations. Set n_resamples to a finite number.")
                return int(max_permutations) + 1, False
    return n_permutations, True


def _pool_samples(samples: Sequence[Sample], is_numeric: bool) -> Sample:
    pool = samples[0].replace_data(_concatenate_data(samples, is_numeric))
    pool.labels = {role: np.concatenate([sample.labels[role] for sample in samples]) for role in pool.labels}
    pool.label_columns = {}
    if "groups" in pool.labels:
        # Clusters are renumbered so that each sample's are consecutive.
        codes_by_sample = []
        n_clusters = 0
        for sample in samples:
            cluster_labels, codes = encode_labels(sample.labels["groups"], "groups")
            codes_by_sample.append(n_clusters + codes)
            n_clusters += len(cluster_labels)
        distinct_labels, _ = encode_labels(pool.labels["groups"], "groups")
        if len(distinct_labels) < n_clusters:
            raise ValueError(
                "A cluster lies in two samples, so it cannot be permuted as a unit. Use distinct labels in groups."
            )
        pool.labels["groups"] = np.concatenate(codes_by_sample)
    return pool


def _concatenate_data(samples: Sequence[Sample], is_numeric: bool) -> TableLike:
    """Stack the rows: as floats if `is_numeric`, and otherwise in the samples' type where they share one."""
    if is_numeric:
        row_shape, _ = samples[0].get_output_shape_and_names(1)
        return np.concatenate([np.column_stack(sample.columns).reshape(len(sample), *row_shape) for sample in samples])
    tables = [sample.data for sample in samples]
    if all(hasattr(table, "iloc") for table in tables):
        pandas = nw.get_native_namespace(nw.from_native(tables[0], allow_series=True))
        return pandas.concat(tables, ignore_index=True)
    if all(sample.column_names for sample in samples):
        return _concatenate_frames([nw.from_native(table, eager_only=True) for table in tables]).to_native()
    if len({type(table) for table in tables}) == 1 and not samples[0].is_array:
        frames = [nw.from_native(table, series_only=True).alias("values").to_frame() for table in tables]
        return _concatenate_frames(frames)["values"].to_native()
    return np.concatenate([as_array(sample.data, sample.name) for sample in samples])


def _concatenate_frames(frames: list[nw.DataFrame[Any]]) -> nw.DataFrame[Any]:
    """A column whose dtype differs between the frames becomes Float64 if it is numeric, and otherwise String."""
    names = frames[0].columns
    schema = frames[0].schema
    if any(set(frame.columns) != set(names) for frame in frames):
        raise ValueError(f"The samples must have the same columns; got {[frame.columns for frame in frames]}.")
    mixed_names = [name for name in names if any(frame.schema[name] != schema[name] for frame in frames)]
    casts = [nw.col(name).cast(nw.Float64 if schema[name].is_numeric() else nw.String) for name in mixed_names]
    return nw.concat([frame.select(names).with_columns(casts) for frame in frames])
