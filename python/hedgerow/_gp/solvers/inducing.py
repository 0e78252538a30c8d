"""The variational inducing-point approximation (Titsias, 2009)."""

import math
from dataclasses import dataclass
from typing import Self, override

import numpy as np

from hedgerow import _core
from hedgerow._gp.solvers.base import MAX_EXCESS_VARIANCE, Solver, SolverOptions
from hedgerow._gp.solvers.context import KernelContext
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import FloatArray

# Heuristics. By default, the number m of inducing points is limited so that n * m**2 is within the operation budget.
MAX_DEFAULT_POINTS = 1024
_MIN_DEFAULT_LIMIT = 256
_OPERATION_BUDGET = 3e10
# Points are selected to half the tolerated excess variance, and `partial_fit` replaces them at twice it.
_SELECTION_TOLERANCE = MAX_EXCESS_VARIANCE / 2
_REPLACEMENT_TOLERANCE = 2 * MAX_EXCESS_VARIANCE
_MIN_IMPROVEMENT_RATIO = 1.3  # in the excess variance, to justify optimizing again with new points
_MAX_MATRIX_QUERIES = 3000  # more queries are sampled as paths


@dataclass(frozen=True, eq=False)
class InducingSolver(Solver):
    name = "inducing"
    memory_hint = "Lower n_inducing."
    is_exact = False
    supports_components = True
    supports_laplace = True

    points: FloatArray

    @classmethod
    @override
    def from_context(
        cls, options: SolverOptions, context: KernelContext, max_default_points: int = MAX_DEFAULT_POINTS
    ) -> Self:
        if context.nuggets.min() <= 0:
            raise ValueError("solver='inducing' needs noise in every row. Use noise='fit' or solver='vecchia'.")
        n_points = len(context.points)
        if options.n_inducing and options.n_inducing >= n_points:
            return cls(context.points)
        cls.create_smallest(options, n_points).check_memory(n_points, n_hyperparameters=0)
        if options.n_inducing:
            max_points = options.n_inducing
            tolerance = 0.0
        else:
            affordable_points = round(math.sqrt(_OPERATION_BUDGET / n_points))
            max_points = min(max(affordable_points, _MIN_DEFAULT_LIMIT), max_default_points)
            tolerance = _SELECTION_TOLERANCE
        return cls(context.inducing_point_selector.select_points(max_points, tolerance, context.median_nugget))

    @classmethod
    @override
    def create_smallest(cls, options: SolverOptions, n_points: int) -> Self:
        return cls(np.empty((min(options.n_inducing or 1, n_points), 0)))

    def compute_excess_variance(self, context: KernelContext) -> float:
        """Return the mean variance that the inducing points do not explain, as a fraction of the noise variance."""
        return context.inducing_point_selector.compute_mean_residual_variance(self.points) / context.median_nugget

    @override
    def estimate_storage(self, n_points: int) -> float:
        n_matrices = 6 + resolve_thread_count(None)
        return n_matrices * len(self.points) ** 2 + 4 * n_points

    @override
    def _create_native_model(
        self, observations: _core.Observations, kernel: _core.NativeKernel, points: FloatArray, n_threads: int
    ) -> _core.GaussianProcessModel:
        return observations.create_inducing_model(kernel, self.points)

    @override
    def readapt(self, options: SolverOptions, context: KernelContext) -> Self | None:
        excess_variance = self.compute_excess_variance(context)
        if excess_variance > MAX_EXCESS_VARIANCE:
            candidate = self.from_context(options, context)
            if candidate.compute_excess_variance(context) < excess_variance / _MIN_IMPROVEMENT_RATIO:
                return candidate
        return None

    @override
    def is_accurate_at(self, new_points: KernelContext) -> bool:
        return not self.compute_excess_variance(new_points) > _REPLACEMENT_TOLERANCE

    @override
    def prefers_path_sampling(self, n_queries: int) -> bool:
        return n_queries > _MAX_MATRIX_QUERIES
