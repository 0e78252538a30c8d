"""Sampling from a multivariate normal distribution."""

import numpy as np
from scipy.linalg import lapack

from hedgerow._utils.types import FloatArray


def sample_multivariate_normal(covariance: FloatArray, n_samples: int, rng: np.random.Generator) -> FloatArray:
    """Return zero-mean samples of shape (len(covariance), n_samples). `covariance` is overwritten.

    The pivoted Cholesky factorization accepts a singular matrix, so no jitter is added.
    """
    factor, pivots, rank, _ = lapack.dpstrf(covariance.T, lower=True, overwrite_a=True)
    samples = np.empty((len(covariance), n_samples))
    samples[pivots - 1] = np.tril(factor[:, :rank]) @ rng.standard_normal((rank, n_samples))
    return samples
