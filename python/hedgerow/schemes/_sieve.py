"""The autoregressive sieve bootstrap."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hedgerow import _core
from hedgerow._resampling.draws import ValueGenerator
from hedgerow._resampling.samples import Sample
from hedgerow._utils.types import FloatArray
from hedgerow._utils.validation import check_integer
from hedgerow.schemes._autoregression import fit_autoregression
from hedgerow.schemes._synthetic import SyntheticScheme

_MAX_ORDER = 1000  # heuristic: finding the roots of the lag polynomial costs order^3
# Heuristics of the burn-in, which lasts until the effect of starting from zero has decayed by exp(-4).
_BURN_IN_TIME_CONSTANTS = 4
_MIN_ROOT_MODULUS = 1e-9  # has a finite logarithm
_MIN_DECAY_PER_SERIES = 0.1  # limits the burn-in to about 40 times the length of the series


@dataclass(frozen=True, eq=False, repr=False)
class Sieve(SyntheticScheme):
    """Fit an autoregression to a time series of one column, and simulate it with resampled residuals.

    The coefficients are estimated by Burg's method.

    Parameters
    ----------
    order : int or None, default=None
        The number of lags, at most 1000 and less than half the number of rows. None selects it by the AICc.

    References
    ----------
    Bühlmann (1997). Sieve bootstrap for time series.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> series = np.random.default_rng(0).normal(size=500)
    >>> for step in range(1, 500):
    ...     series[step] += 0.6 * series[step - 1]
    >>> hr.bootstrap(series, "mean", scheme=hr.schemes.Sieve(), n_resamples=999, rng=0).scheme
    Sieve(order=1)
    """

    order: int | None = None

    def __post_init__(self) -> None:
        if self.order is not None:
            check_integer("order", self.order, 0, _MAX_ORDER)

    def _resolve_parameters(self, samples: list[Sample]) -> Self:
        series = self._get_single_column(self._get_numeric_columns(samples))
        if self.order is None:
            coefficients = fit_autoregression(series - series.mean(), order=None)
            return replace(self, order=len(coefficients))
        if 2 * self.order >= len(series):
            raise ValueError(f"order must be less than half of the {len(series)} rows; got {self.order}.")
        return self

    def _create_generator(self, columns: list[FloatArray], sample: Sample, seed: int) -> ValueGenerator:
        mean = float(columns[0].mean())
        series = columns[0] - mean
        n_rows = len(series)
        coefficients = fit_autoregression(series, self.order)
        lag_polynomial = np.concatenate([[1], -coefficients])
        residuals = np.convolve(series, lag_polynomial, "valid")
        degrees_of_freedom = max(len(residuals) - len(coefficients) - 1, 1)
        innovations = (residuals - residuals.mean()) * math.sqrt(len(residuals) / degrees_of_freedom)
        n_burn_in = len(coefficients) + _compute_decay_length(lag_polynomial, n_rows)

        def generate_values(first_replicate: int, n_replicates: int, n_threads: int) -> FloatArray:
            values = _core.draw_autoregression(
                seed=seed,
                coefficients=coefficients,
                residuals=innovations,
                mean=mean,
                n_burn_in=n_burn_in,
                n_rows=n_rows,
                first_replicate=first_replicate,
                n_replicates=n_replicates,
                n_threads=n_threads,
            )
            return values[None]

        return generate_values


def _compute_decay_length(lag_polynomial: FloatArray, n_rows: int) -> int:
    """Return the number of steps after which the slowest mode of the autoregression is negligible."""
    max_modulus = np.abs(np.roots(lag_polynomial)).max(initial=0)
    decay_rate = np.clip(max_modulus, _MIN_ROOT_MODULUS, 1 - _MIN_DECAY_PER_SERIES / n_rows)
    return int(-_BURN_IN_TIME_CONSTANTS / math.log(decay_rate))
