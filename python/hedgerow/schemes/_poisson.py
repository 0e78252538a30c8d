"""The Poisson bootstrap."""

from dataclasses import dataclass

from hedgerow import _core
from hedgerow._resampling.draws import Draws
from hedgerow._resampling.layouts import Layout
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.scheme import Scheme


@dataclass(frozen=True, eq=False, repr=False)
class Poisson(Scheme):
    """Repeat each row an independent Poisson(1) number of times, as `StreamingBootstrap` does.

    The resamples vary in length.

    Examples
    --------
    >>> import hedgerow as hr
    >>> [len(resample) for resample in hr.schemes.Poisson().resamples(range(100), 3, rng=0)]
    [90, 102, 105]
    """

    @property
    def _has_independent_rows(self) -> bool:
        return True

    def _create_draws(self, samples: list[Sample], seed: int) -> list[Draws]:
        n_rows = len(samples[0])
        source = _core.make_poisson_source(seed, n_rows, first_row=0)
        return [Draws(source, Layout.from_row_count(n_rows), resample_size=None)] * len(samples)
