"""MCMC convergence diagnostics: split, rank-normalized R-hat and effective sample size (Vehtari et al., 2021)."""

import math

import numpy as np
from scipy.special import ndtri

from hedgerow._utils.types import FloatArray

_MIN_WITHIN_VARIANCE = 1e-20  # of normal scores; below it, the chains are constant


def compute_r_hat(draws: FloatArray) -> float:
    """Return the larger of the bulk and the folded R-hat. `draws` has shape (n_chains, n_draws)."""
    folded_draws = np.abs(draws - np.median(draws))
    return max(_compute_split_r_hat(draws), _compute_split_r_hat(folded_draws))


def compute_effective_sample_size(draws: FloatArray) -> float:
    """Return the bulk effective sample size, by the initial monotone sequence estimator (Geyer, 1992)."""
    scores = _compute_normal_scores(draws)
    within_variance, total_variance = _compute_variances(scores)
    length = scores.shape[1]
    centered_scores = scores - scores.mean(axis=1, keepdims=True)
    power_spectra = np.abs(np.fft.rfft(centered_scores, 2 * length)) ** 2
    n_lags = length // 2 * 2
    autocovariances = np.fft.irfft(power_spectra)[:, :n_lags].mean(axis=0) / length
    autocorrelations = 1 - (within_variance - autocovariances) / max(total_variance, 1e-300)
    autocorrelations[0] = 1
    pair_sums = np.minimum.accumulate(autocorrelations.reshape(-1, 2).sum(axis=1)).clip(0)
    autocorrelation_time = max(2 * pair_sums.sum() - 1, 1 / math.log10(scores.size))
    return float(scores.size / autocorrelation_time)


def _compute_split_r_hat(draws: FloatArray) -> float:
    within_variance, total_variance = _compute_variances(_compute_normal_scores(draws))
    return math.sqrt(total_variance / within_variance) if within_variance > _MIN_WITHIN_VARIANCE else math.inf


def _compute_normal_scores(draws: FloatArray) -> FloatArray:
    """Split each chain in two, and return Blom's normal scores of the pooled midranks."""
    half_length = draws.shape[1] // 2
    split_chains = np.concatenate([draws[:, :half_length], draws[:, -half_length:]])
    sorted_draws = np.sort(split_chains, axis=None)
    ranks = (sorted_draws.searchsorted(split_chains, "left") + sorted_draws.searchsorted(split_chains, "right") + 1) / 2
    return np.asarray(ndtri((ranks - 3 / 8) / (split_chains.size + 1 / 4)))


def _compute_variances(scores: FloatArray) -> tuple[float, float]:
    """Return the within-chain variance, and the total variance, which adds the between-chain variance."""
    within_variance = scores.var(axis=1, ddof=1).mean()
    total_variance = scores.var(axis=1).mean() + scores.mean(axis=1).var(ddof=1)
    return float(within_variance), float(total_variance)
