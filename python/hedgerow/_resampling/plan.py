"""The result of applying a scheme to samples."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from hedgerow._resampling.draws import Draws, group_by_source
from hedgerow._resampling.samples import Sample
from hedgerow._utils.types import FloatArray

if TYPE_CHECKING:
    from hedgerow._resampling.scheme import Scheme

# A subset of each sample, and its draws.
type Bag = tuple[list[Sample], list[Draws]]


@dataclass(frozen=True)
class ResamplingPlan:
    """Each sample's draws, and the properties of the scheme that interval methods depend on."""

    scheme: Scheme  # with the parameters that were estimated from the data
    draws: list[Draws]  # by sample
    preferred_method: str | None = None  # overrides the statistic's where method="auto" does not studentize
    supports_nesting: bool = False  # whether a resample can itself be resampled
    probabilities: FloatArray | None = None  # of the replicates, if they are not equally likely
    scale_factor: float = 1  # the statistic's standard error divided by the replicates' standard deviation
    iter_bags: Callable[[], Iterator[Bag]] | None = None  # subsets that are resampled in place of the samples
    note: str = ""

    def replace_thread_count(self, n_threads: int) -> Self:
        def set_thread_count(draws: list[Draws]) -> list[Draws]:
            return [sample_draws.replace_fields(n_threads=n_threads) for sample_draws in draws]

        iter_bags = self.iter_bags
        if iter_bags is None:
            return replace(self, draws=set_thread_count(self.draws))

        def iter_threaded_bags() -> Iterator[Bag]:
            for subsets, draws in iter_bags():
                yield subsets, set_thread_count(draws)

        return replace(self, draws=set_thread_count(self.draws), iter_bags=iter_threaded_bags)

    @property
    def n_independent_units(self) -> float:
        """The minimum over the samples of the number of rows, clusters or blocks, less one per additional stratum."""
        layouts = (self.draws[group[0]].layout for group in group_by_source(self.draws))
        return min((layout.n_units - layout.n_strata + 1) / layout.block_length for layout in layouts)

    @property
    def has_independent_rows(self) -> bool:
        """Whether rows are drawn independently, both within and between the samples."""
        return self.scheme._has_independent_rows and len(group_by_source(self.draws)) == len(self.draws)

    @property
    def variance_deficit(self) -> float:
        """The fraction of the variance that resamples lack, because each stratum is centered on its sample mean."""
        layouts = (sample_draws.layout for sample_draws in self.draws)
        return max(layout.n_strata * layout.block_length / layout.n_units for layout in layouts)
