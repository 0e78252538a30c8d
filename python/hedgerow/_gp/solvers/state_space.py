"""The exact, linear-time solver for Markov kernels in one column: a Kalman filter and smoother."""

from dataclasses import dataclass
from typing import override

from hedgerow import _core
from hedgerow._gp.solvers.base import Solver
from hedgerow._utils.types import FloatArray

# Heuristics.
_MAX_INITIAL_SUBSET = 4000
_MAX_MATRIX_QUERIES = 5000  # more queries are always sampled without a covariance matrix


@dataclass(frozen=True, eq=False)
class StateSpaceSolver(Solver):
    name = "state_space"
    is_exact = True
    is_sequential = True

    @classmethod
    @override
    def get_max_initial_subset(cls, dense_subset_size: int) -> int:
        return _MAX_INITIAL_SUBSET

    @override
    def estimate_storage(self, n_points: int) -> float:
        return 4 * n_points

    @override
    def _create_native_model(
        self, observations: _core.Observations, kernel: _core.NativeKernel, points: FloatArray, n_threads: int
    ) -> _core.GaussianProcessModel:
        return observations.create_state_space_model(kernel)

    @override
    def prefers_direct_sampling(self, n_points: int, n_queries: int, n_samples: int) -> bool:
        # A heuristic cost model: a factorization and a matrix product, against one smoothing pass for each sample.
        matrix_cost = n_queries**2 * (n_queries / 150 + n_samples / 25)
        direct_cost = 150 * n_samples * (n_points + n_queries)
        return n_queries > _MAX_MATRIX_QUERIES or matrix_cost > direct_cost
