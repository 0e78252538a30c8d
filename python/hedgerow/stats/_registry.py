"""Lookup of built-in statistics by name or by NumPy function."""

import numpy as np

from hedgerow._core import OrderStatisticKind
from hedgerow._resampling.statistic import ResolvedStatistic, Statistic, StatisticFunction, StatisticLike
from hedgerow._utils.validation import check_option
from hedgerow.stats._compiled import CompiledStatistic, is_compiled_function
from hedgerow.stats._contrasts import Difference
from hedgerow.stats._formulas import Correlation, Mean, Ratio, StandardDeviation, Variance
from hedgerow.stats._order_statistics import OrderStatistic
from hedgerow.stats._sums import SumStatistic

_STATISTICS_BY_NAME: frozendict[str, Statistic] = frozendict(
    mean=SumStatistic(Mean),
    median=OrderStatistic(OrderStatisticKind.QUANTILES, np.array(0.5)),
    var=SumStatistic(Variance, ddof=1),
    std=SumStatistic(StandardDeviation, ddof=1),
    correlation=SumStatistic(Correlation),
    ratio=SumStatistic(Ratio),
)
# Searched by identity, since a user's callable need not be hashable.
_NUMPY_EQUIVALENTS: tuple[tuple[StatisticFunction, Statistic], ...] = (
    (np.mean, _STATISTICS_BY_NAME["mean"]),
    (np.median, _STATISTICS_BY_NAME["median"]),
    (np.var, SumStatistic(Variance, ddof=0)),
    (np.std, SumStatistic(StandardDeviation, ddof=0)),
)


def resolve_statistic(statistic: StatisticLike) -> ResolvedStatistic:
    """Validate the argument `statistic`, and return a `Statistic` or a Python function."""
    if isinstance(statistic, str):
        return _STATISTICS_BY_NAME[check_option("statistic", statistic, _STATISTICS_BY_NAME)]
    if is_compiled_function(statistic):
        return CompiledStatistic(statistic)
    if isinstance(statistic, Statistic) or callable(statistic):
        return statistic
    raise TypeError(f"statistic must be a name, an object from hedgerow.stats or a function; got {statistic!r}.")


def get_inner_statistic(statistic: ResolvedStatistic) -> ResolvedStatistic:
    """Return the one-sample statistic that a difference compares. Any other statistic is returned unchanged."""
    return statistic.inner if isinstance(statistic, Difference) else statistic


def get_native_equivalent(statistic: ResolvedStatistic) -> ResolvedStatistic:
    """Replace a NumPy function, also inside a difference, by the built-in statistic with the same value, if any."""
    if isinstance(statistic, Difference):
        return Difference(get_native_equivalent(statistic.inner), statistic.is_relative)
    for function, native_statistic in _NUMPY_EQUIVALENTS:
        if function is statistic:
            return native_statistic
    return statistic
