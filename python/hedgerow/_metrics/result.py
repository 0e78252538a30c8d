"""The results of `score_interval` and `compare_scores`."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from hedgerow._bootstrap.distribution import OutputDistribution
from hedgerow._bootstrap.inference import ResultFields, describe_resampling
from hedgerow._bootstrap.intervals import Interval, ScalarOrArray
from hedgerow._bootstrap.result import BootstrapResult
from hedgerow._metrics.inference import DIFFERENCE_SUFFIX, ScoreInference, ScoreMethodSelector, compute_adjusted_band
from hedgerow._utils.types import FloatArray


class ScoreResult(BootstrapResult):
    """A `BootstrapResult` for a model's score, or for the difference between two models' scores.

    Attributes
    ----------
    estimate : float or ndarray
        The score, or model a's score minus model b's. With `average=None` it has one value per class.
    confidence_interval : Interval
        The interval at `confidence_level`.
    standard_error : float or ndarray
        The standard deviation of the replicates or, with `method="delong"`, DeLong's standard error.
    pvalue : float or ndarray
        Only for a difference: the p-value of the null hypothesis that the two models have equal scores.
    names : list of str or None
        The classes, with `average=None`.

    Notes
    -----
    The other attributes are those of `BootstrapResult`.

    Examples
    --------
    >>> import hedgerow as hr
    >>> result = hr.score_interval([1] * 20, [1] * 18 + [0] * 2, "accuracy")
    >>> low, high = result.confidence_interval
    >>> print(f"{result.estimate:.2f} ({low:.2f} to {high:.2f})")
    0.90 (0.70 to 0.97)
    """

    _inference: ScoreInference

    @cached_property
    def pvalue(self) -> ScalarOrArray:
        """The p-value of the null hypothesis that the two models have equal scores. One model's score has none."""
        if not self._inference.selector.is_paired:
            raise AttributeError("One model's score has no pvalue. compare_scores gives one.")
        return self._inference.compute_pvalue(np.zeros(np.shape(self.estimate)), self.alternative)

    def _restore_inference(self, fields: ResultFields, state: dict[str, Any]) -> ScoreInference:
        return ScoreInference.from_state(fields, state, ScoreMethodSelector.from_state(state))


class ScoresResult(BootstrapResult):
    """A `BootstrapResult` for several metrics, from one set of resamples.

    Values are vectors in the order of `names`. `result["f1"]` is the `ScoreResult` of one metric, and iteration yields
    the metrics' names.

    Attributes
    ----------
    names : list of str
        The name of each output: a metric, or with `average=None` a metric and a class.
    estimate : ndarray
        The scores, or model a's scores minus model b's.
    confidence_interval : Interval
        The interval of each output at `confidence_level`. `band` gives simultaneous intervals.
    method : str
        The distinct methods of the metrics' intervals, separated by commas.
    pvalue : ndarray
        Only for differences: the p-value of each output, without adjustment for multiplicity.

    Notes
    -----
    The other attributes are those of `BootstrapResult`.

    Examples
    --------
    >>> import hedgerow as hr
    >>> result = hr.score_interval([0, 1] * 10, [0, 1] * 9 + [0, 0], ["accuracy", "recall"], rng=0)
    >>> result.names, result.estimate.round(2).tolist()
    (['accuracy', 'recall'], [0.95, 0.9])
    >>> result["recall"].method
    'wilson'
    """

    _inference: _StackedInference

    def __init__(self, results: dict[str, ScoreResult]) -> None:
        notes = dict.fromkeys(result.note for result in results.values() if result.note)
        super().__init__(_StackedInference(results, " ".join(notes)))

    def __getitem__(self, metric: str) -> ScoreResult:
        return self._inference.results[metric]

    def __iter__(self) -> Iterator[str]:
        return iter(self._inference.results)

    @property
    def pvalue(self) -> FloatArray:
        """The p-value of each difference between two models. One model's scores have none."""
        return _concatenate(result.pvalue for result in self._inference.results.values())

    def _restore_inference(self, fields: ResultFields, state: dict[str, Any]) -> _StackedInference:
        del state["_is_cdf"]
        return _StackedInference(state.pop("_results"), state.pop("note"))


class _StackedInference:
    """The `Inference` that concatenates the outputs of several results."""

    def __init__(self, results: dict[str, ScoreResult], note: str) -> None:
        self.results = results
        self.note = note

    @cached_property
    def fields(self) -> ResultFields:
        results = list(self.results.values())
        return ResultFields(
            estimate=_concatenate(result.estimate for result in results),
            confidence_interval=_concatenate_intervals(result.confidence_interval for result in results),
            method=", ".join(dict.fromkeys(result.method for result in results)),
            confidence_level=results[0].confidence_level,
            alternative=results[0].alternative,
            scheme=results[0].scheme,
            names=self.get_output_names(),
            probabilities=results[0].probabilities,
        )

    @property
    def replicates(self) -> FloatArray:
        replicates = _concatenate(result.bootstrap_distribution for result in self.results.values())
        return replicates.reshape(len(self.fields.estimate), -1)

    @property
    def outputs(self) -> list[OutputDistribution]:
        return [output for result in self.results.values() for output in result._inference.outputs]

    def compute_interval(self, confidence_level: float, method: str | None, alternative: str) -> Interval:
        results = self.results.values()
        return _concatenate_intervals(result.interval(confidence_level, method, alternative) for result in results)

    def compute_band(self, confidence_level: float) -> Interval:
        return compute_adjusted_band(self, confidence_level)

    def compute_standard_error(self) -> FloatArray:
        return _concatenate(result.standard_error for result in self.results.values())

    def compute_bias(self) -> FloatArray:
        return _concatenate(result.bias for result in self.results.values())

    def compute_monte_carlo_error(self) -> Interval:
        return _concatenate_intervals(result.monte_carlo_error for result in self.results.values())

    def get_output_names(self) -> list[str]:
        return [name for result in self.results.values() for name in result._get_output_names()]

    def describe_method(self) -> str:
        is_paired = all(result._inference.selector.is_paired for result in self.results.values())
        return describe_resampling(self) + (DIFFERENCE_SUFFIX if is_paired else "")

    def export_state(self) -> dict[str, Any]:
        return {"note": self.note, "_results": self.results, "_is_cdf": False}


def _concatenate(values: Iterable[ScalarOrArray]) -> FloatArray:
    return np.concatenate([np.ravel(value) for value in values])


def _concatenate_intervals(intervals: Iterable[Interval]) -> Interval:
    lows, highs = zip(*intervals, strict=True)
    return Interval(_concatenate(lows), _concatenate(highs))
