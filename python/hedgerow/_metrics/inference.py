"""Method selection and inference for metrics."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from hedgerow._bootstrap.distribution import BootstrapDistribution, OutputDistribution
from hedgerow._bootstrap.driver import ResamplingRun
from hedgerow._bootstrap.inference import BootstrapInference, Inference, compute_sup_t_quantile, draw_replicates
from hedgerow._bootstrap.interval_methods import METHOD_NAMES, IntervalMethod
from hedgerow._bootstrap.intervals import STANDARD_NORMAL, BoundLevels, Interval, ScalarOrArray
from hedgerow._bootstrap.method_selection import MethodSelector, rank_default_methods
from hedgerow._bootstrap.options import BootstrapOptions
from hedgerow._metrics.interval_methods import (
    NEGLIGIBLE_VARIATION,
    DeLongMethod,
    GeneralizedWilsonMethod,
    LossLimits,
    WilsonParameters,
)
from hedgerow._resampling.statistic import BoundStatistic
from hedgerow._utils.types import FloatArray
from hedgerow._utils.validation import check_confidence_level
from hedgerow._utils.warnings import warn
from hedgerow.schemes import Markov

SCORE_METHOD_NAMES = (*(name for name in METHOD_NAMES if name != "band"), "delong")
DIFFERENCE_SUFFIX = ", of a - b"
# Heuristic: a delta-method standard error below this fraction of the replicates' scale marks a stationary point.
_MIN_DELTA_METHOD_RATIO = 0.3


class BoundMetric(NamedTuple):
    """A metric bound to its rows, with what its intervals need."""

    statistic: BoundStatistic
    wilson_parameters: WilsonParameters | None = None  # set if the default is the generalized Wilson interval
    loss_limits: LossLimits | None = None
    compute_delong_error: Callable[[], float] | None = None


@dataclass(kw_only=True)
class ScoreMethodSelector(MethodSelector):
    METHOD_NAMES: ClassVar[tuple[str, ...]] = SCORE_METHOD_NAMES

    display_name: str
    is_paired: bool
    wilson_parameters: WilsonParameters | None
    loss_limits: LossLimits | None
    compute_delong_error: Callable[[], float] | None  # it refers to the data, so it is not stored
    delong_error: float | None = None  # once it has been computed

    def requires_resamples(self, requested: str) -> bool:
        return requested != "delong"

    def get_method(self, name: str) -> IntervalMethod:
        if name == "delong":
            return DeLongMethod(self._get_delong_error(), self.is_paired)
        if name != "wilson":
            return super().get_method(name)
        if not self.wilson_parameters:
            raise ValueError(
                f"method='wilson' is for metrics of labels and rankings, and {self.display_name} is not one."
            )
        return GeneralizedWilsonMethod(self.wilson_parameters)

    def select_method(self, requested: str, distribution: BootstrapDistribution, levels: BoundLevels) -> IntervalMethod:
        if requested == "delong" and self._get_delong_error() > NEGLIGIBLE_VARIATION:
            return self.get_method("delong")
        if not self.wilson_parameters:
            method = super().select_method(requested, distribution, levels)
            if requested == "auto" and method.uses_pivots and _is_at_stationary_point(*distribution.outputs):
                return self.get_method("percentile")
            return method
        if requested in ("auto", "wilson"):
            return self.get_method("wilson")
        if requested == "delong" or _has_constant_output(distribution):
            warn(
                f"The rows show no variation in {self.display_name}, so Wilson's interval is given instead of "
                f"{requested!r}."
            )
            return self.get_method("wilson")
        return self.get_method(requested)

    def adjust_default_interval(self, interval: Interval, estimate: ScalarOrArray, levels: BoundLevels) -> Interval:
        if self.loss_limits and interval.low < interval.high:
            return self.loss_limits.limit_interval(interval, estimate, levels)
        return interval

    def export_state(self) -> dict[str, Any]:
        state = super().export_state() | {"_compute_delong_error": None}
        if self.delong_error is None:
            del state["_delong_error"]
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        state.setdefault("_delong_error", None)
        return super().from_state(state)

    def _get_delong_error(self) -> float:
        if self.delong_error is None:
            if not self.compute_delong_error:
                raise ValueError("method='delong' is for the roc_auc of two classes on independent rows or groups.")
            self.delong_error = self.compute_delong_error()
        return self.delong_error


@dataclass(kw_only=True)
class ScoreInference(BootstrapInference):
    """The `Inference` for one metric, or for its difference between two models."""

    selector: ScoreMethodSelector

    def compute_band(self, confidence_level: float) -> Interval:
        return compute_adjusted_band(self, confidence_level)

    def get_output_names(self) -> list[str]:
        display_name = self.selector.display_name
        estimate = self.distribution.estimate
        if not self.names and not np.ndim(estimate):
            return [display_name]
        return [f"{display_name}[{output}]" for output in self.names or range(np.size(estimate))]

    def describe_method(self) -> str:
        description = "delong" if self.fields.method == "delong" else super().describe_method()
        return description + DIFFERENCE_SUFFIX if self.selector.is_paired else description


def create_score_inference(
    bound_metric: BoundMetric, run: ResamplingRun, options: BootstrapOptions, *, display_name: str, is_paired: bool
) -> ScoreInference:
    if bound_metric.wilson_parameters:
        default_methods = ["wilson"]
    elif is_paired and not run.statistic.is_python_function:
        # Between equal models a difference has heavy tails and no skew, where studentizing rejects far too often.
        default_methods = ["t"]
    else:
        default_methods = rank_default_methods(run, run.has_standard_errors)
    is_series = run.plan.draws[0].layout.block_length > 1 or isinstance(run.plan.scheme, Markov)
    selector = ScoreMethodSelector(
        default_methods=default_methods,
        display_name=display_name,
        is_paired=is_paired,
        wilson_parameters=bound_metric.wilson_parameters,
        loss_limits=bound_metric.loss_limits,
        compute_delong_error=None if is_series else bound_metric.compute_delong_error,
    )
    sampler = functools.partial(_sample_defined_replicates, run, options, default_methods, display_name)
    return ScoreInference(
        distribution=BootstrapDistribution.from_run(run, sampler),
        selector=selector,
        requested_method=options.method,
        confidence_level=options.confidence_level,
        alternative=options.alternative,
        scheme=run.plan.scheme,
        names=run.statistic.output_names,
    )


def compute_adjusted_band(inference: Inference, confidence_level: float) -> Interval:
    """Return each output's usual interval, at the higher level that makes them all cover at once.

    The level is that of the sup-t band, and at most Bonferroni's.
    """
    alpha = 1 - check_confidence_level(confidence_level)
    standard_errors = np.array([output.replicates.std for output in inference.outputs])
    adjusted_alpha = 0.0
    if standard_errors.all():
        critical_value = compute_sup_t_quantile(inference, standard_errors, float(confidence_level))
        adjusted_alpha = 2 * STANDARD_NORMAL.cdf(-critical_value)
    adjusted_alpha = float(np.clip(adjusted_alpha, alpha / len(standard_errors), alpha))
    return inference.compute_interval(1 - adjusted_alpha, method=None, alternative="two-sided")


def _sample_defined_replicates(
    run: ResamplingRun, options: BootstrapOptions, default_methods: list[str], display_name: str
) -> tuple[FloatArray, str]:
    """Replace NaN replicates by random others, which conditions the resampling on every class being present."""
    replicates = draw_replicates(run, options.method, default_methods)
    if run.plan.probabilities is not None or not math.isnan(replicates.max()):
        return replicates, ""
    replicates = replicates.copy()
    rng = np.random.default_rng(options.seed)
    max_replaced = 0
    for row in replicates.reshape(-1, replicates.shape[-1]):
        is_undefined = np.isnan(row)
        if not is_undefined.all():
            n_undefined = int(is_undefined.sum())
            row[is_undefined] = rng.choice(row[~is_undefined], n_undefined)
            max_replaced = max(max_replaced, n_undefined)
    note = (
        f"{max_replaced} resamples left {display_name} undefined, as when a class is missing, and were replaced by "
        "others."
    )
    return replicates, note


def _has_constant_output(distribution: BootstrapDistribution) -> bool:
    ranges = np.subtract(distribution.drawn.maxima, distribution.drawn.minima)
    return bool((ranges < NEGLIGIBLE_VARIATION).any())


def _is_at_stationary_point(output: OutputDistribution) -> bool:
    """There the gradient is 0, and the delta method fails. An example is the R^2 of predicting the mean."""
    derivative = output.transform.derivative(output.estimate) if output.transform else 1
    _, standard_error = output.get_pivots()
    return bool(standard_error < _MIN_DELTA_METHOD_RATIO * derivative * output.replicates.robust_scale)
