"""Case resampling, the default scheme."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from hedgerow import _core
from hedgerow._resampling.draws import Draws
from hedgerow._resampling.layouts import Layout, create_stratified_layout
from hedgerow._resampling.plan import ResamplingPlan
from hedgerow._resampling.reading import LabelsLike
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.scheme import Scheme
from hedgerow._utils.types import Array
from hedgerow._utils.validation import check_integer, check_real, is_integer, is_real

_MAX_DRAWS = 2**32 - 1  # the core counts draws in 32 bits
_MAX_RATE = 10  # heuristic: far above any rate of convergence in practice
_MIN_DRAWS_PER_BINOMIAL = 64  # heuristic: with more draws per unit, one binomial draw per unit is faster


@dataclass(frozen=True, eq=False, repr=False)
class Cases(Scheme):
    """Draw rows with replacement. This is the default scheme.

    Parameters
    ----------
    strata : str, list of str, array-like, tuple of array-like or None, default=None
        Each row's stratum: one or more column names, an array, or an array for each sample. Rows are drawn within
        strata, so every stratum keeps its size.
    size : int, float or None, default=None
        The number of rows to draw, or a float in (0, 1] for their fraction. This is the m-out-of-n bootstrap, for
        statistics such as a maximum, for which the ordinary bootstrap is inconsistent. None draws as many rows as the
        sample has.
    rate : float, default=0.5
        With `size`, the statistic's standard error is assumed to be proportional to `n_rows ** -rate`, and standard
        errors and intervals are rescaled from m rows to the full sample. It is 0.5 for a mean, and 1 for a maximum.

    References
    ----------
    Efron (1979). Bootstrap methods: another look at the jackknife.

    Bickel, Götze and van Zwet (1997). Resampling fewer than n observations: gains, losses, and remedies for losses.

    Examples
    --------
    >>> import hedgerow as hr
    >>> scheme = hr.schemes.Cases(strata=["a", "a", "a", "b", "b"])
    >>> resample = next(scheme.resamples([1, 2, 3, 100, 200], rng=0))
    >>> (resample >= 100).tolist()
    [False, False, False, True, True]
    """

    strata: LabelsLike | None = None
    size: float | None = None
    rate: float = 0.5

    _LABEL_FIELDS: ClassVar[tuple[str, ...]] = ("strata",)
    _SUPPORTS_NESTING: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_real("rate", self.rate, 0, _MAX_RATE)
        if is_integer(self.size):
            check_integer("size", self.size, 1, _MAX_DRAWS)
        elif self.size is not None and not (is_real(self.size) and 0 < self.size <= 1):
            raise ValueError(f"size must be None, a number of rows or a fraction in (0, 1]; got {self.size!r}.")

    @property
    def _has_independent_rows(self) -> bool:
        return self.strata is None

    def _create_draws(self, samples: list[Sample], seed: int) -> list[Draws]:
        layout = create_stratified_layout(samples[0])
        draw_counts = self._compute_draw_counts(layout)
        draws = Draws(
            source=create_case_source(seed, layout, draw_counts),
            layout=layout,
            resample_size=int(draw_counts[0] if layout.n_strata == 1 else np.sum(draw_counts)),
            is_iid=len(samples) == 1 and self.strata is None and self.size is None,
        )
        return [draws] * len(samples)

    def _compute_draw_counts(self, layout: Layout) -> Sequence[int] | Array:
        """Return the number of draws from each stratum."""
        if self.size is None:
            return layout.stratum_ends if layout.n_strata == 1 else layout.stratum_sizes
        fraction = self.size / layout.n_rows if is_integer(self.size) else self.size
        # Rounding the cumulative counts preserves their total.
        cumulative_counts = (np.asarray(layout.stratum_ends) * fraction).round()
        return np.diff(cumulative_counts, prepend=0).clip(min=1)

    def _create_plan(
        self, samples: list[Sample], paired_groups: list[list[int]], seed: int, n_resamples: int
    ) -> ResamplingPlan:
        plan = super()._create_plan(samples, paired_groups, seed, n_resamples)
        if self.size is None:
            return plan
        if is_integer(self.size) and len({len(sample) for sample in samples}) > 1:
            raise ValueError(f"size must be a fraction if the samples have different lengths; got {self.size!r}.")
        fraction = (plan.draws[0].resample_size or 0) / len(samples[0])
        return replace(plan, preferred_method="basic", supports_nesting=False, scale_factor=fraction**self.rate)


DEFAULT_SCHEME = Cases()


def resolve_scheme(scheme: object) -> Scheme:
    """Validate the argument `scheme`, and return the default for None."""
    if scheme is None:
        return DEFAULT_SCHEME
    if not isinstance(scheme, Scheme):
        raise TypeError(f"scheme must come from hedgerow.schemes, as in hr.schemes.Stationary(); got {scheme!r}.")
    return scheme


def create_case_source(seed: int, layout: Layout, draw_counts: Sequence[int] | Array) -> _core.ResampleSource:
    """Return the fastest source of `draw_counts` draws with replacement from each stratum."""
    if len(draw_counts) == 1 and draw_counts[0] > _MIN_DRAWS_PER_BINOMIAL * layout.n_units:
        return _core.make_multinomial_source(seed, np.ones(layout.n_units), int(draw_counts[0]))
    return _core.make_case_source(seed, layout.stratum_ends, draw_counts)
