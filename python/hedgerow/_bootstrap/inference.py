"""Intervals, bands, standard errors and p-values from a bootstrap distribution. Results delegate to this module."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from hedgerow._bootstrap.distribution import BootstrapDistribution, OutputDistribution
from hedgerow._bootstrap.driver import ResamplingRun
from hedgerow._bootstrap.empirical import EmpiricalDistribution
from hedgerow._bootstrap.interval_methods import INTERVAL_METHODS, IntervalMethod, check_method
from hedgerow._bootstrap.intervals import BoundLevels, Interval, ScalarOrArray, compute_bound_levels, select_pvalue
from hedgerow._bootstrap.method_selection import MethodSelector, rank_default_methods
from hedgerow._bootstrap.options import BootstrapOptions
from hedgerow._resampling.scheme import Scheme
from hedgerow._summary import format_output_names
from hedgerow._utils.numerics import compute_std
from hedgerow._utils.types import FloatArray
from hedgerow._utils.warnings import warn

_N_SIMULATED_RUNS = 20  # a standard deviation of 20 values has a relative error of about 16%
_OUT_OF_RANGE_WARNING_RATIO = 4  # heuristic: the multiple of the tail probability above which a warning is given


class ResultFields(NamedTuple):
    """The attributes that a `BootstrapResult` has from the start."""

    estimate: ScalarOrArray
    confidence_interval: Interval
    method: str
    confidence_level: float
    alternative: str
    scheme: Scheme
    names: list[str] | None
    probabilities: FloatArray | None


class Inference(Protocol):
    """What a `BootstrapResult` needs to provide its attributes and methods."""

    @property
    def fields(self) -> ResultFields: ...
    @property
    def note(self) -> str: ...
    @property
    def replicates(self) -> FloatArray: ...
    @property
    def outputs(self) -> list[OutputDistribution]: ...
    def compute_interval(self, confidence_level: float, method: str | None, alternative: str) -> Interval: ...
    def compute_band(self, confidence_level: float) -> Interval: ...
    def compute_standard_error(self) -> ScalarOrArray: ...
    def compute_bias(self) -> ScalarOrArray: ...
    def compute_monte_carlo_error(self) -> Interval: ...
    def get_output_names(self) -> list[str]: ...
    def describe_method(self) -> str: ...
    def export_state(self) -> dict[str, Any]: ...


@dataclass(kw_only=True)
class BootstrapInference:
    """The `Inference` for one statistic."""

    distribution: BootstrapDistribution
    selector: MethodSelector
    requested_method: str
    confidence_level: float
    alternative: str
    scheme: Scheme
    names: list[str] | None
    out_of_range_probability: float = 0  # that the true value lies outside the range of the data
    is_cdf: bool = False

    @cached_property
    def fields(self) -> ResultFields:
        method, interval = self._select_and_apply(self.confidence_level, self.requested_method, self.alternative)
        return ResultFields(
            estimate=self.distribution.estimate,
            confidence_interval=interval,
            method=method.name,
            confidence_level=self.confidence_level,
            alternative=self.alternative,
            scheme=self.scheme,
            names=self.names,
            probabilities=self.distribution.probabilities,
        )

    @property
    def note(self) -> str:
        return self.distribution.note

    @property
    def replicates(self) -> FloatArray:
        return self.distribution.drawn.replicates

    @property
    def outputs(self) -> list[OutputDistribution]:
        return self.distribution.outputs

    @property
    def selected_method(self) -> IntervalMethod:
        return self.selector.get_method(self.fields.method)

    def compute_interval(self, confidence_level: float, method: str | None, alternative: str) -> Interval:
        requested = self.requested_method if method is None else method
        _, interval = self._select_and_apply(confidence_level, requested, alternative)
        return interval

    def compute_band(self, confidence_level: float) -> Interval:
        """Return the sup-t band, or for a distribution function a band of constant width."""
        self._compute_levels(confidence_level, "auto", "less")
        estimates = np.ravel(self.distribution.estimate)
        scales = np.ravel(self.compute_standard_error())
        if not np.isfinite(scales).all():
            raise ValueError("The statistic is infinite in some resamples, so its standard error cannot scale a band.")
        if self.is_cdf:
            scales = np.ones(len(scales))
        half_widths = compute_sup_t_quantile(self, scales, confidence_level) * scales
        bounds = np.array([estimates - half_widths, estimates + half_widths])
        if self.is_cdf:
            bounds = bounds.clip(0, 1)
        return Interval(*map(self.distribution.reshape_outputs, bounds))

    def compute_standard_error(self) -> ScalarOrArray:
        return self.selected_method.compute_standard_error(self.distribution)

    def compute_bias(self) -> ScalarOrArray:
        biases = [output.replicates.compute_bias(output.estimate) for output in self.outputs]
        return self.distribution.reshape_outputs(biases)

    def compute_monte_carlo_error(self) -> Interval:
        """Return the standard deviation of each bound over simulated runs."""
        method = self.selected_method
        errors = np.zeros((2, len(self.outputs)))
        if method.has_monte_carlo_error and self.distribution.probabilities is None:
            levels = self._compute_levels(self.confidence_level, method.name, self.alternative)
            rng = np.random.default_rng(0)
            for output in self.outputs:
                simulated_outputs = [output.simulate_run(rng) for _ in range(_N_SIMULATED_RUNS)]
                for side, level in enumerate(levels):
                    if level:
                        bounds = [method.compute_bound(simulated, level) for simulated in simulated_outputs]
                        errors[side, output.index] = compute_std(np.array(bounds))
        return Interval(*map(self.distribution.reshape_outputs, errors))

    def compute_pvalue(self, nulls: FloatArray, alternative: str) -> ScalarOrArray:
        less, greater = self.selected_method.compute_one_sided_pvalues(self.distribution, nulls)
        return select_pvalue(less, greater, alternative)[()]

    def get_output_names(self) -> list[str]:
        return format_output_names(np.shape(self.distribution.estimate), self.names)

    def describe_method(self) -> str:
        return describe_resampling(self)

    def export_state(self) -> dict[str, Any]:
        """Return the stored attributes that are not in `fields`. The schema in schemas/results.py names their keys."""
        drawn = self.distribution.drawn  # drawing can extend the note
        return {
            "note": self.note,
            "_drawn": drawn,
            "_sampler": None,
            "_requested_method": self.requested_method,
            "_out_of_range_probability": self.out_of_range_probability,
            "_is_cdf": self.is_cdf,
            **self.selector.export_state(),
        }

    @classmethod
    def from_state(cls, fields: ResultFields, state: dict[str, Any], selector: MethodSelector) -> Self:
        """Undo `export_state`, and remove its keys from `state`."""
        del state["_sampler"]
        drawn = state.pop("_drawn")
        distribution = BootstrapDistribution.from_drawn(fields.estimate, drawn, fields.probabilities, state.pop("note"))
        inference = cls(
            distribution=distribution,
            selector=selector,
            requested_method=state.pop("_requested_method"),
            confidence_level=fields.confidence_level,
            alternative=fields.alternative,
            scheme=fields.scheme,
            names=fields.names,
            out_of_range_probability=state.pop("_out_of_range_probability"),
            is_cdf=state.pop("_is_cdf"),
        )
        inference.fields = fields
        return inference

    def _compute_levels(self, confidence_level: float, method_name: str, alternative: str) -> BoundLevels:
        if self.distribution.probabilities is None and self.selector.requires_resamples(method_name):
            return compute_bound_levels(confidence_level, alternative, self.replicates.shape[-1])
        return compute_bound_levels(confidence_level, alternative)

    def _select_and_apply(
        self, confidence_level: float, requested: str, alternative: str
    ) -> tuple[IntervalMethod, Interval]:
        distribution = self.distribution
        requested = check_method(requested, self.selector.METHOD_NAMES)
        levels = self._compute_levels(confidence_level, requested, alternative)
        method = self.selector.select_method(requested, distribution, levels)
        method.warn_if_degenerate(distribution, self.is_cdf)
        if self.out_of_range_probability > _OUT_OF_RANGE_WARNING_RATIO * levels.tail_probability:
            warn(
                f"With so few rows, this quantile lies beyond all of them {self.out_of_range_probability:.0%} of the "
                "time. No resample extends beyond the data, so the interval is too narrow. Try schemes.Parametric."
            )
        interval = Interval(
            low=self._compute_bounds(method, levels.low, open_bound=-math.inf),
            high=self._compute_bounds(method, levels.high, open_bound=math.inf),
        )
        if requested == "auto":
            return method, self.selector.adjust_default_interval(interval, distribution.estimate, levels)
        method.warn_if_unbounded(distribution, levels)
        return method, interval

    def _compute_bounds(self, method: IntervalMethod, level: float | None, open_bound: float) -> ScalarOrArray:
        if level is None:
            return self.distribution.reshape_outputs([open_bound] * len(self.outputs))
        return method.compute_bounds(self.distribution, level)


def create_inference(
    run: ResamplingRun, options: BootstrapOptions, previous_replicates: FloatArray | None = None
) -> BootstrapInference:
    """`previous_replicates` are pooled with those of `run`. They have no standard errors."""
    statistic = run.statistic
    scheme = run.plan.scheme
    default_methods = rank_default_methods(run, run.has_standard_errors and previous_replicates is None)
    sampler = functools.partial(_sample_replicates, run, options.method, default_methods, previous_replicates)
    return BootstrapInference(
        distribution=BootstrapDistribution.from_run(run, sampler),
        selector=MethodSelector.from_run(run, default_methods),
        requested_method=options.method,
        confidence_level=options.confidence_level,
        alternative=options.alternative,
        scheme=scheme,
        names=statistic.output_names,
        out_of_range_probability=statistic.out_of_range_probability if scheme._IS_CENTERED else 0.0,
        is_cdf=statistic.is_cdf,
    )


def draw_replicates(run: ResamplingRun, requested_method: str, default_methods: Sequence[str]) -> FloatArray:
    """Draw the replicates, together with their standard errors if the method is expected to use them."""
    method = INTERVAL_METHODS.get(default_methods[0] if requested_method == "auto" else requested_method)
    uses_pivots = method is not None and method.uses_pivots
    return run.compute_replicates(with_standard_errors=uses_pivots and run.has_standard_errors and run.n_resamples > 0)


def compute_sup_t_quantile(inference: Inference, scales: FloatArray, level: float) -> float:
    """Return a quantile, over the resamples, of the largest |replicate - estimate| / scale of any output."""
    max_deviations = np.zeros(1)
    for output, scale in zip(inference.outputs, scales.tolist(), strict=True):
        deviations = np.abs(output.replicates.values - output.estimate) / (scale or np.inf)
        max_deviations = np.fmax(max_deviations, deviations)
    return EmpiricalDistribution(max_deviations, inference.fields.probabilities).compute_quantile(level)


def describe_resampling(inference: Inference) -> str:
    description = f"{inference.fields.method}, {inference.replicates.shape[-1]} resamples"
    scheme = repr(inference.fields.scheme)
    return description if scheme == "Cases()" else f"{description} by {scheme}"


def _sample_replicates(
    run: ResamplingRun, requested_method: str, default_methods: list[str], previous_replicates: FloatArray | None
) -> tuple[FloatArray, str]:
    replicates = draw_replicates(run, requested_method, default_methods)
    if previous_replicates is None:
        return replicates, ""
    if run.plan.probabilities is not None or previous_replicates.shape[:-1] != replicates.shape[:-1]:
        raise ValueError("bootstrap_result must come from the same statistic and a random scheme.")
    return np.concatenate([previous_replicates, replicates], axis=-1), ""
