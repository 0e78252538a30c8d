"""Confidence intervals for a binomial proportion, and for a difference of two."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import betaincinv

from hedgerow._bootstrap.interval_methods import check_method
from hedgerow._bootstrap.intervals import STANDARD_NORMAL, Interval, ScalarOrArray, compute_bound_levels
from hedgerow._core import compute_wilson_bound
from hedgerow._data.alignment import check_same_index
from hedgerow._data.arrays import as_numbers
from hedgerow._utils.types import Array, FloatArray
from hedgerow._utils.warnings import warn


class _Counts(NamedTuple):
    successes: FloatArray
    trials: FloatArray  # of the same shape

    def compute_proportions(self) -> FloatArray:
        return self.successes / self.trials


# From (counts, the level of the bound, whether it is the upper bound).
type _BoundFunction = Callable[[_Counts, float, bool], FloatArray]


def _compute_wilson_bound(counts: _Counts, level: float, is_upper: bool) -> FloatArray:
    z = STANDARD_NORMAL.inv_cdf(level)
    return np.asarray(compute_wilson_bound(counts.compute_proportions(), counts.trials, z))


def _compute_clopper_pearson_bound(counts: _Counts, level: float, is_upper: bool) -> FloatArray:
    failures = counts.trials - counts.successes
    if is_upper:
        return _compute_beta_quantiles(counts.successes + 1, failures, level)
    return _compute_beta_quantiles(counts.successes, failures + 1, level)


def _compute_jeffreys_bound(counts: _Counts, level: float, is_upper: bool) -> FloatArray:
    return _compute_beta_quantiles(counts.successes + 0.5, counts.trials - counts.successes + 0.5, level)


def _compute_agresti_coull_bound(counts: _Counts, level: float, is_upper: bool) -> FloatArray:
    n_added = STANDARD_NORMAL.inv_cdf(level) ** 2
    return _compute_wald_bound(_Counts(counts.successes + n_added / 2, counts.trials + n_added), level, is_upper)


def _compute_wald_bound(counts: _Counts, level: float, is_upper: bool) -> FloatArray:
    proportions = counts.compute_proportions()
    standard_errors = np.sqrt(proportions * (1 - proportions) / counts.trials)
    return np.asarray(proportions + STANDARD_NORMAL.inv_cdf(level) * standard_errors)


_METHODS: frozendict[str, _BoundFunction] = frozendict(
    wilson=_compute_wilson_bound,
    exact=_compute_clopper_pearson_bound,
    jeffreys=_compute_jeffreys_bound,
    agresti_coull=_compute_agresti_coull_bound,
    wald=_compute_wald_bound,
)


def proportion_interval(
    successes: ArrayLike,
    trials: ArrayLike,
    method: str = "wilson",
    *,
    minus: tuple[ArrayLike, ArrayLike] | None = None,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
) -> Interval:
    """Compute a confidence interval for a proportion, or for each of an array of proportions.

    Parameters
    ----------
    successes : int or array-like of int
        The number of successes.
    trials : int or array-like of int
        The number of trials. It is broadcast against `successes`.
    method : {"wilson", "exact", "jeffreys", "agresti_coull", "wald"}, default="wilson"
        "exact" is the Clopper-Pearson interval, and only its coverage is always at least `confidence_level`. The
        coverage of "wald" is far lower near 0 and 1.
    minus : tuple of (successes, trials), default=None
        The counts of a second, independent sample. The interval is then for the first proportion minus the second, and
        combines the two intervals that `method` gives. For two models on the same rows, use `compare_scores`.
    confidence_level : float, default=0.95
        The nominal coverage of the interval.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        "less" computes only the upper bound, and "greater" only the lower. The other is the end of the possible range.

    Returns
    -------
    Interval
        The bounds, with the broadcast shape of the counts.

    References
    ----------
    Brown, L. D., Cai, T. T. and DasGupta, A. (2001). Interval estimation for a binomial proportion.

    Newcombe, R. G. (1998). Interval estimation for the difference between independent proportions: comparison of
    eleven methods.

    Examples
    --------
    >>> import hedgerow as hr
    >>> print("%.4f %.4f" % hr.proportion_interval(81, 263))
    0.2553 0.3662
    >>> print("%.4f %.4f" % hr.proportion_interval(56, 70, minus=(48, 80)))
    0.0524 0.3339
    """
    method = check_method(method, _METHODS)
    levels = compute_bound_levels(confidence_level, alternative)
    samples = _read_samples(successes, trials, minus)
    if method == "wald" and any(((count == 0) | (count == total)).any() for count, total in samples):
        warn("method='wald' gives an interval of no width for a proportion of 0 or 1. Use method='wilson'.")
    return Interval(
        low=_compute_bound(_METHODS[method], samples, levels.low, is_upper=False),
        high=_compute_bound(_METHODS[method], samples, levels.high, is_upper=True),
    )


def _compute_bound(
    method: _BoundFunction, samples: list[_Counts], level: float | None, is_upper: bool
) -> ScalarOrArray:
    """Return a bound for one sample's proportions, or for the first sample's minus the second's."""
    min_value = 0.0 if len(samples) == 1 else -1.0
    if level is None:
        shape = np.broadcast_shapes(*(counts.successes.shape for counts in samples))
        return np.full(shape, 1.0 if is_upper else min_value)[()]
    bounds = _compute_one_sample_bound(method, samples[0], level, is_upper)
    if len(samples) == 2:
        first = samples[0].compute_proportions()
        second = samples[1].compute_proportions()
        second_bounds = _compute_one_sample_bound(method, samples[1], 1 - level, not is_upper)
        bounds = first - second + np.sign(level - 0.5) * np.hypot(bounds - first, second_bounds - second)
    return bounds.clip(min_value, 1, out=bounds if bounds.ndim else None)[()]


