"""Jackknife values, and the BCa acceleration that follows from them."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hedgerow import _core
from hedgerow._resampling.draws import Draws, LeaveOneOutDraws, create_full_sample_draws, group_by_source, iter_batches
from hedgerow._resampling.layouts import Layout
from hedgerow._resampling.statistic import BoundStatistic
from hedgerow._utils.types import FloatArray, IntArray

# From twice this many units, a statistic with no closed form omits random groups of units. Otherwise BCa costs O(n^2).
_TARGET_GROUP_COUNT = 1000
# Heuristic batch sizes, which limit both memory and the overhead per batch.
_VALUES_PER_BATCH = 2**16
_TARGET_BATCH_COUNT = 64
_MIN_BATCH_SIZE = 256
_RELATIVE_VARIANCE_TOLERANCE = 1e-12  # a smaller centered sum of squares is rounding error
_MIN_SUM_OF_SQUARES = 1e-200  # its 1.5th power is still positive, so constant values give 0 and not 0 / 0


class JackknifeBatch(NamedTuple):
    values: FloatArray  # (n_outputs, batch size)
    strata: IntArray  # of each omitted unit, numbered across all samples


def iter_jackknife_batches(
    statistic: BoundStatistic, draws: Sequence[Draws], *, allows_grouping: bool
) -> Iterator[JackknifeBatch]:
    """Omit each unit, or each block of a series, from each sample or set of samples that is resampled independently."""
    n_outputs = statistic.estimate.size
    first_stratum = 0
    for sample_indices in group_by_source(draws):
        first_sample = sample_indices[0]
        layout = draws[first_sample].layout
        jackknife_draws, first_units = _create_jackknife_draws(statistic, draws, sample_indices, allows_grouping)
        n_values = jackknife_draws[first_sample].n_replicates
        batch_size = max(max(_VALUES_PER_BATCH, n_values // _TARGET_BATCH_COUNT) // n_outputs, _MIN_BATCH_SIZE)
        for batch in iter_batches(jackknife_draws, batch_size):
            indices = np.arange(batch[first_sample].n_replicates) + batch[first_sample].first_replicate
            units = indices if first_units is None else first_units[indices]
            strata = np.searchsorted(layout.stratum_ends, units, side="right")
            yield JackknifeBatch(statistic.compute_replicates(batch).reshape(n_outputs, -1), first_stratum + strata)
        first_stratum += len(layout.stratum_ends)


def compute_accelerations(statistic: BoundStatistic, draws: Sequence[Draws], scales: FloatArray) -> FloatArray:
    """Return each output's acceleration: sum(u^3) / (6 sum(u^2)^1.5) of its influence values u, or 0 if all are 0.

    `scales` are of the order of the standard errors, and keep the powers finite.
    """
    moments = statistic.compute_skewness_kurtosis() if draws[0].is_iid else None
    if moments:
        skewness, _ = moments
        return np.array([skewness / (6 * math.sqrt(draws[0].layout.n_rows))])
    counts, sums, sums_of_squares, sums_of_cubes = _sum_jackknife_powers(statistic, draws, scales)
    inverse_counts = 1 / np.maximum(counts, 1)
    means = sums * inverse_counts
    centered_squares = sums_of_squares - means * sums
    centered_cubes = sums_of_cubes - means * (sums_of_squares + 2 * centered_squares)
    # In a stratum of n units, an influence value over n is (n - 1) / n times (mean - jackknife value).
    factors = 1 - inverse_counts
    is_varying = centered_squares > _RELATIVE_VARIANCE_TOLERANCE * sums_of_squares
    weights = is_varying * factors * factors
    total_squares = (weights * centered_squares).sum(axis=1)
    total_cubes = (weights * factors * centered_cubes).sum(axis=1)
    return np.asarray(total_cubes / (-6 * (total_squares + _MIN_SUM_OF_SQUARES) ** 1.5))


def _create_jackknife_draws(
    statistic: BoundStatistic, draws: Sequence[Draws], sample_indices: list[int], allows_grouping: bool
) -> tuple[list[Draws], IntArray | None]:
    """Return draws that omit units from `sample_indices` alone, and each group's first unit unless in closed form."""
    layout = draws[sample_indices[0]].layout
    jackknife_draws = create_full_sample_draws(draws)
    draws_type: type[Draws]
    if statistic.supports_leave_one_out(draws) and layout.block_length == 1:
        draws_type = LeaveOneOutDraws
        source = jackknife_draws[sample_indices[0]].source
        first_units = None
        n_values = layout.n_units
    else:
        draws_type = Draws
        group_indices, first_units = _assign_groups(layout, allows_grouping)
        source = _core.make_jackknife_source(layout.stratum_ends, group_indices)
        n_values = len(first_units)
    for index in sample_indices:
        jackknife_draws[index] = draws_type(
            source=source,
            layout=draws[index].layout,
            resample_size=None,
            is_iid=draws[index].is_iid and first_units is None,
            n_replicates=n_values,
            n_threads=draws[sample_indices[0]].n_threads,
        )
    return jackknife_draws, first_units


def _assign_groups(layout: Layout, allows_grouping: bool) -> tuple[IntArray, IntArray]:
    """Return each unit's group, and each group's first unit. Groups have one size, so a remainder is never omitted."""
    group_size = max(min(round(layout.block_length), layout.n_units // 2), 1)
    if allows_grouping:
        group_size = max(group_size, layout.n_units // _TARGET_GROUP_COUNT)
    group_indices = np.arange(layout.n_units, dtype=np.uint32) // np.uint32(group_size)
    if group_size > 1 and layout.block_length == 1:
        # Groups are random within each stratum, because consecutive units of sorted data would bias the skewness.
        rng = np.random.default_rng(0)
        for end, size in zip(layout.stratum_ends, layout.stratum_sizes, strict=True):
            rng.shuffle(group_indices[end - size : end])
    return group_indices, np.arange(layout.n_units // group_size) * group_size


def _sum_jackknife_powers(statistic: BoundStatistic, draws: Sequence[Draws], scales: FloatArray) -> FloatArray:
    """Return (4, n_outputs, n_strata): sums of powers 0 to 3 of the finite values, shifted and scaled."""
    n_strata = sum(len(draws[sample_indices[0]].layout.stratum_ends) for sample_indices in group_by_source(draws))
    scales = np.where((scales > 0) & (scales < math.inf), scales, 1)[:, None]
    half_estimates = statistic.estimate.reshape(-1, 1) / 2  # a difference of halves cannot overflow
    power_sums = np.zeros((4, len(scales), n_strata))
    for values, strata in iter_jackknife_batches(statistic, draws, allows_grouping=True):
        is_finite = np.isfinite(values)
        powers = np.empty((4, *values.shape))
        powers[0] = is_finite
        powers[1] = np.where(is_finite, (values / 2 - half_estimates) / scales, 0)
        np.square(powers[1], out=powers[2])
        np.multiply(powers[1], powers[2], out=powers[3])
        stratum_starts = [0] if strata[0] == strata[-1] else np.flatnonzero(np.diff(strata, prepend=-1))
        power_sums[..., strata[stratum_starts]] += np.add.reduceat(powers, stratum_starts, axis=2)
    return power_sums
