"""The `permutation_test` function."""

import math

import numpy as np

from hedgerow._bootstrap.driver import ResamplingRun
from hedgerow._bootstrap.hypothesis_tests import TestResult, check_distance_alternative, compute_upper_tail
from hedgerow._bootstrap.intervals import ALTERNATIVES, select_pvalue
from hedgerow._bootstrap.options import check_resample_count, resolve_rng
from hedgerow._bootstrap.permutation_draws import permute_pairings, permute_sample_labels
from hedgerow._bootstrap.problem import ResamplingProblem
from hedgerow._resampling.plan import ResamplingPlan
from hedgerow._resampling.scheme import Scheme
from hedgerow._resampling.statistic import ResolvedStatistic, Statistic, StatisticLike
from hedgerow._utils.random import create_seed
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import FloatArray, SeedLike, TableLike
from hedgerow._utils.validation import check_bool, check_option
from hedgerow._utils.warnings import warn
from hedgerow.schemes import Cases, Clusters
from hedgerow.schemes._cases import resolve_scheme
from hedgerow.stats._formulas import Ratio
from hedgerow.stats._order_statistics import KSDistance
from hedgerow.stats._registry import resolve_statistic
from hedgerow.stats._sums import SumStatistic

_PERMUTATION_TYPES = ("independent", "samples", "pairings")


def permutation_test(
    data: TableLike,
    statistic: StatisticLike,
    alternative: str = "two-sided",
    n_resamples: float = 9999,
    *,
    paired: bool = False,
    scheme: Scheme | None = None,
    permutation_type: str | None = None,
    nan_policy: str = "raise",
    axis: int | None = None,
    vectorized: bool | None = None,
    batch: int | None = None,
    rng: SeedLike = None,
    random_state: SeedLike = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> TestResult:
    """Test whether rows are exchangeable between samples, by permuting them.

    Parameters
    ----------
    data : tuple of array-like, Series or DataFrame
        Two or more samples. With one sample, the signs of its values are flipped, which tests symmetry about 0.
    statistic : str, Statistic or callable
        A statistic that compares the samples: `stats.difference(...)`, `stats.ks_distance()` or a function. With
        "correlation", one column is permuted against the other.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        The tail of the null distribution. A two-sided p-value doubles the smaller tail. A distance uses its upper tail.
    n_resamples : int or float, default=9999
        The number of random permutations. If there are at most this many distinct ones, all are evaluated and the test
        is exact. `math.inf` always gives the exact test.
    paired : bool, default=False
        Whether row i of each sample belongs to the same case. Values are then permuted only within cases.
    scheme : Cases or Clusters, default=None
        `schemes.Cases(strata)` permutes only within strata, and `schemes.Clusters(groups, strata)` permutes clusters.
    permutation_type : {"independent", "samples", "pairings"}, default=None
        As in SciPy: "samples" is the paired test, and "pairings" tests association. None follows from `paired` and
        `statistic`.
    nan_policy : {"raise", "omit"}, default="raise"
        Whether a row with a missing value is an error or is dropped.
    axis : int, default=None
        As in SciPy, the axis of the arrays that holds the observations. Each slice along it gives one output.
    vectorized : bool, default=None
        Whether a function takes `axis` and many permutations at once. None checks whether it has that parameter.
    batch : int, default=None
        The maximum number of permutations in one call of a vectorized function. None selects it from the sample size.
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
    TestResult
        The statistic, its p-value and its permutation distribution.

    References
    ----------
    Efron, B. and Tibshirani, R. J. (1993). An Introduction to the Bootstrap, chapter 15.

    Examples
    --------
    >>> import hedgerow as hr
    >>> treated = [94, 197, 16, 38, 99, 141, 23]
    >>> control = [52, 104, 146, 10, 50, 31, 40, 27, 46]
    >>> hr.permutation_test((treated, control), hr.stats.difference("mean"), "greater", n_resamples=20_000)
    statistic    pvalue
      30.6349  0.140559
    Exact p-value
    """
    check_option("alternative", alternative, ALTERNATIVES)
    max_permutations = n_resamples if n_resamples == math.inf else check_resample_count(n_resamples)
    seed = create_seed("rng", resolve_rng(rng, random_state))
    scheme = resolve_scheme(scheme)
    if not isinstance(scheme, Cases | Clusters) or getattr(scheme, "size", None):
        raise ValueError(
            f"A permutation test takes Cases(strata) or Clusters(groups, strata) as its scheme; got {scheme!r}."
        )
    resolved = resolve_statistic(statistic)
    if isinstance(resolved, SumStatistic) and resolved.formula is Ratio:
        raise ValueError(
            "A ratio of sums does not depend on how its rows are paired. To permute within pairs, pass "
            "hr.stats.relative_difference('mean') with paired=True."
        )
    permutation_type = permutation_type or _infer_permutation_type(resolved, paired)
    check_option("permutation_type", permutation_type, _PERMUTATION_TYPES)
    problem = ResamplingProblem.from_arguments(
        data,
        resolved,
        scheme,
        paired=permutation_type != "independent",
        nan_policy=nan_policy,
        axis=axis,
        vectorized=vectorized,
        batch=batch,
        min_rows=1,
    )
    if isinstance(scheme, Clusters) and (permutation_type != "independent" or len(problem.samples) == 1):
        raise ValueError(
            "Clusters can be permuted only between independent samples. Reduce each cluster to a row first."
        )
    is_distance = isinstance(resolved, KSDistance)
    if is_distance:
        check_distance_alternative(alternative)

    permute = permute_pairings if permutation_type == "pairings" else permute_sample_labels
    permutations = permute(problem, seed, max_permutations)
    bound_statistic = problem.bind_statistic(permutations.samples)
    # The observed statistic is replicate 0, which may be infinite. The placeholder passes the run's finiteness check.
    bound_statistic.estimate = np.zeros(bound_statistic.estimate.shape)
    plan = ResamplingPlan(scheme, permutations.draws).replace_thread_count(resolve_thread_count(n_jobs))
    run = ResamplingRun(bound_statistic, plan, progress=check_bool("progress", progress))
    return _create_result(run.compute_replicates(), "greater" if is_distance else alternative, permutations.is_exact)


def _infer_permutation_type(statistic: ResolvedStatistic, paired: bool) -> str:
    if isinstance(statistic, Statistic) and statistic.n_samples == 1 and statistic.n_columns > 1:
        return "pairings"
    return "samples" if check_bool("paired", paired) else "independent"


def _create_result(replicates: FloatArray, alternative: str, is_exact: bool) -> TestResult:
    """Replicate 0 is the observed statistic."""
    observed = replicates[..., 0]
    if np.isnan(observed).any():
        raise ValueError(f"The statistic must be a number, and on the original data it is {observed}.")
    n_undefined = np.isnan(replicates).sum(axis=-1).max()
    if n_undefined:
        warn(f"The statistic is NaN in {n_undefined} of the permutations, which are left out.")
    less = compute_upper_tail(-replicates, -observed)
    greater = compute_upper_tail(replicates, observed)
    return TestResult(
        statistic=observed[()],
        pvalue=select_pvalue(less, greater, alternative)[()],
        null_distribution=replicates if is_exact else replicates[..., 1:],
        is_exact=is_exact,
    )
