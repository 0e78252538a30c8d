"""The result of a bootstrap."""

from functools import cached_property
from typing import Any

import numpy as np

from hedgerow._bootstrap.inference import BootstrapInference, Inference, ResultFields
from hedgerow._bootstrap.intervals import Interval, ScalarOrArray
from hedgerow._bootstrap.method_selection import MethodSelector
from hedgerow._summary import SummaryMixin, SummaryTable
from hedgerow._utils.types import FloatArray

_MAX_OUTPUTS_FOR_MONTE_CARLO_ERROR = 20  # with more outputs, printing omits it to save time


class BootstrapResult(SummaryMixin):
    """A bootstrap distribution, with its confidence interval and standard error.

    Values have the shape of the statistic. A result refers to its data, so that `interval` can apply any method. A
    pickled result does not, so it gives a "studentized", "double" or "band" interval only if it already has.

    Attributes
    ----------
    estimate : float or ndarray
        The statistic of the data.
    confidence_interval : Interval
        The interval at `confidence_level`.
    method : str
        The method that gave `confidence_interval`.
    confidence_level : float
        The nominal coverage of `confidence_interval`.
    alternative : str
        "two-sided", "less" or "greater".
    bootstrap_distribution : ndarray
        The statistic of each resample, on the last axis.
    probabilities : ndarray or None
        The probability of each resample under `schemes.Exact`, and otherwise None.
    standard_error : float or ndarray
        The standard deviation of the replicates.
    bias : float or ndarray
        The mean of the replicates minus `estimate`.
    monte_carlo_error : Interval
        The estimated standard deviation of each bound of `confidence_interval` over runs with other seeds.
    scheme : Scheme
        The scheme, with any block length or order that was selected from the data.
    names : list of str or None
        The column names, for a statistic of each column of a frame.
    note : str
        Anything unusual in the resampling, such as omitted rows.

    Examples
    --------
    >>> import hedgerow as hr
    >>> result = hr.bootstrap([1, 2, 3, 6], "mean", scheme=hr.schemes.Exact(), method="percentile")
    >>> print(result.estimate, round(result.standard_error, 3))
    3.0 0.935
    >>> low, high = result.interval(confidence_level=0.8)
    >>> print(low, high)
    1.75 4.25
    """

    def __init__(self, inference: Inference) -> None:
        fields = inference.fields
        self.estimate = fields.estimate
        self.confidence_interval = fields.confidence_interval
        self.method = fields.method
        self.confidence_level = fields.confidence_level
        self.alternative = fields.alternative
        self.scheme = fields.scheme
        self.names = fields.names
        self.probabilities = fields.probabilities
        self._inference = inference

    @property
    def bootstrap_distribution(self) -> FloatArray:
        """The statistic of each resample, on the last axis. It is NaN where the statistic is undefined."""
        return self._inference.replicates

    @property
    def note(self) -> str:
        """Anything unusual in the resampling, or an empty string."""
        return self._inference.note

    @cached_property
    def standard_error(self) -> ScalarOrArray:
        """The standard deviation of the replicates."""
        return self._inference.compute_standard_error()

    @cached_property
    def bias(self) -> ScalarOrArray:
        """The mean of the replicates minus `estimate`."""
        return self._inference.compute_bias()

    @cached_property
    def monte_carlo_error(self) -> Interval:
        """The estimated standard deviation of each bound over runs with other seeds."""
        return self._inference.compute_monte_carlo_error()

    def interval(
        self, confidence_level: float | None = None, method: str | None = None, alternative: str | None = None
    ) -> Interval:
        """Compute another confidence interval from the same resamples.

        Parameters
        ----------
        confidence_level : float, default=None
            The nominal coverage. None uses that of the result.
        method : str, default=None
            Any `method` of the call that gave this result. None uses the one that was passed to it.
        alternative : {"two-sided", "less", "greater"}, default=None
            Which bounds to compute. None uses that of the result.

        Returns
        -------
        Interval
            The bounds, with the shape of `estimate`. The open side of a one-sided interval is infinite.
        """
        return self._inference.compute_interval(
            self.confidence_level if confidence_level is None else confidence_level,
            method,
            self.alternative if alternative is None else alternative,
        )

    def band(self, confidence_level: float | None = None) -> Interval:
        """Compute simultaneous intervals, which cover all outputs of the statistic at once.

        The half-widths are one multiple of each output's standard error, and those of a distribution function are all
        equal. For scores, each output has its usual interval, at a higher confidence level.

        Parameters
        ----------
        confidence_level : float, default=None
            The nominal probability that every interval covers. None uses that of the result.

        Returns
        -------
        Interval
            The bounds, with the shape of `estimate`.
        """
        return self._inference.compute_band(self.confidence_level if confidence_level is None else confidence_level)

    def _get_output_names(self) -> list[str]:
        return self._inference.get_output_names()

    def _get_variance_deficit(self) -> float:
        """Return the fraction of the variance that the replicates lack."""
        return self._inference.outputs[0].variance_deficit

    def _create_summary_table(self) -> SummaryTable:
        n_outputs = np.size(self.estimate)
        noun = "intervals" if n_outputs > 1 else "interval"
        description = f"{100 * self.confidence_level:g}% {noun}: {self._inference.describe_method()}"
        if n_outputs <= _MAX_OUTPUTS_FOR_MONTE_CARLO_ERROR:
            max_error = np.max(self.monte_carlo_error)
            if max_error:
                description += f"; Monte Carlo error up to {max_error:.2g}"
        low, high = self.confidence_interval
        columns = {"estimate": self.estimate, "low": low, "high": high, "standard_error": self.standard_error}
        if hasattr(self, "pvalue"):
            columns["pvalue"] = self.pvalue
        return SummaryTable("", self._get_output_names(), columns, [description, self.note])

    def _get_stored_state(self) -> dict[str, Any]:
        state = dict(vars(self))
        del state["_inference"]
        return state | self._inference.export_state()

    def _set_stored_state(self, state: dict[str, Any]) -> None:
        fields = ResultFields(*(state[name] for name in ResultFields._fields))
        self._inference = self._restore_inference(fields, state)
        vars(self).update(state)

    def _restore_inference(self, fields: ResultFields, state: dict[str, Any]) -> Inference:
        """Undo `Inference.export_state`, and remove its keys from `state`."""
        return BootstrapInference.from_state(fields, state, MethodSelector.from_state(state))
