"""The interface through which the public prediction methods use a fitted model."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from hedgerow._utils.types import FloatArray, IntArray
from hedgerow.kernels._program import KernelProgram

# The noise variance of the query rows, which adds to the fitted noise. None requests the noiseless latent function.
type QueryNoise = FloatArray | float | None


def select_noise(noise: QueryNoise, rows: IntArray | slice) -> QueryNoise:
    return noise[rows] if isinstance(noise, np.ndarray) else noise


class OutputPosterior(Protocol):
    """The predictive distribution of one output, in the units of y."""

    @property
    def program(self) -> KernelProgram: ...

    def get_mean_noise_variance(self) -> float:
        """Return the mean `noise_variance` of the training rows, which is the default for new rows."""

    def predict_mean(self, points: FloatArray, n_threads: int) -> FloatArray: ...

    def predict_moments(self, points: FloatArray, noise: QueryNoise, n_threads: int) -> tuple[FloatArray, FloatArray]:
        """Return the means and the variances."""

    def predict_covariance(
        self, points: FloatArray, noise: QueryNoise, n_threads: int
    ) -> tuple[FloatArray, FloatArray]:
        """Return the means and the covariance matrix."""

    def predict_quantiles(
        self, points: FloatArray, levels: FloatArray, noise: QueryNoise, n_threads: int
    ) -> FloatArray:
        """Return an array of shape (n_points, n_levels)."""

    def draw_samples(
        self, points: FloatArray, n_samples: int, noise: QueryNoise, rng: np.random.Generator, n_threads: int
    ) -> FloatArray:
        """Return an array of shape (n_points, n_samples), drawn jointly over the points."""


class OutputPosteriors(Protocol):
    """One posterior for each output. The outputs are independent if this is a list."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> OutputPosterior: ...
    def __iter__(self) -> Iterator[OutputPosterior]: ...
