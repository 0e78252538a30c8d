"""The Poisson bootstrap over data that arrive in chunks."""

import itertools
from typing import Self

import numpy as np

from hedgerow import _core
from hedgerow._bootstrap.distribution import BootstrapDistribution
from hedgerow._bootstrap.inference import BootstrapInference
from hedgerow._bootstrap.interval_methods import check_method
from hedgerow._bootstrap.intervals import compute_bound_levels
from hedgerow._bootstrap.method_selection import MethodSelector
from hedgerow._bootstrap.options import check_resample_count
from hedgerow._bootstrap.problem import ResamplingProblem
from hedgerow._bootstrap.result import BootstrapResult
from hedgerow._bootstrap.stream_totals import StreamRowRange, StreamTotals, merge_row_ranges
from hedgerow._resampling.draws import Draws, derive_seed
from hedgerow._resampling.layouts import Layout
from hedgerow._resampling.statistic import StatisticLike
from hedgerow._serialization.pickling import Picklable
from hedgerow._utils.random import create_seed
from hedgerow._utils.resources import check_memory, resolve_thread_count
from hedgerow._utils.types import SeedLike, TableLike
from hedgerow._utils.validation import check_integer, check_option
from hedgerow.schemes import Poisson
from hedgerow.stats._registry import get_inner_statistic, get_native_equivalent, resolve_statistic
from hedgerow.stats._sums import BoundSumStatistic, SumStatistic

_BYTES_PER_RESAMPLE = 200.0  # a heuristic allowance for its totals and their temporary copies
_MAX_FIRST_ROW = 2**62  # so that row indices fit in 64 bits


