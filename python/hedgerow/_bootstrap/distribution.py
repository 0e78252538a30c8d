"""The replicates of a run, split by output into the form that the interval methods take.

An output is one number of the statistic: a scalar statistic has one, and an array-valued one has one per element.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from hedgerow._bootstrap.driver import ResamplingRun
from hedgerow._bootstrap.empirical import EmpiricalDistribution
from hedgerow._bootstrap.intervals import ScalarOrArray
from hedgerow._resampling.statistic import StabilizingTransform
from hedgerow._serialization.records import CustomState
from hedgerow._utils.types import BoolArray, FloatArray
from hedgerow._utils.warnings import warn

_MAX_UNDEFINED_FRACTION = 0.5  # with more NaN replicates, the rest do not describe the statistic


class AuxiliaryStatistics(CustomState):
    """What only some interval methods need, for all outputs. Each is computed from the data on first use.

    A pickle stores what has been computed, by the name of its method, and does not store the data.
    """

    def __init__(
        self, run: ResamplingRun | None, replicates: list[EmpiricalDistribution], no_data_reason: str = ""
    ) -> None:
        self._run = run
        self._replicates = replicates
        self._no_data_reason = no_data_reason  # completes "needs the data, which ..."
        self._values_by_method: dict[str, Any] = {}

    def get_accelerations(self) -> FloatArray:
        def compute(run: ResamplingRun) -> FloatArray:
            return run.compute_accelerations(np.array([output.robust_scale for output in self._replicates]))

        return self._get_or_compute("bca", compute)

    def get_pivots(self) -> list[tuple[EmpiricalDistribution, float]]:
        def compute(run: ResamplingRun) -> list[tuple[EmpiricalDistribution, float]]:
            t_statistics, standard_errors = run.compute_pivots()
            return [
                (EmpiricalDistribution(row, run.plan.probabilities), float(standard_error))
                for row, standard_error in zip(t_statistics, standard_errors, strict=True)
            ]

        return self._get_or_compute("studentized", compute)

    def get_calibration_levels(self) -> list[EmpiricalDistribution]:
        def compute(run: ResamplingRun) -> list[EmpiricalDistribution]:
            return [EmpiricalDistribution(row) for row in run.compute_calibration_levels()]

        return self._get_or_compute("double", compute)

    def get_max_deviations(self) -> list[EmpiricalDistribution]:
        def compute(run: ResamplingRun) -> list[EmpiricalDistribution]:
            rows = run.compute_max_deviations().reshape(-1, run.n_resamples)
            return [EmpiricalDistribution(row, run.plan.probabilities) for row in rows]

        return self._get_or_compute("band", compute)

    def _get_or_compute[T](self, method: str, compute: Callable[[ResamplingRun], T]) -> T:
        if method not in self._values_by_method:
            if self._run is None:
                raise ValueError(
                    f"method={method!r} needs the data, which {self._no_data_reason}. Choose another method."
                )
            self._values_by_method[method] = compute(self._run)
        value: T = self._values_by_method[method]
        return value

    def _get_stored_state(self) -> dict[str, Any]:
        if self._run is not None:
            self.get_accelerations()  # so that a loaded result can give BCa intervals
        no_data_reason = self._no_data_reason or "a pickled or copied result does not keep"
        return {**vars(self), "_run": None, "_no_data_reason": no_data_reason}


@dataclass
class OutputDistribution:
    """Everything that an interval method may use for one output."""

    estimate: float
    replicates: EmpiricalDistribution
    n_independent_units: float  # rows, clusters or blocks, in the sample that has the fewest
    variance_deficit: float  # the fraction of the variance that the replicates lack
    transform: StabilizingTransform | None
    auxiliary: AuxiliaryStatistics
    index: int  # among the outputs
    reweighting_rng: np.random.Generator | None = None  # set in a simulated run

    def get_acceleration(self) -> float:
        return float(self.auxiliary.get_accelerations()[self.index])

    def get_pivots(self) -> tuple[EmpiricalDistribution, float]:
        """Return the t statistics, and the standard error of the estimate. Both are on the scale of `transform`."""
        t_statistics, standard_error = self.auxiliary.get_pivots()[self.index]
        return self._reweight_if_simulated(t_statistics), standard_error

    def get_calibration_levels(self) -> EmpiricalDistribution:
        return self._reweight_if_simulated(self.auxiliary.get_calibration_levels()[self.index])

    def get_max_deviations(self) -> EmpiricalDistribution:
        return self._reweight_if_simulated(self.auxiliary.get_max_deviations()[self.index])

    def simulate_run(self, rng: np.random.Generator) -> Self:
        """Return a distribution that a run with another seed might have given."""
        return replace(self, replicates=self.replicates.reweight_randomly(rng), reweighting_rng=rng)

    def _reweight_if_simulated(self, distribution: EmpiricalDistribution) -> EmpiricalDistribution:
        if self.reweighting_rng is None:
            return distribution
        return distribution.reweight_randomly(self.reweighting_rng)


class DrawnReplicates(NamedTuple):
    replicates: FloatArray  # (*statistic shape, n_resamples), as drawn
    outputs: list[OutputDistribution]  # rescaled by the plan's scale_factor
    minima: list[float]  # of each output
    maxima: list[float]


# Returns the replicates, and a note on how they were drawn or "".
type ReplicateSampler = Callable[[], tuple[FloatArray, str]]


class BootstrapDistribution:
    """An estimate and its replicates. They are drawn on first use, because some interval methods need none.

    `run` is None if the data are not available, as in a stream.
    """

    def __init__(
        self,
        estimate: ScalarOrArray,
        sampler: ReplicateSampler | None,
        *,
        run: ResamplingRun | None = None,
        transform: StabilizingTransform | None = None,
        note: str = "",
    ) -> None:
        self.estimate = estimate
        self.probabilities = run.plan.probabilities if run else None
        self.note = note
        self._sampler = sampler
        self._run = run
        self._transform = transform

    @classmethod
    def from_run(cls, run: ResamplingRun, sampler: ReplicateSampler) -> Self:
        statistic = run.statistic
        return cls(statistic.estimate[()], sampler, run=run, transform=statistic.transform, note=statistic.note)

    @classmethod
    def from_drawn(
        cls, estimate: ScalarOrArray, drawn: DrawnReplicates, probabilities: FloatArray | None, note: str
    ) -> Self:
        distribution = cls(estimate, None, note=note)
        distribution.drawn = drawn
        distribution.probabilities = probabilities
        return distribution

    @cached_property
    def drawn(self) -> DrawnReplicates:
        assert self._sampler is not None
        replicates, sampler_note = self._sampler()
        self._append_note(sampler_note)
        estimates = np.reshape(self.estimate, (-1, 1))
        rows = replicates.reshape(-1, replicates.shape[-1])
        if self._run and self._run.plan.scale_factor != 1:
            rows = estimates + self._run.plan.scale_factor * (rows - estimates)
        minima = rows.min(axis=1).tolist()
        maxima = rows.max(axis=1).tolist()
        if any(map(math.isnan, minima)):
            self._report_undefined(np.isnan(rows))
            minima = np.nanmin(rows, axis=1).tolist()
            maxima = np.nanmax(rows, axis=1).tolist()
        return DrawnReplicates(replicates, self._create_outputs(estimates[:, 0], rows), minima, maxima)

    @property
    def outputs(self) -> list[OutputDistribution]:
        return self.drawn.outputs

    def reshape_outputs(self, values: Sequence[float] | FloatArray) -> ScalarOrArray:
        """Give one value per output the shape of the estimate."""
        return np.array(values).reshape(np.shape(self.estimate))[()]

    def _create_outputs(self, estimates: FloatArray, rows: FloatArray) -> list[OutputDistribution]:
        run = self._run
        replicates = [EmpiricalDistribution(row, self.probabilities) for row in rows]
        auxiliary = AuxiliaryStatistics(run, replicates, "" if run else "a stream does not keep")
        n_independent_units = run.plan.n_independent_units if run else math.inf
        variance_deficit = run.plan.variance_deficit if run else 0.0
        return [
            OutputDistribution(
                estimate=float(estimate),
                replicates=replicates[index],
                n_independent_units=n_independent_units,
                variance_deficit=variance_deficit,
                transform=self._transform,
                auxiliary=auxiliary,
                index=index,
            )
            for index, estimate in enumerate(estimates)
        ]

    def _report_undefined(self, is_undefined: BoolArray) -> None:
        n_undefined = int(is_undefined.sum(axis=1).max())
        if self.probabilities is None:
            undefined_fraction = n_undefined / is_undefined.shape[1]
        else:
            undefined_fraction = (is_undefined @ self.probabilities).max()
        if undefined_fraction > _MAX_UNDEFINED_FRACTION:
            raise ValueError("The statistic is NaN in most resamples, so no interval can be given.")
        note = f"The statistic is NaN in {n_undefined} of the resamples, which are left out."
        self._append_note(note)
        warn(note)

    def _append_note(self, note: str) -> None:
        self.note = f"{self.note} {note}".strip()