def _compute_one_sample_bound(method: _BoundFunction, counts: _Counts, level: float, is_upper: bool) -> FloatArray:
    bounds = method(counts, level, is_upper)
    if is_upper:
        bounds[counts.successes == counts.trials] = 1
    else:
        bounds[counts.successes == 0] = 0
    return bounds


def _compute_beta_quantiles(a: FloatArray, b: FloatArray, level: float) -> FloatArray:
    """A quantile takes microseconds and counts repeat, so each distinct pair is evaluated once."""
    distinct_pairs, indices = np.unique(a + 1j * b, return_inverse=True)
    return np.asarray(betaincinv(distinct_pairs.real, distinct_pairs.imag, level)[indices].reshape(a.shape))


def _read_samples(successes: ArrayLike, trials: ArrayLike, minus: tuple[ArrayLike, ArrayLike] | None) -> list[_Counts]:
    if minus is None:
        check_same_index({"successes": successes, "trials": trials})
        return [_read_counts(successes, trials)]
    if not isinstance(minus, tuple | list) or len(minus) != 2:
        raise TypeError(f"minus must be a pair, (successes, trials); got {minus!r}.")
    check_same_index({"successes": successes, "trials": trials, "minus[0]": minus[0], "minus[1]": minus[1]})
    first = _read_counts(successes, trials)
    second = _read_counts(*minus, name_suffix=" in minus")
    try:
        np.broadcast_shapes(first.trials.shape, second.trials.shape)
    except ValueError:
        raise ValueError(
            f"The counts have shape {first.trials.shape}, and those in minus have {second.trials.shape}."
        ) from None
    return [first, second]


def _read_counts(successes: ArrayLike, trials: ArrayLike, name_suffix: str = "") -> _Counts:
    successes_name = f"successes{name_suffix}"
    trials_name = f"trials{name_suffix}"
    success_counts = as_numbers(successes, successes_name)
    trial_counts = as_numbers(trials, trials_name)
    _check_counts(success_counts, successes_name, min_count=0)
    _check_counts(trial_counts, trials_name, min_count=1)
    try:
        counts = _Counts(*np.broadcast_arrays(success_counts.astype(np.float64), trial_counts.astype(np.float64)))
    except ValueError:
        raise ValueError(
            f"{successes_name} has shape {success_counts.shape}, and {trials_name} {trial_counts.shape}."
        ) from None
    is_excessive = counts.successes > counts.trials
    if is_excessive.any():
        raise ValueError(
            f"{successes_name} cannot exceed {trials_name}; "
            f"got {counts.successes[is_excessive][0]:g} of {counts.trials[is_excessive][0]:g}."
        )
    return counts


def _check_counts(values: Array, name: str, min_count: int) -> None:
    is_valid = values >= min_count
    if values.dtype.kind == "f":
        is_valid = is_valid & (values < np.inf) & (values == np.rint(values))
    if not is_valid.all():
        raise ValueError(f"{name} must hold integers of at least {min_count}; got {values[~is_valid][0]}.")
