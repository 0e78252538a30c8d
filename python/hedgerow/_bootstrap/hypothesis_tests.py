"""Bootstrap hypothesis tests, and the result and tail probability that all tests share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._bootstrap.driver import ResamplingRun
from hedgerow._bootstrap.inference import create_inference
from hedgerow._bootstrap.intervals import ALTERNATIVES, ScalarOrArray
from hedgerow._bootstrap.options import BootstrapOptions
from hedgerow._bootstrap.problem import ResamplingProblem
from hedgerow._data.arrays import as_numbers
from hedgerow._resampling.scheme import Scheme
from hedgerow._resampling.statistic import StatisticLike
from hedgerow._summary import SummaryMixin, SummaryTable, format_output_names
from hedgerow._utils.types import FloatArray, SeedLike, TableLike
from hedgerow._utils.validation import check_option
from hedgerow.schemes._cases import resolve_scheme
from hedgerow.stats._order_statistics import KSDistance

# Heuristic allowances for rounding error in a tie.
_TIE_TOLERANCE_OF_DISPERSION = 1e-9
_TIE_TOLERANCE_OF_VALUE = 1e-14
_SELECTION_CONFIDENCE_LEVEL = 0.95  # a test uses the method that "auto" selects for this interval
_MIN_CONFIDENCE_LEVEL = 0.25  # two resamples can resolve it


@dataclass(frozen=True, repr=False, eq=False)
class TestResult(SummaryMixin):
    """The result of a hypothesis test.

    Attributes
    ----------
    statistic : float or ndarray
        The statistic of the data.
    pvalue : float or ndarray
        The probability, under the null hypothesis, of a statistic at least as extreme. A p-value from random resamples
        counts the data as one more resample, so it is never 0.
    null_distribution : ndarray
        Replicates of the statistic under the null hypothesis, on the last axis.
    is_exact : bool
        Whether every possible resample was evaluated.

    Examples
    --------
    >>> import hedgerow as hr
    >>> result = hr.permutation_test(([4, 5], [1, 2]), hr.stats.difference("mean"), "greater")
    >>> print(result.statistic, round(result.pvalue, 3), result.is_exact)
    3.0 0.167 True
    """

    __test__ = False  # pytest would otherwise collect it by its name

    statistic: ScalarOrArray
    pvalue: ScalarOrArray
    null_distribution: FloatArray
    is_exact: bool

    def _create_summary_table(self) -> SummaryTable:
        columns = {"statistic": self.statistic, "pvalue": self.pvalue}
        description = "Exact p-value" if self.is_exact else "Monte Carlo p-value"
        return SummaryTable("", format_output_names(np.shape(self.statistic)), columns, [description])


def bootstrap_test(
    data: TableLike,
    statistic: StatisticLike,
    null: ArrayLike = 0.0,
    alternative: str = "two-sided",
    *,
    scheme: Scheme | None = None,
    paired: bool | None = None,
    n_resamples: int = 9999,
    method: str = "auto",
    nan_policy: str = "raise",
    vectorized: bool | None = None,
    batch: int | None = None,
    rng: SeedLike = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> TestResult:
    """Test whether the true value of a statistic is `null`, by inverting its bootstrap interval.

    The p-value is one minus the confidence level at which a bound of the interval equals `null`.

    Parameters
    ----------
    data : array-like, Series, DataFrame or tuple of those
        One sample of rows, or a tuple of samples.
    statistic : str, Statistic or callable
        Any statistic that `bootstrap` takes.
    null : float or array-like, default=0.0
        The value under the null hypothesis: one number, or an array of the statistic's shape. For `stats.ks_distance`
        it must be 0, which means equal distributions.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        How the true value differs from `null` under the alternative hypothesis. A distance uses its upper tail.
    scheme : Scheme, default=None
        The resampling scheme, from `hedgerow.schemes`. None draws independent rows.
    paired : bool, default=None
        Whether row i of each sample belongs to the same case, as for `bootstrap`.
    n_resamples : int, default=9999
        The number of resamples.
    method : str, default="auto"
        The interval method to invert. "auto" is the one that `bootstrap` selects at a confidence level of 95%.
    nan_policy : {"raise", "omit"}, default="raise"
        Whether a row with a missing value is an error or is dropped.
    vectorized : bool, default=None
        Whether a function takes `axis` and many resamples at once. None checks whether it has that parameter.
    batch : int, default=None
        The maximum number of resamples in one call of a vectorized function. None selects it from the sample size.
    rng : int, Generator or RandomState, default=None
        The source of randomness. None uses the system's entropy.
    n_jobs : int, default=None
        The number of threads. None uses every available core. The result does not depend on it.
    progress : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    TestResult
        The statistic, its p-value, and the replicates shifted to `null`.

    Examples
    --------
    >>> import hedgerow as hr
    >>> treated = [94, 197, 16, 38, 99, 141, 23]
    >>> control = [52, 104, 146, 10, 50, 31, 40, 27, 46]
    >>> result = hr.bootstrap_test((treated, control), hr.stats.difference("mean"), rng=0)
    >>> print(f"{result.pvalue:.1f}")
    0.3
    """
    check_option("alternative", alternative, ALTERNATIVES)
    scheme = resolve_scheme(scheme)
    options = BootstrapOptions(
        n_resamples=n_resamples,
        confidence_level=_MIN_CONFIDENCE_LEVEL,
        method=method,
        rng=rng,
        n_jobs=n_jobs,
        progress=progress,
    )
    problem = ResamplingProblem.from_arguments(
        data, statistic, scheme, paired=paired, nan_policy=nan_policy, vectorized=vectorized, batch=batch
    )
    run = options.create_run(problem)
    estimate = run.statistic.estimate
    nulls = np.asarray(as_numbers(null, "null"), dtype=np.float64)
    if nulls.shape not in ((), estimate.shape) or not np.isfinite(nulls).all():
        raise ValueError(
            f"null must be finite, and one number or of the statistic's shape {estimate.shape}; got {null!r}."
        )
    if isinstance(problem.statistic, KSDistance):
        return _test_distance(run, nulls, alternative)

    if run.n_resamples > 3:
        max_resolvable_level = 1 - 2 / (run.n_resamples + 1)
        options.confidence_level = min(_SELECTION_CONFIDENCE_LEVEL, max_resolvable_level)
    inference = create_inference(run, options)
    pvalue = inference.compute_pvalue(np.broadcast_to(nulls, estimate.shape), alternative)
    deviations = run.plan.scale_factor * (inference.replicates - estimate[..., None])
    return TestResult(
        statistic=estimate[()],
        pvalue=pvalue,
        null_distribution=nulls[..., None] + deviations,
        is_exact=run.plan.probabilities is not None,
    )


def compute_upper_tail(
    null_distribution: FloatArray, observed: FloatArray, probabilities: FloatArray | None = None
) -> FloatArray:
    """Return the probability of a value of at least `observed`. Values that differ by rounding error are ties."""
    finite_observed = np.where(np.isfinite(observed), observed, 0)
    halves = np.where(np.isfinite(null_distribution), null_distribution, finite_observed[..., None]) / 2
    dispersion = np.abs(halves - halves[..., :1]).mean(axis=-1)
    tolerance = _TIE_TOLERANCE_OF_DISPERSION * dispersion + _TIE_TOLERANCE_OF_VALUE * np.abs(finite_observed)
    weights = ~np.isnan(null_distribution) * (1 if probabilities is None else probabilities)
    is_extreme = null_distribution >= (observed - tolerance)[..., None]
    return np.asarray((is_extreme * weights).sum(axis=-1) / weights.sum(axis=-1))


def check_distance_alternative(alternative: str) -> None:
    if alternative == "less":
        raise ValueError("A distance is tested by its upper tail alone, so alternative cannot be 'less'.")


def _test_distance(run: ResamplingRun, nulls: FloatArray, alternative: str) -> TestResult:
    """A resample's largest change in the difference of the CDFs is distributed as their distance under the null."""
    check_distance_alternative(alternative)
    if nulls.any():
        raise ValueError("A distance can be tested only against null=0, which means equal distributions.")
    estimate = run.statistic.estimate
    probabilities = run.plan.probabilities
    null_distribution = run.compute_max_deviations()
    if probabilities is None:
        pvalue = compute_upper_tail(np.concatenate([null_distribution, estimate[..., None]], axis=-1), estimate)
    else:
        pvalue = compute_upper_tail(null_distribution, estimate, probabilities)
    return TestResult(
        statistic=estimate[()],
        pvalue=pvalue[()],
        null_distribution=null_distribution,
        is_exact=probabilities is not None,
    )
