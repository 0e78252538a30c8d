"""The result of `bootstrap_regression`."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from hedgerow._bootstrap.hypothesis_tests import TestResult
from hedgerow._bootstrap.intervals import ALTERNATIVES, Interval
from hedgerow._regression.inference import RegressionInference
from hedgerow._regression.resamplers import Resampler
from hedgerow._resampling.scheme import Scheme
from hedgerow._summary import SummaryMixin, SummaryTable
from hedgerow._utils.types import FloatArray
from hedgerow._utils.validation import check_option, is_integer, is_real
from hedgerow._utils.warnings import warn


class RegressionResult(SummaryMixin):
    """Least-squares coefficients, with bootstrap standard errors, tests and intervals that are computed on first use.

    Attributes
    ----------
    names : list of str
        The names of the coefficients, with the intercept first. A categorical column has one for each category but its
        first.
    estimate : ndarray of shape (n_coefficients,)
        The least-squares coefficients.
    confidence_interval : Interval
        For each coefficient, the null values that `test` does not reject at `confidence_level`.
    confidence_level : float
        The nominal coverage of `confidence_interval`.
    standard_error : ndarray of shape (n_coefficients,)
        The standard deviation of the replicates.
    bootstrap_distribution : ndarray of shape (n_coefficients, n_resamples)
        The coefficients of each resample.
    scheme : Scheme
        The resampling scheme.
    note : str
        Anything unusual in the resampling, such as omitted resamples.

    Examples
    --------
    >>> import hedgerow as hr
    >>> x = list(range(10))
    >>> y = [1.2, 2.9, 5.1, 7.0, 8.8, 11.3, 12.9, 15.2, 16.8, 19.1]
    >>> result = hr.bootstrap_regression(x, y)
    >>> result.names, result.estimate.round(1).tolist()
    (['intercept', 'x0'], [1.1, 2.0])
    >>> result.test("x0").is_exact
    True
    """

    def __init__(self, resampler: Resampler, scheme: Scheme, confidence_level: float, note: str) -> None:
        self.names = resampler.fit.names
        self.estimate = resampler.fit.coefficients
        self.scheme = scheme
        self.confidence_level = confidence_level
        self.note = note
        self._inference = RegressionInference(resampler)

    @cached_property
    def bootstrap_distribution(self) -> FloatArray:
        """The coefficients of each resample, on the last axis. They are NaN if its columns are collinear."""
        return self._inference.compute_replicates()

    @cached_property
    def standard_error(self) -> FloatArray:
        """The standard deviation of each coefficient's replicates."""
        return self._inference.compute_standard_errors(self.bootstrap_distribution)

    @cached_property
    def confidence_interval(self) -> Interval:
        """For each coefficient, the null values that `test` does not reject at `confidence_level`."""
        return self.interval()

    def test(self, coefficient: int | str, null: float = 0.0, alternative: str = "two-sided") -> TestResult:
        """Test whether the true value of a coefficient is `null`.

        Parameters
        ----------
        coefficient : int or str
            An index into `estimate`, or one of `names`.
        null : float, default=0.0
            The value under the null hypothesis.
        alternative : {"two-sided", "less", "greater"}, default="two-sided"
            How the true value differs from `null` under the alternative hypothesis. A two-sided test uses |t|.

        Returns
        -------
        TestResult
            The t statistic, its p-value and its bootstrap distribution. The standard error in t is cluster-robust or,
            with `schemes.Residual`, classical.
        """
        check_option("alternative", alternative, ALTERNATIVES)
        if not (is_real(null) and math.isfinite(null)):
            raise ValueError(f"null must be a finite number; got {null!r}.")
        index = self._find_coefficient(coefficient)
        if self.note:
            warn(self.note)
        return self._inference.test_coefficient(index, null, alternative)

    def interval(
        self, confidence_level: float | None = None, method: str = "auto", alternative: str = "two-sided"
    ) -> Interval:
        """Compute other confidence intervals from the same resamples.

        Parameters
        ----------
        confidence_level : float, default=None
            The nominal coverage. None uses that of the result.
        method : {"auto", "studentized", "percentile", "basic"}, default="auto"
            "auto" and "studentized" invert `test`. The others use quantiles of `bootstrap_distribution`.
        alternative : {"two-sided", "less", "greater"}, default="two-sided"
            "less" gives only upper bounds, and "greater" only lower bounds.

        Returns
        -------
        Interval
            The bounds of each coefficient. If no value can be rejected they are infinite, with a warning.
        """
        if confidence_level is None:
            confidence_level = self.confidence_level
        method = check_option("method", str(method).lower(), ("auto", "studentized", "percentile", "basic"))
        levels = self._inference.compute_levels(confidence_level, alternative)
        if method in ("auto", "studentized"):
            interval = self._inference.invert_tests(confidence_level, alternative)
        else:
            replicates = self.bootstrap_distribution
            interval = self._inference.compute_quantile_interval(replicates, levels, is_basic=method == "basic")
        is_unbounded = np.isinf(interval).sum(axis=0) > levels.count(None)
        if is_unbounded.any():
            name = self.names[is_unbounded.argmax()]
            warn(
                f"No value of {name!r} can be rejected at this level, so its interval is infinite. {self.note}".strip()
            )
        return interval

    def _find_coefficient(self, coefficient: int | str) -> int:
        n_coefficients = len(self.names)
        if is_integer(coefficient) and -n_coefficients <= coefficient < n_coefficients:
            return int(coefficient) % n_coefficients
        if coefficient in self.names:
            return self.names.index(str(coefficient))
        raise ValueError(f"coefficient must be an index into estimate or one of {self.names}; got {coefficient!r}.")

    def _create_summary_table(self) -> SummaryTable:
        low, high = self.confidence_interval
        columns = {
            "estimate": self.estimate,
            "low": low,
            "high": high,
            "standard_error": self.standard_error,
            "pvalue": self._inference.compute_pvalues(),
        }
        n_resamples = self._inference.resampler.n_resamples
        description = f"{100 * self.confidence_level:g}% intervals from {n_resamples} resamples by {self.scheme!r}"
        return SummaryTable("", self.names, columns, [description, self.note])

    def _get_stored_state(self) -> dict[str, Any]:
        state = dict(vars(self))
        del state["_inference"]
        resampler = self._inference.resampler
        return state | {"_resampler": resampler, "_fit": resampler.fit, "_pivots": self._inference.pivots_by_index}

    def _set_stored_state(self, state: dict[str, Any]) -> None:
        del state["_fit"]  # the resampler holds it too
        self._inference = RegressionInference(state.pop("_resampler"), state.pop("_pivots"))
        vars(self).update(state)
