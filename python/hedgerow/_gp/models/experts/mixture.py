"""The predictive distribution of gated experts. Each point draws its expert independently, by the gate weights."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hedgerow._gp.interfaces import QueryNoise, select_noise
from hedgerow._gp.models.experts.gates import GateTree
from hedgerow._gp.posterior import Posterior, compute_mixture_quantiles
from hedgerow._utils.resources import check_memory
from hedgerow._utils.types import FloatArray, IntArray
from hedgerow.kernels._program import KernelProgram

_QUANTILE_CHUNK_SIZE = 8192


@dataclass
class ExpertMixture:
    """Implements `OutputPosterior`."""

    gate_tree: GateTree
    experts: list[Posterior]

    @property
    def program(self) -> KernelProgram:
        return self.experts[0].program

    def get_mean_noise_variance(self) -> float:
        row_counts = [len(expert.data.y) for expert in self.experts]
        return float(np.average([expert.get_mean_noise_variance() for expert in self.experts], weights=row_counts))

    def _iterate_active_experts(self, points: FloatArray) -> Iterator[tuple[Posterior, IntArray, FloatArray]]:
        """Yield each expert that has a positive weight at some rows, with those rows and weights."""
        for expert, weights in zip(self.experts, self.gate_tree.compute_weights(points), strict=True):
            rows = np.flatnonzero(weights)
            if len(rows):
                yield expert, rows, weights[rows]

    def predict_mean(self, points: FloatArray, n_threads: int) -> FloatArray:
        means = np.zeros(len(points))
        for expert, rows, weights in self._iterate_active_experts(points):
            means[rows] += weights * expert.predict_mean(points[rows], n_threads)
        return means

    def predict_moments(self, points: FloatArray, noise: QueryNoise, n_threads: int) -> tuple[FloatArray, FloatArray]:
        means = np.zeros(len(points))
        components = []
        for expert, rows, weights in self._iterate_active_experts(points):
            expert_means, expert_variances = expert.predict_moments(points[rows], select_noise(noise, rows), n_threads)
            components.append((rows, weights, expert_means, expert_variances))
            means[rows] += weights * expert_means
        variances = np.zeros(len(points))
        for rows, weights, expert_means, expert_variances in components:
            variances[rows] += weights * (expert_variances + np.square(expert_means - means[rows]))
        return means, variances

    def predict_covariance(
        self, points: FloatArray, noise: QueryNoise, n_threads: int
    ) -> tuple[FloatArray, FloatArray]:
        n_points = len(points)
        check_memory(3 * 8.0 * n_points**2, f"The covariance of {n_points:,} rows", "Use return_std instead.")
        covariance = np.zeros((n_points, n_points))
        for expert, rows, weights in self._iterate_active_experts(points):
            block = expert.predict_covariance(points[rows], None, n_threads)[1]
            block *= np.outer(weights, weights)
            covariance[np.ix_(rows, rows)] += block
        means, variances = self.predict_moments(points, noise, n_threads)
        np.fill_diagonal(covariance, variances)
        return means, covariance

    def predict_quantiles(
        self, points: FloatArray, levels: FloatArray, noise: QueryNoise, n_threads: int
    ) -> FloatArray:
        gate_weights = self.gate_tree.compute_weights(points)
        quantiles = np.empty((len(points), len(levels)))
        for rows in _group_by_active_experts(gate_weights):
            active_experts = np.flatnonzero(gate_weights[:, rows[0]])
            moments = [
                self.experts[index].predict_member_moments(points[rows], select_noise(noise, rows), n_threads)
                for index in active_experts
            ]
            member_counts = np.array([self.experts[index].n_members for index in active_experts])
            weights_per_member = gate_weights[np.ix_(active_experts, rows)] / member_counts[:, None]
            member_weights = np.repeat(weights_per_member, member_counts, axis=0)
            means, variances = np.concatenate(moments, axis=1)
            quantiles[rows] = compute_mixture_quantiles(means, variances, member_weights, levels, n_threads)
        return quantiles

    def draw_samples(
        self, points: FloatArray, n_samples: int, noise: QueryNoise, rng: np.random.Generator, n_threads: int
    ) -> FloatArray:
        samples = np.empty((len(points), n_samples))
        cumulative_weights = np.zeros(len(points))
        for expert, rows, weights in self._iterate_active_experts(points):
            # Weighted reservoir sampling of one expert for each point and sample.
            cumulative_weights[rows] += weights
            is_replaced = rng.random((len(rows), n_samples)) < (weights / cumulative_weights[rows])[:, None]
            expert_samples = expert.draw_samples(points[rows], n_samples, select_noise(noise, rows), rng, n_threads)
            samples[rows] = np.where(is_replaced, expert_samples, samples[rows])
        return samples


def _group_by_active_experts(gate_weights: FloatArray) -> list[IntArray]:
    """Partition the rows into chunks within which the same experts have positive weights."""
    groups = np.unique(np.packbits(gate_weights > 0, axis=0), axis=1, return_inverse=True)[1].ravel()
    boundaries = np.union1d(np.bincount(groups).cumsum(), np.arange(0, len(groups), _QUANTILE_CHUNK_SIZE))
    return np.split(groups.argsort(kind="stable"), boundaries[1:-1])
