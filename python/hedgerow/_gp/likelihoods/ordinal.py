"""Cumulative link likelihoods for ordered classes. Binary classification is the case of two classes.

y is the number of thresholds under the latent value plus a random error. The first threshold is 0, and the
parameters are the differences between consecutive thresholds.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from scipy.special import logit, ndtr, ndtri
from scipy.stats import kstwobign

from hedgerow._gp.likelihoods.base import Likelihood, LikelihoodParameter, Targets
from hedgerow._utils.types import FloatArray

# Heuristic bounds of a threshold difference, relative to its initial value.
_MIN_DIFFERENCE_RATIO = 1e-5
_MAX_DIFFERENCE_RATIO = 3e3
_BOX_COX_POWER = 1e-3  # near 0, so the optimizer works in the logarithm

# A logistic error is a normal one whose standard deviation is twice a Kolmogorov variate (Andrews and Mallows, 1974).
# These are the nodes and weights of the trapezoid rule in the logarithm of that standard deviation.
_MIXTURE_STDS = np.exp(np.arange(-0.7, 2.6, 0.17))
_MIXTURE_WEIGHTS = _MIXTURE_STDS * kstwobign.pdf(_MIXTURE_STDS / 2)
_MIXTURE_WEIGHTS /= _MIXTURE_WEIGHTS.sum()
_CHUNK_SIZE = 1024


def compute_thresholds(parameters: Sequence[float]) -> FloatArray:
    return np.cumsum([0, *parameters])


class OrdinalLikelihood(Likelihood):
    """The base class of the links. y holds class indices from 0."""

    min_pseudo_noise: ClassVar[float]  # the inverse of the largest Fisher information of a binary observation
    # Heuristic: the latent function's variation makes the thresholds wider than the marginal frequencies imply.
    threshold_inflation: ClassVar[float]

    @abstractmethod
    def compute_error_quantiles(self, levels: FloatArray) -> FloatArray:
        """Return the inverse distribution function of the link's error."""

    @abstractmethod
    def compute_marginal_cdf(self, values: FloatArray, latent_stds: FloatArray) -> FloatArray:
        """Return the distribution function of the link's error plus an independent, zero-mean normal variable."""

    def create_parameters(self, targets: Targets) -> tuple[LikelihoodParameter, ...]:
        """The thresholds start from the class frequencies, as for a constant latent function."""
        cumulative_frequencies = np.bincount(targets.y.astype(np.intp)).cumsum()[:-1] / len(targets.y)
        thresholds = self.threshold_inflation * self.compute_error_quantiles(cumulative_frequencies)
        return tuple(
            LikelihoodParameter(
                initial_value=difference,
                lower=_MIN_DIFFERENCE_RATIO * difference,
                upper=_MAX_DIFFERENCE_RATIO * difference,
                box_cox_power=_BOX_COX_POWER,
            )
            for difference in np.diff(thresholds).tolist()
        )

    def estimate_pseudo_noise(self, targets: Targets) -> FloatArray:
        return np.full(len(targets.y), self.min_pseudo_noise)

    def predict_moments(
        self, latent_means: FloatArray, latent_stds: FloatArray, parameters: Sequence[float]
    ) -> tuple[FloatArray, FloatArray]:
        """Return the mean and variance of the class index."""
        probabilities = self.predict_probabilities(latent_means, latent_stds, compute_thresholds(parameters))
        class_indices = np.arange(probabilities.shape[1])
        means = probabilities @ class_indices
        return means, (probabilities * np.square(class_indices - means[:, None])).sum(axis=1)

    def predict_probabilities(
        self, latent_means: FloatArray, latent_stds: FloatArray, thresholds: FloatArray
    ) -> FloatArray:
        """Return the class probabilities, of shape (n_rows, n_thresholds + 1)."""
        margins, stds = np.broadcast_arrays(thresholds - latent_means[:, None], latent_stds[:, None])
        is_below_mean = margins < 0
        # Use the smaller tail at each threshold, which avoids cancellation: F below the mean, and F - 1 above it.
        signed_tails = np.where(is_below_mean, 1, -1) * self.compute_marginal_cdf(-np.abs(margins), stds)
        probabilities = np.diff(np.pad(signed_tails, ((0, 0), (1, 1))), axis=1)
        class_of_mean = is_below_mean.sum(axis=1)
        probabilities[np.arange(len(probabilities)), class_of_mean] += 1
        return np.maximum(probabilities, 0)


class LogitLikelihood(OrdinalLikelihood):
    name = "logit"
    min_pseudo_noise = 4.0
    threshold_inflation = 1.3

    def compute_error_quantiles(self, levels: FloatArray) -> FloatArray:
        return np.asarray(logit(levels))

    def compute_marginal_cdf(self, values: FloatArray, latent_stds: FloatArray) -> FloatArray:
        values, latent_stds = np.broadcast_arrays(values, latent_stds)
        n_chunks = 1 + values.size // _CHUNK_SIZE
        value_chunks = np.array_split(values.ravel(), n_chunks)
        std_chunks = np.array_split(latent_stds.ravel(), n_chunks)
        probabilities = []
        for value_chunk, std_chunk in zip(value_chunks, std_chunks, strict=True):
            total_stds = np.sqrt(_MIXTURE_STDS[:, None] ** 2 + std_chunk**2)
            probabilities.append(np.einsum("k,kn", _MIXTURE_WEIGHTS, ndtr(value_chunk / total_stds)))
        return np.concatenate(probabilities).reshape(values.shape)


class ProbitLikelihood(OrdinalLikelihood):
    name = "probit"
    min_pseudo_noise = 1.6  # about pi / 2
    threshold_inflation = 1.4

    def compute_error_quantiles(self, levels: FloatArray) -> FloatArray:
        return np.asarray(ndtri(levels))

    def compute_marginal_cdf(self, values: FloatArray, latent_stds: FloatArray) -> FloatArray:
        return np.asarray(ndtr(values / np.hypot(1, latent_stds)))
