"""The public functions that create statistics."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._core import OrderStatisticKind
from hedgerow._data.arrays import as_numbers
from hedgerow._data.vectors import read_probability_levels
from hedgerow._resampling.statistic import ResolvedStatistic, Statistic, StatisticLike
from hedgerow._utils.validation import is_real
from hedgerow.stats._contrasts import Difference
from hedgerow.stats._formulas import Ratio
from hedgerow.stats._order_statistics import KSDistance, OrderStatistic
from hedgerow.stats._registry import resolve_statistic
from hedgerow.stats._sums import SumStatistic


def quantile(q: ArrayLike) -> Statistic:
    """Create the statistic that computes one or more quantiles.

    It interpolates linearly, as `np.quantile` does by default. The replicates of `schemes.Bayesian` invert the
    weighted distribution function instead.

    Parameters
    ----------
    q : float or array-like of shape (n_levels,)
        The levels, from 0 to 1.

    Returns
    -------
    Statistic
        A statistic of one sample, with the shape of `q`. It is applied to each column of a table.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.bootstrap(range(101), hr.stats.quantile([0.1, 0.9]), rng=0).estimate
    array([10., 90.])
    """
    return OrderStatistic(OrderStatisticKind.QUANTILES, read_probability_levels(q, "q"))


def trimmed_mean(cut: float) -> Statistic:
    """Create the statistic that computes a trimmed mean, as `scipy.stats.trim_mean` does.

    Parameters
    ----------
    cut : float
        The fraction of the rows to remove from each tail, in [0, 0.5). The number of rows is rounded down.

    Returns
    -------
    Statistic
        A statistic of one sample. It is applied to each column of a table.

    Examples
    --------
    >>> import hedgerow as hr
    >>> values = [*range(1, 20), 1000]
    >>> round(float(hr.bootstrap(values, hr.stats.trimmed_mean(0.1), rng=0).estimate), 2)
    10.5
    """
    if not (is_real(cut) and 0 <= cut < 0.5):
        raise ValueError(f"cut must be a fraction in [0, 0.5); got {cut!r}.")
    return OrderStatistic(OrderStatisticKind.TRIMMED_MEAN, np.array(float(cut)))


def ecdf(points: ArrayLike) -> Statistic:
    """Create the statistic that evaluates the empirical distribution function.

    Its value at a point is the fraction of the rows at or below that point. The result's `band()` gives a
    simultaneous confidence band over all the points.

    Parameters
    ----------
    points : float or array-like of shape (n_points,)
        The points at which to evaluate the function.

    Returns
    -------
    Statistic
        A statistic of one sample, with the shape of `points`. It is applied to each column of a table.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.bootstrap(range(1, 101), hr.stats.ecdf([25, 60]), rng=0).estimate
    array([0.25, 0.6 ])
    """
    values = np.array(as_numbers(points, "points"), dtype=np.float64)
    if values.ndim > 1 or values.size == 0 or np.isnan(values).any():
        raise ValueError(f"points must be a number or a list of numbers; got {points!r}.")
    return OrderStatistic(OrderStatisticKind.ECDF, values)


def ks_distance() -> Statistic:
    """Create the two-sample Kolmogorov-Smirnov statistic.

    It is the maximum absolute difference between the two samples' empirical distribution functions.

    Returns
    -------
    Statistic
        A statistic of two samples. It is applied to each pair of corresponding columns.

    Examples
    --------
    >>> import hedgerow as hr
    >>> result = hr.permutation_test((range(20), range(5, 25)), hr.stats.ks_distance(), rng=0)
    >>> round(float(result.statistic), 2)
    0.25
    """
    return KSDistance()


def ratio(numerator: Hashable, denominator: Hashable) -> Statistic:
    """Create the statistic that divides the sum of one column by the sum of another.

    Parameters
    ----------
    numerator : str or int
        The name or index of the numerator's column.
    denominator : str or int
        The name or index of the denominator's column.

    Returns
    -------
    Statistic
        A scalar statistic of one table.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import pandas as pd
    >>> visits = pd.DataFrame({"user": [1, 1, 2, 3, 4, 4], "clicks": [1, 0, 2, 0, 3, 0], "views": [4, 1, 5, 2, 7, 5]})
    >>> click_rate = hr.stats.ratio("clicks", "views")
    >>> print(hr.bootstrap(visits, click_rate, scheme=hr.schemes.Clusters("user"), rng=0).estimate)
    0.25
    """
    return SumStatistic(Ratio, columns=(numerator, denominator))


def difference(statistic: StatisticLike) -> Statistic:
    """Create the statistic `s(a) - s(b)` of two samples `(a, b)`.

    Parameters
    ----------
    statistic : str, Statistic or callable
        The statistic `s` of one sample, in any form that `bootstrap` accepts.

    Returns
    -------
    Statistic
        A statistic of two samples, with the shape of `s`.

    Examples
    --------
    >>> import hedgerow as hr
    >>> treated = range(10, 31)
    >>> control = range(0, 31)
    >>> round(float(hr.bootstrap((treated, control), hr.stats.difference("mean"), rng=0).estimate), 2)
    5.0
    """
    return Difference(_resolve_one_sample_statistic(statistic), is_relative=False)


def relative_difference(statistic: StatisticLike) -> Statistic:
    """Create the statistic `s(a) / s(b) - 1` of two samples `(a, b)`.

    Parameters
    ----------
    statistic : str, Statistic or callable
        The statistic `s` of one sample, in any form that `bootstrap` accepts.

    Returns
    -------
    Statistic
        A statistic of two samples, with the shape of `s`.

    Examples
    --------
    >>> import hedgerow as hr
    >>> treated = range(20, 41)
    >>> control = range(5, 36)
    >>> round(float(hr.bootstrap((treated, control), hr.stats.relative_difference("mean"), rng=0).estimate), 2)
    0.5
    """
    return Difference(_resolve_one_sample_statistic(statistic), is_relative=True)


def _resolve_one_sample_statistic(statistic: StatisticLike) -> ResolvedStatistic:
    resolved = resolve_statistic(statistic)
    if getattr(resolved, "n_samples", 1) > 1:
        raise ValueError(f"statistic must take one sample; got {resolved!r}, which already compares two samples.")
    return resolved
