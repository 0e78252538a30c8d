"""Metrics of prediction intervals."""

import numpy as np


def compute_coverage(bounds: np.ndarray, values: np.ndarray) -> float:
    return float(np.mean((bounds[..., 0] <= values) & (values <= bounds[..., 1])))


def compute_interval_score(bounds: np.ndarray, y: np.ndarray, level: float) -> float:
    """Return the mean of the width plus 2 / (1 - level) times any miss (Gneiting and Raftery, 2007)."""
    low, high = bounds.T
    misses = np.maximum(low - y, 0) + np.maximum(y - high, 0)
    return float(np.mean(high - low + 2 / (1 - level) * misses))
