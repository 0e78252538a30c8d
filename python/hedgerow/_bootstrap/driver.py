"""The driver: it evaluates a statistic on a scheme's draws, and computes whatever an interval method requests."""

import functools
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from hedgerow import _core
from hedgerow._bootstrap.jackknife_values import compute_accelerations
from hedgerow._bootstrap.problem import ResamplingProblem
from hedgerow._resampling.draws import (
    Draws,
    SyntheticDraws,
    compute_batch_size,
    create_full_sample_draws,
    get_varying_draws,
    group_by_source,
    iter_batches,
)
from hedgerow._resampling.plan import ResamplingPlan
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.statistic import BoundStatistic
from hedgerow._utils.numerics import compute_finite_std, compute_std
from hedgerow._utils.progress import open_progress_bar
from hedgerow._utils.resources import check_memory
from hedgerow._utils.types import FloatArray

# Heuristic sizes of a nested bootstrap, which bound its cost.
_MAX_OUTER_RESAMPLES = 1999
_N_INNER_FOR_STANDARD_ERROR = 99
_N_INNER_FOR_CALIBRATION = 999
_N_INNER_FOR_PYTHON_CALIBRATION = 249
_NESTED_VALUES_PER_BATCH = 2**17
_BYTES_PER_REPLICATE = 100.0  # a heuristic allowance for one value, its standard error and their temporary copies
_N_PROGRESS_UPDATES = 50

type BatchFunction = Callable[[Sequence[Draws]], FloatArray]


class StudentizedReplicates(NamedTuple):
    """On the scale of the statistic's transform, if it has one."""

    t_statistics: FloatArray  # (n_outputs, n_replicates)
    standard_errors: FloatArray  # (n_outputs,), of the estimate


