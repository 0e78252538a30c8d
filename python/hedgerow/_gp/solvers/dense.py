"""The exact solver for any kernel: a Cholesky factorization of the covariance matrix."""

from dataclasses import dataclass
from typing import override

from hedgerow import _core
from hedgerow._gp.solvers.base import Solver
from hedgerow._utils.resources import get_memory_limit
from hedgerow._utils.types import FloatArray

# Heuristic limits for solver="auto". A fit of the largest size can take a minute.
_MAX_AFFORDABLE_POINTS = 10_000
_MAX_UNCHECKED_POINTS = 2000  # 40 MB, for which the memory limit is not read
_MAX_MEMORY_FRACTION = 0.25


@dataclass(frozen=True, eq=False)
class DenseSolver(Solver):
    name = "dense"
    memory_hint = "Use solver='auto'."
    is_exact = True
    supports_components = True
    supports_laplace = True
    subset_growth_factor = 2.3  # the cost is cubic

    @classmethod
    @override
    def is_affordable(cls, n_points: int) -> bool:
        if n_points <= _MAX_UNCHECKED_POINTS:
            return True
        n_bytes = 8 * cls().estimate_storage(n_points)
        return n_points <= _MAX_AFFORDABLE_POINTS and n_bytes < _MAX_MEMORY_FRACTION * get_memory_limit()

    @classmethod
    @override
    def get_max_initial_subset(cls, dense_subset_size: int) -> int:
        return dense_subset_size

    @override
    def estimate_storage(self, n_points: int) -> float:
        return 1.25 * n_points**2  # one matrix, and workspace

    @override
    def _create_native_model(
        self, observations: _core.Observations, kernel: _core.NativeKernel, points: FloatArray, n_threads: int
    ) -> _core.GaussianProcessModel:
        return observations.create_dense_model(kernel)

    @override
    def reuse_factorization(self, model: _core.GaussianProcessModel, previous: _core.GaussianProcessModel) -> None:
        model.reuse_factorization(previous)