class StreamingBootstrap(Picklable):
    """A one-pass Poisson bootstrap, for data that do not fit in memory. It stores a few sums per resample.

    The result does not depend on how the rows are split into chunks. Its replicates are those of
    `bootstrap(..., scheme=Poisson())` with the same seed, up to rounding.

    Parameters
    ----------
    statistic : str or Statistic
        "mean", "var", "std", "correlation", "ratio", `stats.ratio`, or a difference or relative difference of those.
    n_resamples : int, default=9999
        The number of resamples.
    rng : int, Generator or RandomState, default=None
        The source of randomness. None uses the system's entropy.
    paired : bool, default=None
        Whether row i of each sample belongs to the same case, as for `bootstrap`.
    nan_policy : {"raise", "omit"}, default="raise"
        Whether a row with a missing value is an error or is dropped.
    first_row : int, default=0
        The index of this stream's first row in the full data. Streams can be merged if their seeds differ, or if their
        row indices do not overlap.
    n_jobs : int, default=None
        The number of threads. None uses every available core. The result does not depend on it.

    Attributes
    ----------
    n_resamples : int
        The number of resamples.

    Examples
    --------
    >>> import hedgerow as hr
    >>> stream = hr.StreamingBootstrap("mean", rng=0).update(range(500)).update(range(500, 1000))
    >>> other = hr.StreamingBootstrap("mean", rng=1).update(range(1000, 2001))
    >>> print(stream.merge(other).result().estimate)
    1000.0
    """

    def __init__(
        self,
        statistic: StatisticLike,
        n_resamples: int = 9999,
        rng: SeedLike = None,
        *,
        paired: bool | None = None,
        nan_policy: str = "raise",
        first_row: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._statistic = get_native_equivalent(resolve_statistic(statistic))
        if not isinstance(get_inner_statistic(self._statistic), SumStatistic):
            raise ValueError(
                "A stream needs a statistic that follows from sums, such as 'mean', 'std' or 'ratio'; "
                f"got {statistic!r}. For others, try bootstrap with schemes.LittleBags()."
            )
        self.n_resamples = check_resample_count(n_resamples, min_count=2)
        self._seed = create_seed("rng", rng)
        check_memory(
            _BYTES_PER_RESAMPLE * self.n_resamples, f"Storing {self.n_resamples:,} resamples", "Lower n_resamples."
        )
        self._paired = paired
        self._nan_policy = check_option("nan_policy", nan_policy, ("raise", "omit"))
        self._first_row = check_integer("first_row", first_row, 0, _MAX_FIRST_ROW)
        self._n_jobs = n_jobs
        self._row_ranges: list[StreamRowRange] = []
        self._totals: StreamTotals | None = None

    def update(self, chunk: TableLike) -> Self:
        """Add rows to the stream. An error leaves the stream unchanged.

        Parameters
        ----------
        chunk : array-like, Series, DataFrame or tuple of those
            The next rows, in any form that `bootstrap` takes as `data`, with the columns of earlier chunks.

        Returns
        -------
        StreamingBootstrap
            This stream.
        """
        paired = self._totals.paired if self._totals and self._paired is None else self._paired
        problem = ResamplingProblem.from_arguments(
            chunk, self._statistic, Poisson(), paired=paired, nan_policy=self._nan_policy, min_rows=0
        )
        sizes = [len(sample) for sample in problem.samples]
        if not any(sizes):
            return self
        if not all(sizes):
            raise ValueError("Each sample of a chunk needs at least one usable row. Join this chunk to the next.")
        row_ranges = []
        draws = []
        for group_index, sample_indices in enumerate(problem.paired_groups):
            row_range = self._get_next_row_range(group_index, sizes[sample_indices[0]])
            row_ranges.append(row_range)
            draws += [self._create_draws(row_range)] * len(sample_indices)
        statistic = problem.bind_statistic(problem.samples)
        assert isinstance(statistic, BoundSumStatistic)
        resampled_totals = statistic.resample_totals(draws)
        chunk_totals = StreamTotals(
            formulas=statistic.formulas,
            signature=(statistic.shape, statistic.output_names, problem.paired),
            totals={term: np.append(totals, statistic.totals[term]) for term, totals in resampled_totals.items()},
            n_trials=statistic.n_trials,
            column_names=problem.samples[0].column_names,
        )
        self._add_totals(chunk_totals, row_ranges)
        return self

    def merge(self, other: StreamingBootstrap) -> Self:
        """Add the rows of another stream to this one.

        Parameters
        ----------
        other : StreamingBootstrap
            A stream with the same statistic and `n_resamples`, and with another seed or other row indices.

        Returns
        -------
        StreamingBootstrap
            This stream.
        """
        if (
            not isinstance(other, StreamingBootstrap)
            or repr(other._statistic) != repr(self._statistic)
            or other.n_resamples != self.n_resamples
        ):
            raise ValueError("other must be a StreamingBootstrap with the same statistic and n_resamples.")
        if any(first.overlaps(second) for first, second in itertools.product(self._row_ranges, other._row_ranges)):
            raise ValueError(
                "These streams drew the same weights for their rows, so merging them would give wrong standard errors. "
                "Give them different values of rng, or of first_row."
            )
        if other._totals:
            self._add_totals(other._totals, other._row_ranges)
        return self

    def result(
        self, confidence_level: float = 0.95, method: str = "auto", alternative: str = "two-sided"
    ) -> BootstrapResult:
        """Compute the result for the rows added so far.

        Parameters
        ----------
        confidence_level : float, default=0.95
            The nominal coverage of the interval.
        method : {"auto", "percentile", "basic", "normal", "t", "bc", "wilson"}, default="auto"
            The interval method. "auto" is "wilson" for a proportion, and otherwise "percentile". The other methods of
            `bootstrap` need the data, and raise a ValueError.
        alternative : {"two-sided", "less", "greater"}, default="two-sided"
            "less" gives only an upper bound, and "greater" only a lower bound.

        Returns
        -------
        BootstrapResult
            The estimate, its interval and standard error, and the replicates.
        """
        method = check_method(method)
        compute_bound_levels(confidence_level, alternative, self.n_resamples)
        totals = self._totals
        if not totals or totals.min_sample_size < 2:
            raise ValueError("The stream needs at least 2 rows in each sample. Call update first.")
        statistic = totals.create_statistic()
        values = statistic.evaluate_formulas(totals.totals)
        statistic.estimate = values[..., -1]
        statistic.check_finite()
        distribution = BootstrapDistribution(
            statistic.estimate[()], sampler=lambda: (values[..., :-1], ""), transform=statistic.transform
        )
        selector = MethodSelector(
            default_methods=["wilson" if totals.n_trials else "percentile"],
            is_proportion=bool(totals.n_trials),
            n_trials=totals.n_trials,
        )
        inference = BootstrapInference(
            distribution=distribution,
            selector=selector,
            requested_method=method,
            confidence_level=confidence_level,
            alternative=alternative,
            scheme=Poisson(),
            names=statistic.output_names,
        )
        return BootstrapResult(inference)

    def _contrast_with(self, other: StreamingBootstrap, is_relative: bool) -> Self:
        """Replace the statistic by its difference from that of `other`, an independent sample with another seed."""
        first = self._totals
        second = other._totals
        if not (first and second):
            raise ValueError("The stream needs at least 2 rows in each sample.")
        if first.signature != second.signature:
            raise ValueError(f"The samples have different columns: {first.signature[:2]} and {second.signature[:2]}.")
        contrast = first.create_statistic().create_contrast(second.create_statistic(), is_relative)
        totals = first.totals | {term._replace(sample=1): total for term, total in second.totals.items()}
        self._totals = first._replace(formulas=contrast.formulas, totals=totals, n_trials=None)
        return self

    def _get_next_row_range(self, sample: int, n_rows: int) -> StreamRowRange:
        start = self._first_row
        for row_range in self._row_ranges:
            if row_range.seed == self._seed and row_range.sample == sample:
                start = max(start, row_range.stop)
        return StreamRowRange(self._seed, sample, start, start + n_rows)

    def _create_draws(self, row_range: StreamRowRange) -> Draws:
        n_rows = row_range.stop - row_range.start
        return Draws(
            source=_core.make_poisson_source(derive_seed(row_range.seed, row_range.sample), n_rows, row_range.start),
            layout=Layout.from_row_count(n_rows),
            resample_size=None,
            n_replicates=self.n_resamples,
            n_threads=resolve_thread_count(self._n_jobs),
        )

    def _add_totals(self, totals: StreamTotals, row_ranges: list[StreamRowRange]) -> None:
        self._totals = self._totals.merge(totals) if self._totals else totals
        self._row_ranges = merge_row_ranges(self._row_ranges + row_ranges)