class ResamplingRun:
    """A statistic and a resampling plan. `bind_statistic` binds the statistic to the plan's bags, if it has any."""

    def __init__(
        self,
        statistic: BoundStatistic,
        plan: ResamplingPlan,
        *,
        bind_statistic: Callable[[Sequence[Sample]], BoundStatistic] | None = None,
        progress: bool = False,
    ) -> None:
        statistic.check_finite()
        self.statistic = statistic
        self.plan = plan
        self.n_resamples = plan.draws[0].n_replicates
        self._bind_statistic = bind_statistic
        self._progress = progress
        check_memory(
            _BYTES_PER_REPLICATE * self.n_resamples * statistic.estimate.size,
            f"Storing {self.n_resamples:,} resamples",
            plan.scheme._MEMORY_HINT,
        )

    @classmethod
    def from_problem(
        cls, problem: ResamplingProblem, *, seed: int, n_resamples: int, n_threads: int, progress: bool = False
    ) -> Self:
        plan = problem.scheme._create_plan(problem.samples, problem.paired_groups, seed, n_resamples)
        plan = plan.replace_thread_count(n_threads)
        passes_weights = not plan.draws[0].source.has_integer_weights
        bind_statistic = functools.partial(problem.bind_statistic, passes_weights=passes_weights)
        statistic = bind_statistic(problem.samples)
        statistic.note = " ".join(filter(None, (problem.note, plan.note, statistic.note)))
        return cls(statistic, plan, bind_statistic=bind_statistic, progress=progress)

    @property
    def has_standard_errors(self) -> bool:
        """Whether each resample has a standard error from a formula, so that studentizing needs no nested bootstrap."""
        return self.statistic.has_standard_errors and self.plan.scheme._SUPPORTS_STUDENTIZING

    def compute_replicates(self, with_standard_errors: bool = False) -> FloatArray:
        """Return (*statistic shape, n_resamples). `with_standard_errors` saves `compute_pivots` a second pass."""
        if self.plan.iter_bags and self._bind_statistic:
            # A bag's estimate is as noisy as its few rows, so only the deviations from its mean are used.
            deviations = []
            for samples, draws in self.plan.iter_bags():
                replicates = self._bind_statistic(samples).compute_replicates(draws)
                deviations.append(replicates - np.nanmean(replicates, axis=-1, keepdims=True))
            return np.asarray(self.statistic.estimate[..., None] + np.concatenate(deviations, axis=-1))
        if with_standard_errors:
            return np.asarray(self._replicates_and_errors[0])
        return self._evaluate_in_batches(self.statistic.compute_replicates, self.plan.draws)

    def compute_max_deviations(self) -> FloatArray:
        deviations = self._evaluate_in_batches(self.statistic.compute_max_deviations, self.plan.draws)
        return deviations * self.plan.scale_factor

    def compute_accelerations(self, scales: FloatArray) -> FloatArray:
        return compute_accelerations(self.statistic, self.plan.draws, scales)

    def compute_pivots(self) -> StudentizedReplicates:
        if self.has_standard_errors:
            replicates_and_errors = self._replicates_and_errors
        else:
            replicates_and_errors = self._resample_nested(
                _N_INNER_FOR_STANDARD_ERROR, "studentized", _summarize_inner_errors
            )
        replicates, replicate_errors = replicates_and_errors.reshape(2, self.statistic.estimate.size, -1)
        standard_errors = self._compute_standard_errors(replicates)
        centers = self._compute_centers(replicates)[:, None]
        transform = self.statistic.transform
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            if transform:
                deviations = transform.forward(replicates) - transform.forward(centers)
                replicate_errors = replicate_errors * transform.derivative(replicates)
                standard_errors = standard_errors * transform.derivative(self.statistic.estimate.ravel())
            else:
                deviations = replicates - centers
            t_statistics = deviations / replicate_errors
            if math.isnan(t_statistics.max()):
                # A resample with zero variance has an infinite t statistic, unless its replicate equals the center.
                limits = np.where(replicates == centers, 0, np.sign(replicates - centers) * np.inf)
                t_statistics = np.where(np.isnan(t_statistics), limits, t_statistics)
        return StudentizedReplicates(t_statistics, standard_errors)

    def compute_calibration_levels(self) -> FloatArray:
        """Return (n_outputs, n_outer): the mid-CDF, at the estimate, of each resample's inner replicates."""
        estimate = self.statistic.estimate[..., None, None]

        def compute_mid_cdf(nested_replicates: FloatArray) -> FloatArray:
            inner = nested_replicates[..., 1:]
            with np.errstate(invalid="ignore"):
                n_below = (inner < estimate).sum(axis=-1) + (inner == estimate).sum(axis=-1) / 2
                return np.asarray(n_below / (~np.isnan(inner)).sum(axis=-1))

        n_inner = _N_INNER_FOR_PYTHON_CALIBRATION if self.statistic.is_python_function else _N_INNER_FOR_CALIBRATION
        return self._resample_nested(n_inner, "double", compute_mid_cdf).reshape(estimate.size, -1)

    @cached_property
    def _replicates_and_errors(self) -> FloatArray:
        """(2, *statistic shape, n_resamples)."""

        def compute(draws: Sequence[Draws]) -> FloatArray:
            return np.array(self.statistic.compute_replicates_with_errors(draws))

        return self._evaluate_in_batches(compute, self.plan.draws)

    def _compute_standard_errors(self, replicates: FloatArray) -> FloatArray:
        """Return the standard errors of the estimate: from the formula if it applies to the full sample."""
        if self.has_standard_errors and not self.plan.scheme._HAS_BLOCK_ERRORS:
            _, errors = self.statistic.compute_replicates_with_errors(create_full_sample_draws(self.plan.draws))
            return errors.ravel()
        return np.array([compute_std(row[~np.isnan(row)]) for row in replicates])

    def _compute_centers(self, replicates: FloatArray) -> FloatArray:
        """Return the true value of the statistic in the distribution that the resamples are drawn from."""
        if self.plan.scheme._IS_CENTERED:
            return self.statistic.estimate.ravel()
        return np.asarray(np.nanmean(np.where(np.isinf(replicates), np.nan, replicates), axis=1))

    def _evaluate_in_batches(self, compute: BatchFunction, draws: Sequence[Draws], batch_size: int = 0) -> FloatArray:
        """Concatenate `compute` over batches of the draws, which do not affect the result. 0 allows a single batch."""
        varying = get_varying_draws(draws)
        if isinstance(varying, SyntheticDraws):
            batch_size = compute_batch_size(draws)
        elif self._progress and not batch_size:
            n_blocks = math.ceil(varying.n_replicates / _N_PROGRESS_UPDATES / _core.REPLICATE_BLOCK_SIZE)
            batch_size = n_blocks * _core.REPLICATE_BLOCK_SIZE
        if not batch_size and varying.n_replicates:
            return compute(draws)
        results = []
        with open_progress_bar(self._progress, varying.n_replicates, "resample") as report_progress:
            for batch in iter_batches(draws, batch_size or 1):
                results.append(compute(batch))
                if report_progress:
                    completed = get_varying_draws(batch)
                    report_progress(completed.first_replicate + completed.n_replicates - varying.first_replicate)
        if not results:
            return np.empty((*self.statistic.estimate.shape, 0))
        return np.concatenate(results, axis=-1)

    def _resample_nested(self, n_inner: int, method: str, summarize: Callable[[FloatArray], FloatArray]) -> FloatArray:
        """`summarize` takes (..., n_outer, 1 + n_inner): each outer replicate, followed by its inner replicates."""
        if not self.plan.supports_nesting:
            raise ValueError(
                f"method={method!r} needs a nested bootstrap here, which cannot be done with {self.plan.scheme!r} and "
                "this statistic. Choose another method."
            )
        group_size = n_inner + 1
        n_outer = min(self.n_resamples, _MAX_OUTER_RESAMPLES)
        draws = list(self.plan.draws)
        for sample_indices in group_by_source(draws):
            source = _core.make_nested_source(draws[sample_indices[0]].source, group_size)
            for index in sample_indices:
                draws[index] = draws[index].replace_fields(
                    source=source, is_iid=False, first_replicate=0, n_replicates=n_outer * group_size
                )
        estimate = self.statistic.estimate

        def compute(batch: Sequence[Draws]) -> FloatArray:
            return summarize(self.statistic.compute_replicates(batch).reshape(*estimate.shape, -1, group_size))

        n_outer_per_batch = max(_NESTED_VALUES_PER_BATCH // group_size // estimate.size, 1)
        return self._evaluate_in_batches(compute, draws, group_size * n_outer_per_batch)


def _summarize_inner_errors(nested_replicates: FloatArray) -> FloatArray:
    """Return the outer replicates, stacked on the standard deviations of their inner replicates."""
    return np.array([nested_replicates[..., 0], compute_finite_std(nested_replicates[..., 1:])])
