"""The `jackknife` function."""

from dataclasses import dataclass

import numpy as np

from hedgerow._bootstrap.driver import ResamplingRun
from hedgerow._bootstrap.intervals import ScalarOrArray
from hedgerow._bootstrap.jackknife_values import iter_jackknife_batches
from hedgerow._bootstrap.problem import ResamplingProblem
from hedgerow._resampling.scheme import Scheme
from hedgerow._resampling.statistic import StatisticLike
from hedgerow._summary import SummaryMixin, SummaryTable, format_output_names
from hedgerow._utils.numerics import compute_max_abs
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import FloatArray, IntArray, TableLike
from hedgerow._utils.warnings import warn
from hedgerow.schemes._cases import resolve_scheme
from hedgerow.stats._order_statistics import OrderStatistic
from hedgerow.stats._registry import get_inner_statistic

_N_PLANNED_RESAMPLES = 99  # arbitrary: only the plan's layouts are used, and none of its resamples is drawn


@dataclass(frozen=True, repr=False, eq=False)
class JackknifeResult(SummaryMixin):
    """The jackknife's estimates of bias and standard error.

    Attributes
    ----------
    estimate : float or ndarray
        The statistic of the data.
    bias : float or ndarray
        The estimated bias. `estimate - bias` is the bias-corrected estimate.
    standard_error : float or ndarray
        The estimated standard error.
    values : ndarray
        The statistic with each unit omitted, on the last axis. Units are in row order, or else ordered by stratum and
        then by cluster label. The values of independent samples are concatenated.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.jackknife([1, 2, 3], "mean").values.tolist()
    [2.5, 2.0, 1.5]
    """

    estimate: ScalarOrArray
    bias: ScalarOrArray
    standard_error: ScalarOrArray
    values: FloatArray

    def _create_summary_table(self) -> SummaryTable:
        columns = {"estimate": self.estimate, "bias": self.bias, "standard_error": self.standard_error}
        return SummaryTable("", format_output_names(np.shape(self.estimate)), columns)


def jackknife(
    data: TableLike,
    statistic: StatisticLike,
    *,
    scheme: Scheme | None = None,
    paired: bool | None = None,
    nan_policy: str = "raise",
    vectorized: bool | None = None,
    n_jobs: int | None = None,
) -> JackknifeResult:
    """Estimate the bias and standard error of a statistic by omitting each row in turn.

    The standard error of a quantile is not consistent, and gives a warning.

    Parameters
    ----------
    data : array-like, Series, DataFrame or tuple of those
        One sample of rows, or a tuple of samples.
    statistic : str, Statistic or callable
        Any statistic that `bootstrap` takes.
    scheme : Scheme, default=None
        Defines the units to omit: clusters with `schemes.Clusters`, blocks with a block scheme, and otherwise rows.
    paired : bool, default=None
        Whether row i of each sample belongs to the same case, as for `bootstrap`.
    nan_policy : {"raise", "omit"}, default="raise"
        Whether a row with a missing value is an error or is dropped.
    vectorized : bool, default=None
        Whether a function takes `axis` and many samples at once. None checks whether it has that parameter.
    n_jobs : int, default=None
        The number of threads. None uses every available core.

    Returns
    -------
    JackknifeResult
        The estimate, its bias and standard error, and the jackknife values.

    References
    ----------
    Efron, B. and Tibshirani, R. J. (1993). An Introduction to the Bootstrap, chapter 11.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> result = hr.jackknife([1, 2, 3, 6], np.var)
    >>> print(result.estimate, round(result.estimate - result.bias, 4))
    3.5 4.6667
    """
    problem = ResamplingProblem.from_arguments(
        data, statistic, resolve_scheme(scheme), paired=paired, nan_policy=nan_policy, vectorized=vectorized
    )
    n_threads = resolve_thread_count(n_jobs)
    run = ResamplingRun.from_problem(problem, seed=0, n_resamples=_N_PLANNED_RESAMPLES, n_threads=n_threads)
    inner_statistic = get_inner_statistic(problem.statistic)
    if isinstance(inner_statistic, OrderStatistic) and inner_statistic.is_quantile:
        warn("The jackknife's standard error of a quantile is not consistent. Use hr.bootstrap.")
    batches = list(iter_jackknife_batches(run.statistic, run.plan.draws, allows_grouping=False))
    values = np.concatenate([batch.values for batch in batches], axis=-1)
    strata = np.concatenate([batch.strata for batch in batches])
    if not np.isfinite(values).all():
        unit = np.isfinite(values).all(axis=0).argmin()
        raise ValueError(f"The statistic is not finite when unit {unit} is left out.")
    estimate = run.statistic.estimate
    bias, standard_error = _compute_bias_and_standard_error(estimate.ravel(), values, strata)
    return JackknifeResult(
        estimate=estimate[()],
        bias=bias.reshape(estimate.shape)[()],
        standard_error=standard_error.reshape(estimate.shape)[()],
        values=values.reshape(*estimate.shape, -1),
    )


def _compute_bias_and_standard_error(
    estimates: FloatArray, values: FloatArray, strata: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Sum the bias and the variance over strata. `values` is (n_outputs, n_units), and `strata` is sorted."""
    deviations = values / 2 - estimates[:, None] / 2  # a difference of halves cannot overflow
    scales = compute_max_abs(deviations, axis=1)
    deviations /= scales[:, None]
    stratum_starts = np.flatnonzero(np.concatenate([[True], strata[1:] != strata[:-1]]))
    stratum_sizes = np.diff(stratum_starts, append=len(strata))
    means = np.add.reduceat(deviations, stratum_starts, axis=1) / stratum_sizes
    deviations -= means if len(stratum_starts) == 1 else means.repeat(stratum_sizes, axis=1)
    sums_of_squares = np.add.reduceat(np.square(deviations, out=deviations), stratum_starts, axis=1)
    scaled_bias = (means * (stratum_sizes - 1)).sum(axis=1)
    scaled_error = np.sqrt((sums_of_squares * (1 - 1 / stratum_sizes)).sum(axis=1))
    return 2 * scaled_bias * scales, 2 * scaled_error * scales
