"""The posterior of one output: the process at the optimal hyperparameters, or an equal mixture over MCMC draws."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import ndtri

from hedgerow import _core
from hedgerow._gp.conditioned import ConditionedProcess
from hedgerow._gp.data import TrainingData
from hedgerow._gp.interfaces import QueryNoise, select_noise
from hedgerow._gp.paths import ProcessPaths
from hedgerow._serialization.pickling import Picklable
from hedgerow._utils.blas import one_blas_thread
from hedgerow._utils.multivariate_normal import sample_multivariate_normal
from hedgerow._utils.resources import check_memory, resolve_thread_count
from hedgerow._utils.types import FloatArray, IntArray
from hedgerow.kernels._program import KernelProgram

_MAX_CACHED_BYTES = 2**29  # a larger mixture is factorized again for each call
_MAX_CHUNK_PREDICTIONS = 2**22  # points times members


@dataclass
class Posterior(Picklable):
    """Implements `OutputPosterior`. A member is one process of the mixture."""

    optimum: ConditionedProcess
    chains: FloatArray | None = None  # (n_chains, n_draws, n_hyperparameters + 1), with the variance scale last
    thinning: int = 1  # the stride between the draws that are members
    _cached_members: list[ConditionedProcess] | None = field(default=None, repr=False)

    @property
    def program(self) -> KernelProgram:
        return self.optimum.program

    @property
    def data(self) -> TrainingData:
        return self.optimum.data

    @property
    def n_members(self) -> int:
        return 1 if self.chains is None else len(self.chains) * len(self.chains[0, :: self.thinning])

    def _get_stored_state(self) -> dict[str, Any]:
        return {
            "program": self.program,
            "data": self.data,
            "hyperparameters": self.optimum.hyperparameters,
            "variance_scale": self.optimum.variance_scale,
            "jitter": self.optimum.jitter,
            "solver": self.optimum.solver,
            "chains": self.chains,
            "thinning": self.thinning,
        }

    def _set_stored_state(self, state: dict[str, Any]) -> None:
        """The factorization is large and is determined by the other fields, so it is computed again."""
        self.chains = state.pop("chains")
        self.thinning = state.pop("thinning")
        self._cached_members = None
        with one_blas_thread:
            self.optimum = ConditionedProcess.from_hyperparameters(**state, n_threads=resolve_thread_count(None))

    def replace_data(self, data: TrainingData, n_threads: int, is_extension: bool) -> Posterior:
        """Apply `ConditionedProcess.replace_data` to the optimum and the members."""
        with one_blas_thread:
            posterior = Posterior(self.optimum.replace_data(data, n_threads, is_extension), self.chains, self.thinning)
            if self._cached_members and posterior._can_cache_members():
                posterior._cached_members = [
                    member.replace_data(data, n_threads, is_extension) for member in self._cached_members
                ]
        return posterior

    def _can_cache_members(self) -> bool:
        return 8 * self.n_members * self.optimum.solver.estimate_storage(self.data.n_points) <= _MAX_CACHED_BYTES

    def iterate_members(self, n_threads: int) -> Iterable[ConditionedProcess]:
        if self.chains is None:
            return [self.optimum]
        if self._cached_members:
            return self._cached_members
        draws = self.chains[:, :: self.thinning].reshape(self.n_members, -1).tolist()
        members = (self._create_member(draw, n_threads) for draw in draws)
        if not self._can_cache_members():
            return members
        self._cached_members = list(members)
        return self._cached_members

    def _create_member(self, draw: list[float], n_threads: int) -> ConditionedProcess:
        return ConditionedProcess.from_hyperparameters(
            program=self.program,
            data=self.data,
            hyperparameters=draw[:-1],
            variance_scale=draw[-1],
            jitter=self.optimum.jitter,
            solver=self.optimum.solver,
            n_threads=n_threads,
            template=self.optimum,
        )

    def get_mean_noise_variance(self) -> float:
        data = self.data
        return 0.0 if data.noise_variances is None else float(data.noise_variances[data.point_indices].mean())

    def predict_mean(self, points: FloatArray, n_threads: int) -> FloatArray:
        if self.chains is None:
            return self.optimum.predict_mean(points, n_threads)
        with one_blas_thread:
            total = sum(member.predict_mean(points, n_threads) for member in self.iterate_members(n_threads))
        return np.asarray(total / self.n_members)

    def predict_gradients(self, points: FloatArray, n_threads: int) -> FloatArray:
        with one_blas_thread:
            total = sum(member.predict_gradients(points, n_threads) for member in self.iterate_members(n_threads))
        return np.asarray(total / self.n_members)

    def predict_member_moments(self, points: FloatArray, noise: QueryNoise, n_threads: int) -> FloatArray:
        """Return the means and the variances, as an array of shape (2, n_members, n_points)."""
        with one_blas_thread:
            moments = [_predict_moments(member, points, noise, n_threads) for member in self.iterate_members(n_threads)]
        return np.array(moments).swapaxes(0, 1)

    def _iterate_moment_chunks(self, points: FloatArray, noise: QueryNoise, n_threads: int) -> Iterator[FloatArray]:
        chunk_size = max(_MAX_CHUNK_PREDICTIONS // self.n_members, 1)
        for start in range(0, len(points), chunk_size):
            rows = slice(start, start + chunk_size)
            yield self.predict_member_moments(points[rows], select_noise(noise, rows), n_threads)

    def predict_moments(self, points: FloatArray, noise: QueryNoise, n_threads: int) -> tuple[FloatArray, FloatArray]:
        if self.chains is None and len(points) == 1:  # a single point starts no threads, so BLAS needs no limit
            return _predict_moments(self.optimum, points, noise, n_threads=1)
        chunks = [_combine_moments(*moments) for moments in self._iterate_moment_chunks(points, noise, n_threads)]
        means, variances = np.concatenate(chunks, axis=1)
        return means, variances

    def predict_quantiles(
        self, points: FloatArray, levels: FloatArray, noise: QueryNoise, n_threads: int
    ) -> FloatArray:
        chunks = [
            compute_mixture_quantiles(means, variances, None, levels, n_threads)
            for means, variances in self._iterate_moment_chunks(points, noise, n_threads)
        ]
        return np.concatenate(chunks)

    def _predict_member_covariance(
        self, member: ConditionedProcess, points: FloatArray, noise: QueryNoise, n_threads: int
    ) -> tuple[FloatArray, FloatArray]:
        n_points = len(points)
        n_matrices = min(self.n_members, 2)  # a mixture also holds a running sum
        cross_covariance_width = math.sqrt(member.solver.estimate_storage(self.data.n_points))
        check_memory(
            8 * n_points * (n_matrices * n_points + cross_covariance_width),
            f"The covariance of {n_points:,} rows",
            "Use return_std or sample_paths instead.",
        )
        with one_blas_thread:
            means, covariance = member.predict_covariance(points, n_threads)
        if noise is not None:
            covariance.flat[:: n_points + 1] += member.compute_noise(points) + noise
        return means, covariance

    def predict_covariance(
        self, points: FloatArray, noise: QueryNoise, n_threads: int
    ) -> tuple[FloatArray, FloatArray]:
        members = iter(self.iterate_members(n_threads))
        means, total = self._predict_member_covariance(next(members), points, noise, n_threads)
        if self.chains is None:
            return means, total
        member_means = [means]
        for member in members:
            means, covariance = self._predict_member_covariance(member, points, noise, n_threads)
            member_means.append(means)
            total += covariance
        mixture_means = np.mean(member_means, axis=0)
        centered_means = member_means - mixture_means
        total += centered_means.T @ centered_means
        total /= self.n_members
        return mixture_means, total

    def predict_cross_covariance(self, left: FloatArray, right: FloatArray, n_threads: int) -> FloatArray:
        """Return the latent covariances, of shape (len(left), len(right)). `left` should be the smaller set."""
        points = np.concatenate([left, right])
        total = np.zeros((len(left), len(right)))
        member_means = []
        with one_blas_thread:
            for member in self.iterate_members(n_threads):
                total += member.predict_cross_covariance(left, right, n_threads)
                member_means.append(member.predict_mean(points, n_threads))
        centered_means = member_means - np.mean(member_means, axis=0)
        left_means, right_means = np.split(centered_means, [len(left)], axis=1)
        return np.asarray((total + left_means.T @ right_means) / self.n_members)

    def predict_leave_one_out(self, include_noise: bool, n_threads: int) -> FloatArray:
        """Return the mean and the variance of each training row, as an array of shape (2, n_rows)."""
        points, _, noise_variances = self.data.observations
        added_noise = 0.0 if noise_variances is None else noise_variances
        moments = []
        with one_blas_thread:
            for member in self.iterate_members(n_threads):
                means, variances = member.predict_leave_one_out(n_threads)
                if include_noise:
                    variances += member.compute_noise(points) + added_noise
                moments.append((means, variances))
        return _combine_moments(*np.swapaxes(moments, 0, 1))

    def assign_samples(
        self, n_samples: int, rng: np.random.Generator, n_threads: int
    ) -> Iterator[tuple[ConditionedProcess, IntArray]]:
        """Assign each sample to a random member. Yield the members that get any, with their sample indices."""
        assignments = rng.integers(self.n_members, size=n_samples)
        for member_index, member in enumerate(self.iterate_members(n_threads)):
            sample_indices = np.flatnonzero(assignments == member_index)
            if len(sample_indices):
                yield member, sample_indices

    def draw_samples(
        self, points: FloatArray, n_samples: int, noise: QueryNoise, rng: np.random.Generator, n_threads: int
    ) -> FloatArray:
        samples = np.empty((len(points), n_samples))
        for member, indices in self.assign_samples(n_samples, rng, n_threads):
            samples[:, indices] = self._draw_member_samples(member, points, len(indices), noise, rng, n_threads)
        return samples

    def _draw_member_samples(
        self,
        member: ConditionedProcess,
        points: FloatArray,
        n_samples: int,
        noise: QueryNoise,
        rng: np.random.Generator,
        n_threads: int,
    ) -> FloatArray:
        supports_paths = self.program.has_random_features and not self.program.component_codes
        if supports_paths and member.solver.prefers_path_sampling(len(points)):
            with one_blas_thread:
                samples = ProcessPaths(member, n_samples, rng, n_threads)(points)
        elif member.solver.prefers_direct_sampling(self.data.n_points, len(points), n_samples):
            with one_blas_thread:
                samples = member.sample_directly(points, n_samples, int(rng.integers(2**63)), n_threads)
        else:
            means, covariance = self._predict_member_covariance(member, points, noise, n_threads)
            return means[:, None] + sample_multivariate_normal(covariance, n_samples, rng)
        if noise is not None:
            noise_stds = np.sqrt(member.compute_noise(points) + noise).reshape(-1, 1)
            samples += noise_stds * rng.standard_normal((len(points), n_samples))
        return samples


def compute_mixture_quantiles(
    means: FloatArray, variances: FloatArray, weights: FloatArray | None, levels: FloatArray, n_threads: int
) -> FloatArray:
    """Return (n_points, n_levels) quantiles of normal mixtures whose parameters have shape (n_members, n_points)."""
    return _core.compute_mixture_quantiles(
        means=means.T,
        stds=np.sqrt(variances.T),
        weights=None if weights is None else weights.T,
        z_scores=ndtri(levels).tolist(),
        n_threads=n_threads,
    )


def _predict_moments(
    member: ConditionedProcess, points: FloatArray, noise: QueryNoise, n_threads: int
) -> tuple[FloatArray, FloatArray]:
    means, variances = member.predict(points, True, n_threads)
    if noise is not None:
        variances += member.compute_noise(points) + noise
    return means, variances


def _combine_moments(means: FloatArray, variances: FloatArray) -> FloatArray:
    """Return the mean and the variance of an equal mixture over axis 0, by the law of total variance."""
    return np.array([means.mean(axis=0), variances.mean(axis=0) + means.var(axis=0)])
