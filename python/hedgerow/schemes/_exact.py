"""The exact bootstrap, which enumerates the distinct resamples."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hedgerow import _core
from hedgerow._resampling.draws import Draws, iter_batches
from hedgerow._resampling.layouts import create_stratified_layout
from hedgerow._resampling.plan import ResamplingPlan
from hedgerow._resampling.reading import LabelsLike
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.scheme import Scheme
from hedgerow._utils.types import FloatArray

_MAX_RESAMPLES = 25_000_000  # admits 14 rows, which have C(27, 14) = 20,058,300 distinct resamples
_MAX_STRATUM_SIZE = 20  # as in cpp/bootstrap/sources/multisets.cpp
_RESAMPLES_PER_BATCH = 2**14  # heuristic: limits the memory for their weights


@dataclass(frozen=True, eq=False, repr=False)
class Exact(Scheme):
    """Enumerate every distinct resample with its probability, so that the result has no Monte Carlo error.

    There may be at most 25 million distinct resamples, which allows one sample of up to 14 rows. `n_resamples` is
    ignored. A Python function receives each resample's rows in the order of the data.

    Parameters
    ----------
    strata : str, list of str, array-like, tuple of array-like or None, default=None
        Each row's stratum, as for `Cases`.

    Examples
    --------
    >>> import hedgerow as hr
    >>> [resample.tolist() for resample in hr.schemes.Exact().resamples([1, 2])]
    [[2, 2], [1, 2], [1, 1]]
    """

    strata: LabelsLike | None = None

    _LABEL_FIELDS: ClassVar[tuple[str, ...]] = ("strata",)
    _MEMORY_HINT: ClassVar[str] = "Use random resampling, which is the default."

    @property
    def _has_independent_rows(self) -> bool:
        return self.strata is None

    def _create_plan(
        self, samples: list[Sample], paired_groups: list[list[int]], seed: int, n_resamples: int
    ) -> ResamplingPlan:
        draws = []
        n_distinct = 1
        for group in paired_groups:
            layout = create_stratified_layout(samples[group[0]])
            stride = n_distinct  # the earlier groups run through all their resamples for each one of this group
            for size in layout.stratum_sizes.tolist():
                n_distinct = self._multiply_by_multiset_count(n_distinct, size)
            source = _core.make_multiset_source(layout.stratum_ends, stride)
            draws += [Draws(source, layout, resample_size=layout.n_rows)] * len(group)
        draws = [sample_draws.select_range(0, n_distinct) for sample_draws in draws]
        independent_draws = [draws[group[0]] for group in paired_groups]
        return ResamplingPlan(self, draws, probabilities=_compute_probabilities(independent_draws))

    def _multiply_by_multiset_count(self, n_distinct: int, stratum_size: int) -> int:
        """Return the number of distinct resamples after one more stratum is added."""
        if stratum_size <= _MAX_STRATUM_SIZE:
            n_distinct *= math.comb(2 * stratum_size - 1, stratum_size)
            if n_distinct <= _MAX_RESAMPLES:
                return n_distinct
        raise ValueError(
            f"{type(self).__name__} enumerates at most {_MAX_RESAMPLES:,} distinct resamples, and data has more. "
            f"{self._MEMORY_HINT}"
        )


def _compute_probabilities(draws: list[Draws]) -> FloatArray:
    """Return the multinomial probabilities, which are proportional to 1 / prod(multiplicity!) over the rows."""
    factorials = np.cumprod([1.0, *range(1, _MAX_STRATUM_SIZE + 1)])
    batch_masses = []
    for batch in iter_batches(draws, _RESAMPLES_PER_BATCH):
        multiplicities = np.hstack([sample_draws.draw_weights().astype(np.intp) for sample_draws in batch])
        batch_masses.append(1 / factorials[multiplicities].prod(axis=1))
    masses = np.concatenate(batch_masses)
    return np.asarray(masses / masses.sum())
