"""The bag of little bootstraps."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hedgerow._resampling.draws import Draws
from hedgerow._resampling.layouts import Layout
from hedgerow._resampling.plan import Bag, ResamplingPlan
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.scheme import Scheme
from hedgerow._utils.validation import check_integer, check_real
from hedgerow.schemes._cases import DEFAULT_SCHEME, create_case_source

_MIN_EXPONENT = 0.1  # heuristic: smaller subsets have only a few rows, at any sample size
_MIN_RESAMPLES_PER_BAG = 20  # heuristic: centering fewer on their own mean would remove over 5% of their variance


@dataclass(frozen=True, eq=False, repr=False)
class LittleBags(Scheme):
    """Resample small random subsets up to the full size: the bag of little bootstraps, for very many rows.

    A built-in statistic's replicate costs only as much as a subset. Each subset's replicates are centered on the
    estimate from the full data, so the result estimates no bias.

    Parameters
    ----------
    n_bags : int, default=20
        The number of subsets, which share the `n_resamples` resamples. It is reduced if a subset would get fewer than
        20 of them.
    exponent : float, default=0.7
        A subset has `n_rows ** exponent` rows, drawn without replacement. From 0.1 to 1.

    References
    ----------
    Kleiner, Talwalkar, Sarkar and Jordan (2014). A scalable bootstrap for massive data.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> values = np.random.default_rng(0).normal(size=10_000)
    >>> result = hr.bootstrap(values, "mean", scheme=hr.schemes.LittleBags(), n_resamples=999, rng=0)
    >>> round(float(result.standard_error), 2)
    0.01
    """

    n_bags: int = 20
    exponent: float = 0.7

    _SUPPORTS_STUDENTIZING: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_integer("n_bags", self.n_bags, 1)
        check_real("exponent", self.exponent, _MIN_EXPONENT, 1)

    @property
    def _has_independent_rows(self) -> bool:
        return True

    def _create_plan(
        self, samples: list[Sample], paired_groups: list[list[int]], seed: int, n_resamples: int
    ) -> ResamplingPlan:
        # The draws of the full samples give their layouts, which the jackknife needs.
        full_plan = DEFAULT_SCHEME._create_plan(samples, paired_groups, seed, n_resamples)
        iter_bags = functools.partial(self._iter_bags, samples, paired_groups, seed, n_resamples)
        return ResamplingPlan(self, full_plan.draws, preferred_method="percentile", iter_bags=iter_bags)

    def _iter_bags(
        self, samples: list[Sample], paired_groups: list[list[int]], seed: int, n_resamples: int
    ) -> Iterator[Bag]:
        n_bags = max(min(self.n_bags, n_resamples // _MIN_RESAMPLES_PER_BAG), 1)
        rng = np.random.default_rng(seed)
        for bag_index in range(n_bags):
            n_replicates = (n_resamples + bag_index) // n_bags  # these sum to n_resamples
            subsets = []
            draws = []
            for group in paired_groups:
                n_rows = len(samples[group[0]])
                layout = Layout.from_row_count(max(round(n_rows**self.exponent), 2))
                rows = rng.choice(n_rows, layout.n_rows, replace=False)
                source = create_case_source(int(rng.integers(2**63)), layout, draw_counts=[n_rows])
                subsets += [samples[index].select_rows(rows) for index in group]
                draws += [Draws(source, layout, resample_size=n_rows, n_replicates=n_replicates)] * len(group)
            yield subsets, draws
