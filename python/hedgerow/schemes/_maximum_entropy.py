"""The maximum entropy bootstrap."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hedgerow import _core
from hedgerow._resampling.draws import ValueGenerator
from hedgerow._resampling.samples import Sample
from hedgerow._utils.types import FloatArray
from hedgerow.schemes._synthetic import SyntheticScheme


@dataclass(frozen=True, eq=False, repr=False)
class MaximumEntropy(SyntheticScheme):
    """Draw new values for a time series of one column, and give them the ranks of the original values.

    Trends and breaks therefore stay in place. Since every resample has the shape of the series, standard errors omit
    the variability of that shape, and can be far too small.

    References
    ----------
    Vinod (2006). Maximum entropy ensembles for time series inference in economics.

    Examples
    --------
    >>> import hedgerow as hr
    >>> resample = next(hr.schemes.MaximumEntropy().resamples([4, 12, 36, 20, 8], rng=0))
    >>> resample.argsort().tolist()
    [0, 4, 1, 3, 2]
    """

    _PREFERRED_METHOD: ClassVar[str | None] = "percentile"
    _SUPPORTS_STUDENTIZING: ClassVar[bool] = False

    def _create_generator(self, columns: list[FloatArray], sample: Sample, seed: int) -> ValueGenerator:
        series = self._get_single_column(columns)
        order = np.argsort(series, kind="stable")
        sorted_values = series[order]
        # The intervals are equally likely, and meet halfway between the values. Equal tail widths preserve the mean.
        midpoints = sorted_values[:-1] / 2 + sorted_values[1:] / 2
        tail_width = _compute_tail_width(series)
        edges = np.concatenate([[sorted_values[0] - tail_width], midpoints, [sorted_values[-1] + tail_width]])
        widths = np.diff(edges)

        def generate_values(first_replicate: int, n_replicates: int, n_threads: int) -> FloatArray:
            values = _core.draw_maximum_entropy(
                seed, edges[:-1], widths, order, first_replicate, n_replicates, n_threads
            )
            return values[None]

        return generate_values


def _compute_tail_width(series: FloatArray) -> float:
    """Return the 10% trimmed mean of the absolute first differences."""
    differences = np.sort(np.abs(np.diff(series)))
    n_trimmed = len(differences) // 10
    return float(differences[n_trimmed : len(differences) - n_trimmed].mean())
