"""The Bayesian bootstrap."""

from dataclasses import dataclass
from typing import ClassVar

from hedgerow import _core
from hedgerow._resampling.draws import Draws
from hedgerow._resampling.layouts import create_stratified_layout
from hedgerow._resampling.reading import LabelsLike
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.scheme import Scheme


@dataclass(frozen=True, eq=False, repr=False)
class Bayesian(Scheme):
    """Weight the rows by a draw from the flat Dirichlet distribution.

    Every row has a positive weight in every resample, which suits rare events. A Python function must take a parameter
    `weights` or `sample_weight`. It receives weights that sum to 1, or a tuple of such for independent samples.

    Parameters
    ----------
    strata : str, list of str, array-like, tuple of array-like or None, default=None
        Each row's stratum, as for `Cases`. Every stratum keeps its total weight.

    References
    ----------
    Rubin (1981). The Bayesian bootstrap.

    Examples
    --------
    >>> import hedgerow as hr
    >>> weights = next(hr.schemes.Bayesian().resamples([4, 8, 15, 16], rng=0))
    >>> weights.round(2).tolist()
    [0.29, 0.05, 0.45, 0.21]
    """

    strata: LabelsLike | None = None

    _LABEL_FIELDS: ClassVar[tuple[str, ...]] = ("strata",)
    _SUPPORTS_STUDENTIZING: ClassVar[bool] = False
    _PREFERRED_METHOD: ClassVar[str | None] = "percentile"

    @property
    def _has_independent_rows(self) -> bool:
        return self.strata is None

    def _create_draws(self, samples: list[Sample], seed: int) -> list[Draws]:
        layout = create_stratified_layout(samples[0])
        source = _core.make_bayesian_source(seed, layout.stratum_ends)
        return [Draws(source, layout, resample_size=None)] * len(samples)
