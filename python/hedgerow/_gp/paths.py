"""Sample paths: posterior samples that can be evaluated at any point (Wilson et al., 2020).

A path is a prior sample, made of random features and a trend, plus the kriging of its residuals at the training points.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from hedgerow import _core
from hedgerow._gp.conditioned import ConditionedProcess
from hedgerow._serialization.pickling import Picklable
from hedgerow._utils.blas import one_blas_thread
from hedgerow._utils.types import FloatArray, IntArray, TableLike
from hedgerow.kernels._random_features import sample_features

if TYPE_CHECKING:
    from hedgerow._gp.posterior import Posterior

N_RANDOM_FEATURES = 2048
_ROWS_PER_CHUNK = 128  # a chunk's features take 2 MiB


class ProcessPaths:
    """Sample paths of one conditioned process. They use the same random features."""

    def __init__(self, process: ConditionedProcess, n_paths: int, rng: np.random.Generator, n_threads: int) -> None:
        data = process.data
        kernel_values = process.hyperparameters[:-1]
        self._data = data
        self._n_threads = n_threads
        self._feature_map = sample_features(process.program, kernel_values, data.points, N_RANDOM_FEATURES, rng)
        weight_std = math.sqrt(process.variance_scale) / math.sqrt(N_RANDOM_FEATURES)
        self._feature_weights = rng.standard_normal((N_RANDOM_FEATURES, n_paths)) * weight_std
        self._trend_coefficients = process.sample_trend_coefficients(n_paths, rng)

        kernel = process.program.create_native_kernel()
        diagonal = kernel.compute_diagonal(kernel_values, data.points, include_white_noise=True)
        nuggets = process.compute_training_noise() / data.statistics.counts
        nuggets += process.jitter * process.variance_scale * diagonal
        residuals = data.statistics.means[:, None] * data.y_scale - self._evaluate_prior(data.points)
        residuals -= np.sqrt(nuggets)[:, None] * rng.standard_normal(residuals.shape)
        self._kriging = _core.SimpleKriging(process.model, residuals, n_threads)

    def _evaluate_prior(self, points: FloatArray) -> FloatArray:
        values = []
        for chunk in np.split(points, range(_ROWS_PER_CHUNK, len(points), _ROWS_PER_CHUNK)):
            trend = self._data.trend.compute_basis(chunk) @ self._trend_coefficients
            values.append(self._feature_map(chunk) @ self._feature_weights + trend)
        return np.concatenate(values)

    def __call__(self, points: FloatArray) -> FloatArray:
        """Return an array of shape (n_points, n_paths)."""
        return self._evaluate_prior(points) + self._kriging.predict(points, self._n_threads).T + self._data.y_offset


class SamplePaths(Picklable):
    """Functions drawn from a posterior, as returned by `GaussianProcessRegressor.sample_paths`."""

    def __init__(
        self,
        posteriors: list[Posterior],
        read_points: Callable[[TableLike], FloatArray],
        n_paths: int,
        seed: int,
        n_threads: int,
    ) -> None:
        self._posteriors = posteriors
        self._read_points = read_points
        self._n_paths = n_paths
        self._seed = seed
        self._n_threads = n_threads
        self._groups = self._sample_groups()

    def _sample_groups(self) -> list[tuple[int, IntArray, ProcessPaths]]:
        """Return (output, path indices, paths) for each mixture member that is assigned any paths."""
        rng = np.random.default_rng(self._seed)
        groups = []
        with one_blas_thread:
            for output, posterior in enumerate(self._posteriors):
                for member, indices in posterior.assign_samples(self._n_paths, rng, self._n_threads):
                    groups.append((output, indices, ProcessPaths(member, len(indices), rng, self._n_threads)))
        return groups

    def _get_stored_state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_groups"}

    def _set_stored_state(self, state: dict[str, Any]) -> None:
        """The seed determines the paths, so they are drawn again."""
        vars(self).update(state)
        self._groups = self._sample_groups()

    def __call__(self, X: TableLike) -> FloatArray:
        """Evaluate the functions.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The query rows.

        Returns
        -------
        ndarray of shape (n_rows, n_samples) or (n_rows, n_outputs, n_samples)
            The value of each function at each row.
        """
        points = self._read_points(X)
        n_outputs = len(self._posteriors)
        values = np.empty((len(points), n_outputs, self._n_paths))
        with one_blas_thread:
            for output, indices, paths in self._groups:
                values[:, output, indices] = paths(points)
        return values[:, 0] if n_outputs == 1 else values
