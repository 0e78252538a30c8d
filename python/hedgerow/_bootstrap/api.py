"""The `bootstrap` function."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._bootstrap.inference import create_inference
from hedgerow._bootstrap.options import BootstrapOptions, resolve_rng
from hedgerow._bootstrap.problem import ResamplingProblem
from hedgerow._bootstrap.result import BootstrapResult
from hedgerow._resampling.scheme import Scheme
from hedgerow._resampling.statistic import StatisticLike
from hedgerow._utils.types import FloatArray, SeedLike, TableLike
from hedgerow.schemes._cases import resolve_scheme


class HasBootstrapDistribution(Protocol):
    """A result of `hedgerow.bootstrap` or of `scipy.stats.bootstrap`."""

    @property
    def bootstrap_distribution(self) -> ArrayLike: ...


def bootstrap(
    data: TableLike,
    statistic: StatisticLike,
    *,
    scheme: Scheme | None = None,
    paired: bool | None = None,
    n_resamples: int = 9999,
    confidence_level: float = 0.95,
    method: str = "auto",
    alternative: str = "two-sided",
    nan_policy: str = "raise",
    axis: int | None = None,
    vectorized: bool | None = None,
    batch: int | None = None,
    bootstrap_result: HasBootstrapDistribution | None = None,
    rng: SeedLike = None,
    random_state: SeedLike = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> BootstrapResult:
    """Compute a bootstrap confidence interval for a statistic.

    Parameters
    ----------
    data : array-like, Series, DataFrame or tuple of those
        One sample of rows, or a tuple of samples. A list of arrays also holds several samples.
    statistic : str, Statistic or callable
        "mean", "median", "var", "std", "correlation", "ratio" or an object from `hedgerow.stats`, which run in C++,
        as `np.mean`, `np.median`, `np.var` and `np.std` do. Or any function that takes one argument per sample. Or a
        `scipy.LowLevelCallable` or numba cfunc with the signature `double (double *values, intptr_t count)`.
    scheme : Scheme, default=None
        The resampling scheme, from `hedgerow.schemes`. None draws independent rows.
    paired : bool, default=None
        Whether row i of each sample belongs to the same case. It is required for samples of equal length, unless the
        statistic or the scheme determines it.
    n_resamples : int, default=9999
        The number of resamples.
    confidence_level : float, default=0.95
        The nominal coverage of the interval.
    method : str, default="auto"
        "percentile", "basic", "normal", "t", "bc", "bca", "studentized" or "double"; "wilson" for a proportion; or
        "band" for `stats.ks_distance`. "auto" selects a method from the statistic, the scheme and the sample size.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        "less" gives only an upper bound, and "greater" only a lower bound.
    nan_policy : {"raise", "omit"}, default="raise"
        Whether a row with a missing value is an error or is dropped.
    axis : int, default=None
        As in SciPy, the axis of the arrays that holds the observations. Each slice along it gives one output.
    vectorized : bool, default=None
        Whether a function takes `axis` and many resamples at once. None checks whether it has that parameter.
    batch : int, default=None
        The maximum number of resamples in one call of a vectorized function. None selects it from the sample size.
    bootstrap_result : BootstrapResult, default=None
        An earlier result of this function or of SciPy's, whose replicates are pooled with the new ones.
    rng : int, Generator or RandomState, default=None
        The source of randomness. None uses the system's entropy.
    random_state : int, Generator or RandomState, default=None
        An alias of `rng`.
    n_jobs : int, default=None
        The number of threads. None uses every available core. The result does not depend on it.
    progress : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    BootstrapResult
        The estimate, its interval and standard error, and the replicates.

    References
    ----------
    Efron, B. and Tibshirani, R. J. (1993). An Introduction to the Bootstrap.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hours = [3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487]
    >>> result = hr.bootstrap(hours, "mean", n_resamples=99_999, rng=0)
    >>> [round(float(bound), -1) for bound in result.confidence_interval], result.method
    ([50.0, 290.0], 'studentized')
    """
    previous_replicates = _read_previous_replicates(bootstrap_result)
    rng = resolve_rng(rng, random_state)
    scheme = resolve_scheme(scheme)
    options = BootstrapOptions(
        n_resamples=n_resamples,
        confidence_level=confidence_level,
        method=method,
        alternative=alternative,
        rng=rng,
        n_jobs=n_jobs,
        progress=progress,
        n_previous_resamples=0 if previous_replicates is None else previous_replicates.shape[-1],
    )
    problem = ResamplingProblem.from_arguments(
        data, statistic, scheme, paired=paired, nan_policy=nan_policy, axis=axis, vectorized=vectorized, batch=batch
    )
    return BootstrapResult(create_inference(options.create_run(problem), options, previous_replicates))


def _read_previous_replicates(bootstrap_result: HasBootstrapDistribution | None) -> FloatArray | None:
    if bootstrap_result is None:
        return None
    if not hasattr(bootstrap_result, "bootstrap_distribution"):
        raise TypeError(f"bootstrap_result must be the result of an earlier bootstrap; got {bootstrap_result!r}.")
    return np.asarray(bootstrap_result.bootstrap_distribution)
