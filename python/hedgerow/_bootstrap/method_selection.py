"""The choice of an interval method, and the meaning of `method="auto"`.

The choice has two stages. `rank_default_methods` uses only the data and the scheme, so it can decide what to draw.
`MethodSelector.select_method` then has the replicates too.
"""

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from hedgerow._bootstrap.distribution import BootstrapDistribution
from hedgerow._bootstrap.driver import ResamplingRun
from hedgerow._bootstrap.interval_methods import (
    INTERVAL_METHODS,
    METHOD_NAMES,
    IntervalMethod,
    TwoSampleWilsonMethod,
    WilsonMethod,
    has_finite_pivots,
)
from hedgerow._bootstrap.intervals import BoundLevels, Interval, ScalarOrArray
from hedgerow._resampling.statistic import TwoProportions
from hedgerow._utils.warnings import warn

# Heuristic thresholds. bench/coverage/bootstrap.py measures the resulting default.
_MIN_UNITS_TO_STUDENTIZE = 5  # with fewer, the resamples are too discrete
_MIN_CLUSTERS_FOR_BCA = 50  # with fewer, the variance of the replicates is too low without a correction
_MAX_VARIANCE_DEFICIT_FOR_BCA = 0.1  # that of strata with 10 units on average
_MIN_ROWS_TO_ESTIMATE_SKEWNESS = 50  # with fewer, the skewness of short-tailed data is mostly noise
_SHORT_TAIL_THRESHOLD = 2.4  # of kurtosis - skewness^2 / 2: midway between the normal's 3 and the uniform's 1.8
_PIVOT_TAIL_DIVISOR = 4  # the t statistics must stay finite down to this fraction of the tail probability


def rank_default_methods(run: ResamplingRun, has_standard_errors: bool) -> list[str]:
    """Return the method for "auto", and after "studentized" a fallback.

    `has_standard_errors` says whether every replicate has a standard error from a formula.
    """
    statistic = run.statistic
    plan = run.plan
    is_binomial = statistic.n_trials and plan.scheme._has_independent_rows
    if is_binomial and (has_standard_errors or statistic.estimate in (0, 1)):
        return ["wilson"]
    if statistic.proportions and has_standard_errors and plan.has_independent_rows:
        return ["wilson"]
    fallback = plan.preferred_method or statistic.preferred_method
    if fallback == "bca" and _underestimates_variance(run):
        fallback = "t"
    if not has_standard_errors:
        return [fallback]
    if _is_small_and_short_tailed(run) or plan.n_independent_units < _MIN_UNITS_TO_STUDENTIZE:
        return ["t"]
    return ["studentized", fallback]


def _underestimates_variance(run: ResamplingRun) -> bool:
    plan = run.plan
    layout = plan.draws[0].layout
    has_small_strata = len(layout.stratum_ends) > 1 and plan.variance_deficit > _MAX_VARIANCE_DEFICIT_FOR_BCA
    has_few_clusters = layout.has_clusters and plan.n_independent_units < _MIN_CLUSTERS_FOR_BCA
    return has_small_strata or has_few_clusters or layout.block_length > 1


def _is_small_and_short_tailed(run: ResamplingRun) -> bool:
    """On such data the studentized interval is too conservative."""
    if not run.plan.draws[0].is_iid or run.plan.n_independent_units >= _MIN_ROWS_TO_ESTIMATE_SKEWNESS:
        return False
    moments = run.statistic.compute_skewness_kurtosis()
    if moments is None:
        return False
    skewness, kurtosis = moments
    return kurtosis - skewness**2 / 2 < _SHORT_TAIL_THRESHOLD


@dataclass(kw_only=True)
class MethodSelector:
    """Resolves the argument `method` to an `IntervalMethod`, for one statistic and data set."""

    METHOD_NAMES: ClassVar[tuple[str, ...]] = METHOD_NAMES

    default_methods: list[str]  # from rank_default_methods
    is_proportion: bool = False  # whether the estimate is a mean of zeros and ones
    n_trials: int | None = None  # set if those are also independent
    proportions: TwoProportions | None = None  # set if the estimate compares two such proportions

    @classmethod
    def from_run(cls, run: ResamplingRun, default_methods: list[str]) -> Self:
        statistic = run.statistic
        return cls(
            default_methods=default_methods,
            is_proportion=bool(statistic.n_trials),
            n_trials=statistic.n_trials if run.plan.scheme._has_independent_rows else None,
            proportions=statistic.proportions if run.plan.has_independent_rows else None,
        )

    def requires_resamples(self, requested: str) -> bool:
        """Return whether `n_resamples` limits the confidence level of the method."""
        return True

    def get_method(self, name: str) -> IntervalMethod:
        if name != "wilson":
            return INTERVAL_METHODS[name]
        if self.n_trials:
            return WilsonMethod(self.n_trials)
        if self.proportions:
            return TwoSampleWilsonMethod(self.proportions)
        raise ValueError(
            "method='wilson' is for proportions of independent rows: the mean of zeros and ones, or an accuracy."
        )

    def select_method(self, requested: str, distribution: BootstrapDistribution, levels: BoundLevels) -> IntervalMethod:
        if self.n_trials is not None and distribution.estimate in (0, 1):
            if requested not in ("auto", "wilson"):
                warn(
                    f"Every resample gave {distribution.estimate:g}, so Wilson's interval is given instead of "
                    f"{requested!r}."
                )
            return self.get_method("wilson")
        if requested != "auto":
            return self.get_method(requested)
        method = self.get_method(self.default_methods[0])
        # If ties leave many resamples with zero variance, the finite t statistics near the bound are unstable too.
        if method.uses_pivots and not has_finite_pivots(distribution, levels, _PIVOT_TAIL_DIVISOR):
            return self.get_method(self.default_methods[1])
        return method

    def adjust_default_interval(self, interval: Interval, estimate: ScalarOrArray, levels: BoundLevels) -> Interval:
        """Apply the corrections that only `method="auto"` gets."""
        if not self.is_proportion:
            return interval
        return Interval(*(bound.clip(0, 1) if level else bound for bound, level in zip(interval, levels, strict=True)))

    def export_state(self) -> dict[str, Any]:
        """Return the fields as stored attributes of a result."""
        return {f"_{field.name}": getattr(self, field.name) for field in dataclasses.fields(self)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Undo `export_state`, and remove its keys from `state`."""
        return cls(**{field.name: state.pop(f"_{field.name}") for field in dataclasses.fields(cls)})
