"""Vecchia's approximation: each point is conditioned on its nearest predecessors in a maximin ordering."""

from dataclasses import dataclass, replace
from typing import Self, override

import numpy as np

from hedgerow import _core
from hedgerow._gp.solvers.base import MAX_COVARIANCE_ENTRIES, Solver, SolverOptions
from hedgerow._gp.solvers.context import KernelContext
from hedgerow._gp.solvers.neighbor_metric import fit_metric_axes, has_metric_changed
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import FloatArray

_DEFAULT_N_NEIGHBORS = 30
_PREDICTION_NEIGHBOR_FACTOR = 2
# Heuristics.
_MAX_MATRIX_QUERIES = 500  # more queries are sampled without a covariance matrix
_MAX_COVARIANCE_OPERATIONS = 2**30


@dataclass(frozen=True, eq=False)
class VecchiaSolver(Solver):
    name = "vecchia"
    memory_hint = "Lower n_neighbors."
    is_exact = False
    is_sequential = True

    axes: FloatArray  # the metric of the neighbor search: see neighbor_metric.py
    n_neighbors: int  # of a training point, among its predecessors
    n_prediction_neighbors: int  # of a query

    @classmethod
    @override
    def from_context(cls, options: SolverOptions, context: KernelContext) -> Self:
        n_neighbors = options.n_neighbors or _DEFAULT_N_NEIGHBORS
        axes = fit_metric_axes(context.program, context.kernel_values, context.points, n_neighbors)
        return cls(axes, n_neighbors, _PREDICTION_NEIGHBOR_FACTOR * n_neighbors)

    @classmethod
    @override
    def create_smallest(cls, options: SolverOptions, n_points: int) -> Self:
        n_neighbors = options.n_neighbors or _DEFAULT_N_NEIGHBORS
        return cls(np.empty((1, 0)), n_neighbors, _PREDICTION_NEIGHBOR_FACTOR * n_neighbors)

    @override
    def estimate_storage(self, n_points: int) -> float:
        # Neighbor indices have 32 bits.
        doubles_per_point = min(self.n_neighbors, n_points) / 2 + 3 * len(self.axes) + 8
        doubles_per_thread = 24 * min(self.n_prediction_neighbors, n_points) ** 2
        return n_points * doubles_per_point + resolve_thread_count(None) * doubles_per_thread

    @override
    def _create_native_model(
        self, observations: _core.Observations, kernel: _core.NativeKernel, points: FloatArray, n_threads: int
    ) -> _core.GaussianProcessModel:
        graph = _core.NeighborGraph(points, self.axes, self.n_neighbors, n_threads)
        return observations.create_vecchia_model(kernel, graph, self.n_prediction_neighbors)

    @override
    def readapt(self, options: SolverOptions, context: KernelContext) -> Self | None:
        if self.n_neighbors >= len(context.points) - 1:  # exact under any metric
            return None
        axes = fit_metric_axes(context.program, context.kernel_values, context.points, self.n_neighbors)
        return replace(self, axes=axes) if has_metric_changed(self.axes, axes, context.points) else None

    @override
    def derive_model(self, other: Solver, model: _core.GaussianProcessModel) -> _core.GaussianProcessModel | None:
        if isinstance(other, VecchiaSolver) and other.axes is self.axes and other.n_neighbors == self.n_neighbors:
            return model.clone_with_prediction_neighbors(self.n_prediction_neighbors)
        return None

    @override
    def prefers_direct_sampling(self, n_points: int, n_queries: int, n_samples: int) -> bool:
        return n_queries > min(self.get_max_covariance_rows(n_points, n_queries), _MAX_MATRIX_QUERIES)

    @override
    def get_max_covariance_rows(self, n_points: int, n_queries: int) -> int:
        neighborhood_size = min(self.n_prediction_neighbors, n_points) + 1
        n_distinct_points = min(n_queries * neighborhood_size, n_queries + n_points)
        operations_per_row = neighborhood_size * n_distinct_points
        return min(_MAX_COVARIANCE_OPERATIONS // operations_per_row, MAX_COVARIANCE_ENTRIES // n_queries)
