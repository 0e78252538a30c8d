"""A range of one sample's resamples, available as unit indices, weights or synthetic values."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hedgerow import _core
from hedgerow._resampling.layouts import Layout
from hedgerow._utils.types import FloatArray, IntArray

# (first_replicate, n_replicates, n_threads): the last arguments of the core's resampling functions.
type RangeArguments = tuple[int, int, int]
# Maps RangeArguments to values of shape (n_columns, n_replicates, n_rows).
type ValueGenerator = Callable[[int, int, int], FloatArray]

_MAX_CONCURRENT_WEIGHTS = 2**25  # heuristic: 128 MB of float32 weights over all threads
_VALUES_PER_BATCH = 2**19  # heuristic: 4 MB per column


@dataclass(frozen=True, eq=False)
class Draws:
    """Replicates of one sample. Samples whose draws have the same `source` object are resampled jointly."""

    source: _core.ResampleSource
    layout: Layout
    resample_size: int | None  # the number of rows in every resample, if it is constant
    # Whether these are n i.i.d. draws of n rows that nothing else shares. A statistic may then replace them by any
    # method that gives its replicates the same distribution.
    is_iid: bool = False
    first_replicate: int = 0
    n_replicates: int = 1
    n_threads: int = 1

    def replace_fields(self, **changes: object) -> Self:
        """Return a modified copy, as `dataclasses.replace` does but several times faster."""
        clone = object.__new__(type(self))
        vars(clone).update(vars(self), **changes)
        return clone

    def select_range(self, first_replicate: int, n_replicates: int) -> Self:
        return self.replace_fields(first_replicate=first_replicate, n_replicates=n_replicates)

    @property
    def range_arguments(self) -> RangeArguments:
        return self.first_replicate, self.n_replicates, self.n_threads

    @property
    def weighted_range_arguments(self) -> RangeArguments:
        """As `range_arguments`, with few enough threads that each can store a weight per row."""
        max_threads = max(2, _MAX_CONCURRENT_WEIGHTS // self.layout.n_rows)
        return self.first_replicate, self.n_replicates, min(self.n_threads, max_threads)

    def draw_units(self) -> IntArray | list[IntArray]:
        """Return each resample's unit indices: as the rows of a matrix, or as a list if their lengths differ."""
        units, lengths = self.source.draw_units(*self.range_arguments)
        if np.ptp(lengths) == 0:
            return units.reshape(self.n_replicates, -1)
        return np.split(units, lengths.cumsum()[:-1])

    def draw_weights(self) -> FloatArray:
        """Return the rows' weights, of shape (n_replicates, n_rows)."""
        weights = self.source.draw_weights(*self.range_arguments).astype(np.float64)
        return weights if self.layout.unit_indices is None else weights[:, self.layout.unit_indices]


class FullSampleDraws(Draws):
    """The unchanged sample, as one replicate that broadcasts against any range of another sample's replicates."""

    def select_range(self, first_replicate: int, n_replicates: int) -> Self:
        return self


class LeaveOneOutDraws(Draws):
    """Replicate i omits unit i. Only statistics with a closed form receive these, so `source` is not drawn from."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SyntheticDraws(Draws):
    """Resamples of generated values. `source` only identifies the samples that are generated jointly."""

    generator: ValueGenerator  # of the columns of all those samples
    columns: slice  # those of this sample

    def draw_values(self) -> FloatArray:
        """Return this sample's values, of shape (n_columns, n_replicates, n_rows)."""
        return self.generator(*self.range_arguments)[self.columns]


def group_by_source(draws: Sequence[Draws]) -> list[list[int]]:
    """Return the indices of the samples in each group that is resampled jointly."""
    groups: dict[int, list[int]] = {}
    for sample_index, sample_draws in enumerate(draws):
        groups.setdefault(id(sample_draws.source), []).append(sample_index)
    return list(groups.values())


def create_full_sample_source(stratum_ends: Sequence[int] | IntArray) -> _core.ResampleSource:
    """Return a source whose every replicate has each unit once."""
    return _core.make_jackknife_source(stratum_ends, [])


def create_full_sample_draws(draws: Sequence[Draws]) -> list[Draws]:
    """Return the unchanged sample in place of each sample's draws. Samples that shared a source still share one."""
    sources = {
        id(sample_draws.source): create_full_sample_source(sample_draws.layout.stratum_ends) for sample_draws in draws
    }
    return [
        FullSampleDraws(sources[id(sample_draws.source)], sample_draws.layout, sample_draws.layout.n_rows)
        for sample_draws in draws
    ]


def compute_batch_size(draws: Sequence[Draws]) -> int:
    """Return the number of resamples to materialize at once. Synthetic values may depend on it."""
    n_rows = sum(sample_draws.resample_size or sample_draws.layout.n_rows for sample_draws in draws)
    return max(_VALUES_PER_BATCH // n_rows, 1)


def get_varying_draws(draws: Sequence[Draws]) -> Draws:
    """Return the first draws that are not `FullSampleDraws`, if there are any. They define the range of replicates."""
    for sample_draws in draws:
        if not isinstance(sample_draws, FullSampleDraws):
            return sample_draws
    return draws[0]


def iter_batches(draws: Sequence[Draws], batch_size: int) -> Iterator[list[Draws]]:
    """Yield the samples' draws for consecutive ranges of at most `batch_size` replicates."""
    varying_draws = get_varying_draws(draws)
    end = varying_draws.first_replicate + varying_draws.n_replicates
    for start in range(varying_draws.first_replicate, end, batch_size):
        n_replicates = min(batch_size, end - start)
        yield [sample_draws.select_range(start, n_replicates) for sample_draws in draws]


def derive_seed(seed: int, index: int) -> int:
    """Return the seed of the `index`-th of several independent random streams. Index 0 gives `seed` itself."""
    if index == 0:
        return seed
    sequence = np.random.SeedSequence(seed, spawn_key=(index,))
    return int(sequence.generate_state(1, np.uint64)[0])
