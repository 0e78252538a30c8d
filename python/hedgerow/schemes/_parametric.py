"""The parametric bootstrap."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hedgerow._resampling.draws import ValueGenerator
from hedgerow._resampling.samples import Sample
from hedgerow._utils.types import FloatArray
from hedgerow.schemes._native_distributions import Distribution, create_native_generator
from hedgerow.schemes._synthetic import SyntheticScheme

# SciPy's discrete distributions have no `fit`. For these, matching the mean gives the maximum likelihood estimate.
_MEAN_MATCHED_FAMILIES = ("poisson", "bernoulli", "geom")
# Heuristics: a large batch is split into a fixed number of chunks, so the values do not depend on the thread count.
_MIN_VALUES_TO_SPLIT = 2**17
_CHUNKS_PER_BATCH = 4


@dataclass(frozen=True, eq=False, repr=False)
class Parametric(SyntheticScheme):
    """Draw values from a SciPy distribution.

    Parameters
    ----------
    distribution : SciPy distribution or callable
        A family such as `scipy.stats.gamma` is first fitted to the data. Of the discrete families, `poisson`,
        `bernoulli` and `geom` can be fitted. A frozen distribution such as `scipy.stats.gamma(2)` is used unchanged. A
        function receives the data and returns a frozen distribution.
    fixed : dict or None, default=None
        Keyword arguments for the family's `fit` method, such as `{"floc": 0}`.

    Examples
    --------
    >>> import hedgerow as hr
    >>> from scipy import stats
    >>> hours = [3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487]
    >>> scheme = hr.schemes.Parametric(stats.expon, fixed={"floc": 0})
    >>> round(float(hr.bootstrap(hours, "mean", scheme=scheme, rng=0).standard_error))
    31
    """

    distribution: Distribution
    fixed: dict[str, float] | None = None

    _IS_TIME_SERIES: ClassVar[bool] = False
    _PREFERRED_METHOD: ClassVar[str | None] = "percentile"

    def __post_init__(self) -> None:
        distribution = self.distribution
        if not (callable(distribution) or hasattr(distribution, "rvs") or hasattr(distribution, "sample")):
            raise TypeError(f"distribution must come from scipy.stats, as stats.gamma does; got {distribution!r}.")

    def _create_generator(self, columns: list[FloatArray], sample: Sample, seed: int) -> ValueGenerator:
        may_be_multivariate = len(columns) > 1 and not hasattr(self.distribution, "ppf")
        data = np.column_stack(columns) if may_be_multivariate else self._get_single_column(columns)
        distribution = self._fit_distribution(data)
        native_generator = create_native_generator(distribution, seed, len(sample)) if len(columns) == 1 else None
        return native_generator or _create_scipy_generator(distribution, seed, len(sample), len(columns))

    def _fit_distribution(self, data: FloatArray) -> Distribution:
        """Return a frozen distribution."""
        distribution = self.distribution
        if not callable(distribution):  # already frozen
            return distribution
        if hasattr(distribution, "fit"):
            fit_options = self.fixed or {}
            return distribution(*distribution.fit(data, **fit_options))
        if not hasattr(distribution, "rvs"):  # a user's function
            return distribution(data)
        name = getattr(distribution, "name", type(distribution).__name__)
        if name not in _MEAN_MATCHED_FAMILIES:
            raise ValueError(
                f"distribution={name} has no fit method. Pass a frozen distribution, or a function of the data that "
                "returns one."
            )
        return distribution(1 / data.mean() if name == "geom" else data.mean())


def _create_scipy_generator(distribution: Distribution, seed: int, n_rows: int, n_columns: int) -> ValueGenerator:
    def draw_chunk(first_replicate: int, n_replicates: int) -> FloatArray:
        rng = np.random.default_rng([seed, first_replicate])
        n_draws = n_replicates * n_rows
        if hasattr(distribution, "rvs"):
            values = distribution.rvs(size=n_draws, random_state=rng)
        else:
            values = distribution.sample(n_draws, rng=rng)
        if np.size(values) != n_draws * n_columns or not np.isfinite(values).all():
            raise ValueError(f"distribution must generate finite values in {n_columns} column(s), as data has.")
        return np.reshape(values, (n_draws, -1)).T.reshape(n_columns, n_replicates, -1)

    def generate_values(first_replicate: int, n_replicates: int, n_threads: int) -> FloatArray:
        n_chunks = _CHUNKS_PER_BATCH if n_replicates * n_rows > _MIN_VALUES_TO_SPLIT else 1
        boundaries = np.unique(np.linspace(first_replicate, first_replicate + n_replicates, n_chunks + 1).astype(int))
        with ThreadPoolExecutor(n_threads) as pool:  # NumPy's generators release the GIL
            chunks = list(pool.map(draw_chunk, boundaries[:-1].tolist(), np.diff(boundaries).tolist()))
        return np.concatenate(chunks, axis=1, dtype=np.float64)

    return generate_values
