"""Selects inducing points among the training points, by randomly pivoted Cholesky factorization (Chen et al., 2025)."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import blas, lapack

from hedgerow._utils.types import FloatArray
from hedgerow.kernels._program import KernelProgram

_RANK_TOLERANCE = 1e-11  # a residual variance under this fraction of the prior variance is a rounding error
# The remaining constants are heuristics.
_N_VALIDATION_POINTS = 1024
_MIN_POINTS_FOR_VALIDATION = 3 * _N_VALIDATION_POINTS
_MAX_RANDOM_POOL_SIZE = 30_000
_N_OUTLYING_POINTS = 1024  # added to the random pool
_N_QUANTILE_POINTS = 1024  # from which the center and the scale of the columns are estimated
_MIN_CANDIDATES = 4096
_CANDIDATES_PER_PIVOT = 4
_PIVOTS_PER_BLOCK = 32
_PROPOSALS_PER_BLOCK = 4 * _PIVOTS_PER_BLOCK
_POOR_COVERAGE_RATIO = 30  # of a point's residual variance to the typical one
_CHUNK_SIZE = 2048


class InducingPointSelector:
    """Works on a random pool of the points, to which the most outlying ones are added."""

    def __init__(self, program: KernelProgram, values: Sequence[float], points: FloatArray, n_threads: int) -> None:
        self._kernel = program.create_native_kernel()
        self._values = values
        self._n_threads = n_threads
        self._n_points = len(points)
        order = np.random.default_rng(0).permutation(len(points))
        n_validation_points = _N_VALIDATION_POINTS if len(points) > _MIN_POINTS_FOR_VALIDATION else 0
        self._validation_points = points[order[:n_validation_points]]
        self._pool = _create_pool(points[order[n_validation_points:]])

    def select_points(self, max_points: int, tolerance: float, noise: float) -> FloatArray:
        """Select `max_points` points, or fewer if the mean residual variance falls under `tolerance * noise`.

        That variance must also be under the approximate posterior variance, `noise * n_selected / n_points`.
        """
        n_candidates = max(_MIN_CANDIDATES, _CANDIDATES_PER_PIVOT * max_points)
        candidates = self._pool[:n_candidates]
        other_points = self._pool[n_candidates:]
        selected = self._select_pivots(candidates, max_points, tolerance, noise)
        if not len(other_points):
            return selected
        residuals = self._compute_residual_variances(other_points, selected)
        threshold = _POOR_COVERAGE_RATIO * max(tolerance * noise, float(np.median(residuals)))
        uncovered_rows = np.flatnonzero(residuals > threshold)
        if not len(uncovered_rows):
            return selected
        worst_rows = uncovered_rows[residuals[uncovered_rows].argsort()[-n_candidates // _CANDIDATES_PER_PIVOT :]]
        return self._select_pivots(np.concatenate([candidates, other_points[worst_rows]]), max_points, tolerance, noise)

    def compute_mean_residual_variance(self, inducing_points: FloatArray) -> float:
        """Return the larger of the mean residual variances of the validation points and of the pool."""
        return max(
            float(self._compute_residual_variances(points, inducing_points).mean())
            for points in (self._validation_points, self._pool)
            if len(points)
        )

    def _compute_covariance(self, left: FloatArray, right: FloatArray) -> FloatArray:
        return self._kernel.compute_matrix(self._values, left, right, self._n_threads)

    def _compute_residual_variances(self, points: FloatArray, inducing_points: FloatArray) -> FloatArray:
        """Return the latent function's variance at `points`, conditional on its values at `inducing_points`."""
        covariance = self._compute_covariance(inducing_points, inducing_points)
        factor, pivots, rank, _ = lapack.dpstrf(covariance, tol=_RANK_TOLERANCE * covariance.max() / 10, lower=True)
        independent_points = inducing_points[pivots[:rank] - 1]
        residuals = self._kernel.compute_diagonal(self._values, points, include_white_noise=False)
        if rank > 0:
            for start in range(0, len(points), _CHUNK_SIZE):
                rows = slice(start, start + _CHUNK_SIZE)
                cross_covariance = self._compute_covariance(points[rows], independent_points).T
                whitened = blas.dtrsm(1, factor[:rank, :rank], cross_covariance, lower=True)
                residuals[rows] -= np.square(whitened).sum(axis=0)
        return np.maximum(residuals, 0)

    def _select_pivots(self, points: FloatArray, max_points: int, tolerance: float, noise: float) -> FloatArray:
        rng = np.random.default_rng(0)
        residuals = self._kernel.compute_diagonal(self._values, points, include_white_noise=False)
        min_residuals = _RANK_TOLERANCE * residuals
        factor = np.empty((len(points), min(max_points, len(points))), order="F")
        selected: list[int] = []
        while len(selected) < max_points:
            rank = len(selected)
            target_residual = noise * min(tolerance, rank / self._n_points)
            if not residuals.sum() > target_residual * (len(points) - rank):
                break
            # Propose rows in proportion to their residual variance, and accept the best by greedy pivoting.
            proposals = np.unique(rng.choice(len(points), _PROPOSALS_PER_BLOCK, p=residuals / residuals.sum()))
            proposal_factor = factor[proposals, :rank]
            block = self._kernel.compute_matrix(self._values, points[proposals], points[proposals], n_threads=1)
            block -= proposal_factor @ proposal_factor.T
            block_factor, pivots, block_rank, _ = lapack.dpstrf(block, tol=min_residuals[proposals].max(), lower=True)
            n_accepted = min(block_rank, _PIVOTS_PER_BLOCK, max_points - rank)
            if not n_accepted:
                break
            accepted = proposals[pivots[:n_accepted] - 1]
            new_columns = self._compute_covariance(points[accepted], points).T
            new_columns -= factor[:, :rank] @ factor[accepted, :rank].T
            triangle = block_factor[:n_accepted, :n_accepted]
            new_columns = blas.dtrsm(1, triangle, new_columns, side=1, lower=True, trans_a=1)
            factor[:, rank : rank + n_accepted] = new_columns
            selected += accepted.tolist()
            residuals -= np.einsum("ij,ij->i", new_columns, new_columns)
            residuals[residuals < min_residuals] = 0
            residuals[accepted] = 0
        return points[selected or [0]]


def _create_pool(shuffled_points: FloatArray) -> FloatArray:
    """Return a prefix of the points, and the most outlying of the others, which a random sample would miss."""
    if len(shuffled_points) <= _MAX_RANDOM_POOL_SIZE:
        return shuffled_points
    other_points = shuffled_points[_MAX_RANDOM_POOL_SIZE:]
    # Halving prevents overflow in differences.
    low, median, high = np.quantile(shuffled_points[:_N_QUANTILE_POINTS] / 2, [0.1, 0.5, 0.9], axis=0)
    distances = (np.abs(other_points / 2 - median) / np.where(high > low, high - low, 1)).max(axis=1)
    outlying_points = other_points[distances.argsort()[-_N_OUTLYING_POINTS:]]
    return np.concatenate([shuffled_points[:_MAX_RANDOM_POOL_SIZE], outlying_points])
